package genconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// choice is some arguments for an object, and what its provider makes of them.
type choice struct {
	arguments cty.Value
	// lost are the paths of the chosen values that had to be left out.
	lost    []string
	faults  hcl.Diagnostics
	changes []string
}

func try(j Judge, arguments cty.Value, lost []string) choice {
	changes, diags := j.Changes(arguments)
	return choice{arguments: arguments, lost: lost, faults: diag.Errors(diags), changes: changes}
}

func (c choice) perfect() bool { return len(c.faults)+len(c.changes) == 0 }

func (c choice) betterThan(other choice) bool {
	if len(c.faults) != len(other.faults) {
		return len(c.faults) < len(other.faults)
	}
	return len(c.changes) < len(other.changes)
}

// choose starts from the provider's suggestion, if there is one, and departs from it only for a better plan.
func choose(b *schema.Block, object, suggested cty.Value, j Judge) choice {
	own := settable(b, object)
	starts := []cty.Value{own, without(b, own, "", func(o option) bool { return o.kind == zeroValue })}
	if suggested != cty.NilVal {
		starts = slices.Insert(starts, 0, plain(b, suggested))
	}
	var best choice
	for i, start := range starts {
		arguments, lost := prune(b, start, func(v cty.Value) int { return len(diag.Errors(j.Validate(v))) })
		if c := try(j, arguments, lost); i == 0 || c.betterThan(best) {
			best = c
		}
		if best.perfect() {
			return best
		}
	}
	return mend(best, j, append(starts, b.Configurable(object), b.Empty()))
}

// mend tries, for each attribute that would change, the values that it has in some other arguments.
func mend(best choice, j Judge, others []cty.Value) choice {
	for _, name := range best.changes {
		for _, other := range others {
			v := other.GetAttr(name)
			if !slices.Contains(best.changes, name) || v.RawEquals(best.arguments.GetAttr(name)) {
				continue
			}
			if c := try(j, with(best.arguments, name, v), best.lost); c.betterThan(best) {
				best = c
			}
		}
	}
	return best
}

func with(object cty.Value, name string, v cty.Value) cty.Value {
	attrs := object.AsValueMap()
	attrs[name] = v
	return cty.ObjectVal(attrs)
}

// spareSecrets finds the secret arguments that the block can do without. Those that the provider would then remove
// from the object must be ignored too.
func spareSecrets(b *schema.Block, c choice, j Judge, isSecret func(name string) bool) (omitted, ignored []string) {
	arguments := c.arguments
	for _, name := range slices.Sorted(maps.Keys(b.Attributes)) {
		v := arguments.GetAttr(name)
		if v.IsNull() || b.Attributes[name].Required || !isSecret(name) {
			continue
		}
		null := cty.NullVal(v.Type())
		if j.Validate(with(arguments, name, null)).HasErrors() {
			continue
		}
		arguments = with(arguments, name, null)
		omitted = append(omitted, name)
		if !c.perfect() || !try(j, with(c.arguments, name, null), nil).perfect() {
			ignored = append(ignored, name)
		}
	}
	return omitted, ignored
}

// settable leaves out what is deprecated as well.
func settable(b *schema.Block, object cty.Value) cty.Value {
	return without(b, plain(b, object), "", func(o option) bool { return isDeprecated(b, o.path) })
}

// plain leaves out what is computed only, and what SDKv2 declares as arguments though nobody is to write it: the id,
// the sum of the object's and the provider's tags, and timeouts that say nothing.
func plain(b *schema.Block, object cty.Value) cty.Value {
	object = b.Configurable(object)
	for _, name := range []string{"id", "tags_all"} {
		if attr := b.Attributes[name]; attr != nil && attr.Computed {
			object = with(object, name, b.Empty().GetAttr(name))
		}
	}
	if timeouts := b.Blocks["timeouts"]; timeouts != nil && object.GetAttr("timeouts").RawEquals(timeouts.Block.Empty()) {
		object = with(object, "timeouts", b.Empty().GetAttr("timeouts"))
	}
	return object
}

func isDeprecated(block *schema.Block, path string) bool {
	name, rest, _ := strings.Cut(path, ".")
	if nested := block.Blocks[name]; nested != nil {
		return isDeprecated(nested.Block, rest)
	}
	return block.Attributes[name] != nil && block.Attributes[name].Deprecated
}
