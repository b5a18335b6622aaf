package rollout

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/state"
)

// nameDigests lets jobs tell that an object which one root deletes is one that another makes or imports. The estate is in
// the folder top, which differs between jobs.
func nameDigests(m *member, top string, secrets *secret.Set) map[addr.Object]string {
	if encrypts(m.Dir) {
		return nil
	}
	part := m.result.part
	crossings := arrivals(part)
	removals := moves.CollectRemovals(part.Saved.Tree)
	for _, c := range part.Plan().Changes {
		_, meant := removals.Of(c.Addr.Instance)
		if c.Importing != nil || c.Action == plan.Delete && c.Addr.Deposed == "" && !meant {
			crossings = append(crossings, crossing{part, c})
		}
	}
	digests := map[addr.Object]string{}
	for _, c := range crossings {
		if m.result.secretiveBlock(c.Addr.Block()) {
			continue
		}
		if place := c.placeOf(c.withoutSecrets(c.object(), secrets)); place != "" {
			place = strings.Replace(place, " "+top+string(filepath.Separator), " ", 1)
			digests[c.Addr] = fmt.Sprintf("%.16x", sha256.Sum256([]byte(place)))
		}
	}
	return digests
}

// argumentDigests lets an apply job be held to the arguments that the plan job showed.
func argumentDigests(m *member, checkout approval.Checkout, secrets *secret.Set) map[addr.Object]approval.Arguments {
	if encrypts(m.Dir) {
		return nil
	}
	part := m.result.part
	digests := map[addr.Object]approval.Arguments{}
	for _, c := range part.Plan().Changes {
		if c.Addr.Mode != addr.Managed || !c.Action.Makes() || m.result.secretiveBlock(c.Addr.Block()) {
			continue
		}
		sch := part.Plan().Schema(c)
		arguments := checkout.Arguments(sch, c.After)
		v, withheld := crossing{part, c}.secretsIn(c.After, secrets)
		if arguments == nil || v.IsNull() {
			continue
		}
		if slices.ContainsFunc(withheld, func(name string) bool { return !v.GetAttr(name).IsNull() }) {
			// The provider may have made these from a secret.
			maps.DeleteFunc(arguments, func(name string, _ approval.Digest) bool {
				return sch.Block.Attributes[name] != nil && sch.Block.Attributes[name].Computed
			})
		}
		for _, name := range withheld {
			arguments[name] = approval.Free
		}
		digests[c.Addr] = arguments
	}
	return digests
}

func outputDigests(p *plan.Plan, checkout approval.Checkout, withheld func(string, state.Output) bool) map[string]approval.Digest {
	digests := map[string]approval.Digest{}
	for _, o := range p.Outputs {
		if o.Action != plan.Delete && value.Known(o.After) && !withheld(o.Name, state.Output{Value: o.After, Sensitive: o.AfterSensitive}) {
			digests[o.Name] = checkout.Digest(o.After)
		}
	}
	return digests
}

// withoutSecrets is the object with null for each attribute that holds a secret, since a guess can be checked against a digest.
func (c crossing) withoutSecrets(object cty.Value, secrets *secret.Set) cty.Value {
	v, names := c.secretsIn(object, secrets)
	if v.IsNull() {
		return v
	}
	attrs := v.AsValueMap()
	for _, name := range names {
		attrs[name] = cty.NullVal(attrs[name].Type())
	}
	return cty.ObjectVal(attrs)
}

// secretsIn gives the object with no marks, or null if all of it is a secret, and the attributes that hold one.
func (c crossing) secretsIn(object cty.Value, secrets *secret.Set) (cty.Value, []string) {
	v, sensitive, ephemeral := value.Unmark(object)
	paths := slices.Concat(sensitive, ephemeral, secrets.Paths(v, nil))
	if !v.IsKnown() || v.IsNull() || slices.ContainsFunc(paths, func(path cty.Path) bool { return len(path) == 0 }) {
		return cty.NullVal(v.Type()), nil
	}
	var names []string
	for name := range v.Type().AttributeTypes() {
		declared := c.Plan().Schema(c.Change).Block.Attributes[name]
		within := func(path cty.Path) bool {
			return path.HasPrefix(cty.GetAttrPath(name)) || path.HasPrefix(cty.IndexStringPath(name))
		}
		if declared != nil && declared.Sensitive || slices.ContainsFunc(paths, within) {
			names = append(names, name)
		}
	}
	return v, names
}
