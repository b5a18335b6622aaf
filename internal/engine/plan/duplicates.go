package plan

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// LeftOut describes the current objects of some kinds that state holds and the plan has no change for. Each is a no-op,
// in address order. Before is empty for one that the provider's present schema does not fit.
func (p *Plan) LeftOut(types map[string]bool) []*Change {
	var left []*Change
	for a, record := range p.Prior.Objects {
		if a.Mode != addr.Managed || !types[twin.Kind(a.Type)] || a.Deposed != "" || p.Change(a) != nil {
			continue
		}
		c := &Change{Addr: a, Provider: record.Provider, Action: NoOp, Before: cty.EmptyObjectVal}
		if sch := p.Schema(c); sch != nil {
			if v, err := sch.Block.FromJSON(record.Attrs); err == nil {
				c.Before = v
			}
		}
		left = append(left, c)
	}
	slices.SortFunc(left, func(a, b *Change) int { return a.Addr.Compare(b.Addr) })
	return left
}

// Duplicate is an import of an object that stays at another address.
type Duplicate struct{ Imported, Held addr.Object }

// Duplicates are those that a twin.Folder.WorldKey proves, and so hold across provider configurations. For an import that
// changes its object, and so the other's, a Key in one configuration is enough.
func (p *Plan) Duplicates() []Duplicate {
	stays := func(c *Change) bool { return c.Action == NoOp || c.Action == Update }
	var imports []*Change
	types := map[string]bool{}
	for _, c := range p.Changes {
		if c.Importing != nil && stays(c) && twin.Possible(c.Provider.Provider) {
			imports = append(imports, c)
			types[c.Kind()] = true
		}
	}
	if imports == nil {
		return nil
	}
	objectOf := func(c *Change) Place { return Place{Kind: c.Kind(), Name: p.Folder.WorldKey(p.Schema(c), c.Before)} }
	servedAs := func(c *Change) Place { return c.Named(c.Holder(), p.Folder.Key(p.Schema(c), c.Before)) }
	holders := map[Place]addr.Object{}
	for _, c := range slices.Concat(p.Changes, p.LeftOut(types)) {
		if c.Addr.Mode == addr.Managed && types[c.Kind()] && c.Importing == nil && stays(c) {
			holders[objectOf(c)] = c.Addr
			holders[servedAs(c)] = c.Addr
		}
	}
	var found []Duplicate
	for _, c := range imports {
		o := objectOf(c)
		if o.Name == "" && c.Action == Update {
			o = servedAs(c)
		}
		if holder, held := holders[o]; held && o.Name != "" {
			found = append(found, Duplicate{c.Addr, holder})
		} else {
			holders[o] = c.Addr
		}
	}
	return found
}
