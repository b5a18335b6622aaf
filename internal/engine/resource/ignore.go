package resource

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// Ignore is a block's ignore_changes.
type Ignore struct {
	Paths []hcl.Traversal
	All   bool
}

// config puts the prior values, and their sensitivity, where changes are ignored.
func (ig Ignore) config(block *schema.Block, prior Object, config Config) Config {
	if ig.All {
		return Config{Value: block.Configurable(prior.Value), Sensitive: prior.Sensitive}
	}
	if len(ig.Paths) == 0 {
		return config
	}
	config.Value = ig.paths(prior.Value, config.Value)
	config.Sensitive = append(slices.DeleteFunc(slices.Clone(config.Sensitive), ig.covers), ig.secrets(prior)...)
	return config
}

func (ig Ignore) covers(path cty.Path) bool {
	return ig.All || slices.ContainsFunc(ig.Paths, func(t hcl.Traversal) bool { return within(path, ref.PathOf(t)) })
}

// secrets are the sensitive paths of an object at which changes are ignored.
func (ig Ignore) secrets(o Object) []cty.Path {
	return slices.DeleteFunc(slices.Clone(o.Sensitive), func(path cty.Path) bool { return !ig.covers(path) })
}

func (ig Ignore) paths(prior, v cty.Value) cty.Value {
	for _, t := range ig.Paths {
		v = keep(prior, v, ref.PathOf(t))
	}
	return v
}

// keep gives v the prior value at a path, where both have one. Dots and brackets are the same. A path that ends
// in a map's key, or in any key in brackets, also takes over whether the key is there at all.
func keep(prior, v cty.Value, path cty.Path) cty.Value {
	if len(path) == 0 {
		return prior
	}
	key, ok := addr.StepKey(path[0])
	if ok && len(path) == 1 && key.Kind == addr.StringKind {
		_, bracketed := path[0].(cty.IndexStep)
		switch ty := v.Type(); {
		case ty.IsMapType() && prior.Type().Equals(ty):
			return keepKey(prior, v, key.Str)
		case ty.IsObjectType() && bracketed && v.IsKnown() && !v.IsNull() && !prior.IsNull():
			return cty.ObjectVal(entriesKeeping(prior, v, key.Str))
		case bracketed && (ty.IsSetType() || value.Listed(ty)):
			return prior // as in the peers, since the elements have no keys to tell them by
		}
	}
	if !ok || prior.IsNull() || v.IsNull() || !v.IsKnown() || v.Type().IsSetType() {
		return v
	}
	was, inPrior := at(prior, path[:1])
	is, inV := at(v, path[:1])
	if !inPrior || !inV {
		return v
	}
	kept := keep(was, is, path[1:])
	ty := v.Type()
	if ty.IsCollectionType() && !kept.Type().Equals(ty.ElementType()) {
		return v
	}
	switch {
	case ty.IsObjectType() || ty.IsMapType():
		elements := v.AsValueMap()
		elements[key.Str] = kept
		if ty.IsMapType() {
			return cty.MapVal(elements)
		}
		return cty.ObjectVal(elements)
	case key.Kind != addr.IntKind:
		return v
	}
	elements := v.AsValueSlice()
	elements[key.Int] = kept
	if ty.IsListType() {
		return cty.ListVal(elements)
	}
	return cty.TupleVal(elements)
}

// entriesKeeping are the entries of v, but with one key as prior has it or lacks it.
func entriesKeeping(prior, v cty.Value, key string) map[string]cty.Value {
	entries := map[string]cty.Value{}
	if !v.IsNull() && v.LengthInt() > 0 {
		entries = v.AsValueMap()
	}
	if was, had := at(prior, cty.IndexStringPath(key)); had {
		entries[key] = was
	} else {
		delete(entries, key)
	}
	return entries
}

func keepKey(prior, v cty.Value, key string) cty.Value {
	if !v.IsKnown() {
		return v
	}
	elements := entriesKeeping(prior, v, key)
	switch {
	case len(elements) > 0:
		return cty.MapVal(elements)
	case v.IsNull():
		return v
	}
	return cty.MapValEmpty(v.Type().ElementType())
}

// within reports whether a path leads to or into another, taking attributes and keys as the same.
func within(path, outer cty.Path) bool {
	return len(path) >= len(outer) && slices.EqualFunc(path[:len(outer)], outer, func(a, b cty.PathStep) bool {
		ka, _ := addr.StepKey(a)
		kb, _ := addr.StepKey(b)
		return ka == kb
	})
}

// Known reports whether every argument is known.
func (c Config) Known() bool { return value.Known(c.Value) }

// Hides reports whether ignoring makes an object's configuration other than it is written.
func (ig Ignore) Hides(block *schema.Block, prior Object, config Config) bool {
	kept := block.Untrim(ig.config(block, prior, config).Value)
	for name, written := range config.Value.AsValueMap() {
		attr := block.Attributes[name]
		leftToProvider := attr != nil && attr.Computed && written.IsNull()
		if !leftToProvider && !value.Equal(written, kept.GetAttr(name)) {
			return true
		}
	}
	return false
}
