package plan

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// Occupants are the objects that outlast a plan, and that a create must not be written over unseen: those that it forgets,
// and those that a rule protects, with such files and keys in buckets as it is to make.
type Occupants struct {
	plan  *Plan
	types map[string]bool
	at    map[Place][]*Change
}

// Occupants covers the types that the plan creates, and also the objects that it leaves out or defers.
func (p *Plan) Occupants() Occupants {
	created := map[string]bool{}
	for _, c := range p.Changes {
		if p.Writes(c) && twin.Possible(c.Provider.Provider) {
			created[c.Kind()] = true
		}
	}
	candidates := p.Changes
	if len(p.Rules) > 0 {
		candidates = slices.Concat(candidates, p.LeftOut(created))
	}
	o := Occupants{p, map[string]bool{}, map[Place][]*Change{}}
	for _, c := range candidates {
		if !created[c.Kind()] || c.Addr.Mode != addr.Managed || c.Addr.Deposed != "" {
			continue
		}
		_, protected := p.Protector(c)
		switch {
		case c.Action.Forgets() || protected && (c.Action == NoOp || c.Action == Update):
			o.enter(c, o.placeOf(c, c.Holder(), c.Before))
		case protected && c.Action == Create && twin.Overwrites(p.Schema(c), c.After):
			o.enter(c, o.placeOf(c, c.Provider, c.After))
		}
	}
	return o
}

func (o Occupants) enter(c *Change, here Place) {
	o.at[here] = append(o.at[here], c)
	o.types[c.Kind()] = true
}

// placeOf errs towards one object: a bucket's name nearly always holds for all configurations of its provider.
func (o Occupants) placeOf(c *Change, server addr.ProviderInstance, v cty.Value) Place {
	if twin.InBucket(o.plan.Schema(c)) {
		server = addr.ProviderInstance{}
	}
	return o.plan.PlaceOf(c, server, v)
}

// Under gives the occupants in whose place a change would make its object, if that had the value given.
func (o Occupants) Under(c *Change, planned cty.Value) []*Change {
	if !o.types[c.Kind()] || !o.plan.Writes(c) || c.Adopted {
		return nil
	}
	here := o.placeOf(c, c.Provider, planned)
	if here.Name == "" {
		return nil
	}
	// A name need not be unique, so an object that stays is at risk only from one that overwrites, or is known before it is made.
	sch := o.plan.Schema(c)
	certain := twin.Overwrites(sch, planned) || o.plan.Folder.Key(sch, planned) != ""
	return slices.DeleteFunc(slices.Clone(o.at[here]), func(occupant *Change) bool {
		return !occupant.Action.Forgets() && (!certain || occupant == c)
	})
}
