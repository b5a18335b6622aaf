package plan

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// Occupants are the objects that outlast a plan, and that a create must not be written over unseen: those that it forgets,
// and those that a rule protects, with such files as it is to make.
type Occupants struct {
	plan  *Plan
	types map[string]bool
	at    map[place][]*Change
}

type place struct {
	server     addr.ProviderInstance
	kind, text string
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
	o := Occupants{p, map[string]bool{}, map[place][]*Change{}}
	for _, c := range candidates {
		if !created[c.Kind()] || c.Addr.Mode != addr.Managed || c.Addr.Deposed != "" {
			continue
		}
		_, protected := p.Protector(c)
		switch {
		case c.Action.Forgets() || protected && (c.Action == NoOp || c.Action == Update):
			o.enter(c, o.placeOf(c, c.Holder(), c.Before))
		case protected && c.Action == Create && p.Folder.Path(p.Schema(c), c.After) != "":
			o.enter(c, o.placeOf(c, c.Provider, c.After))
		}
	}
	return o
}

func (o Occupants) enter(c *Change, here place) {
	o.at[here] = append(o.at[here], c)
	o.types[c.Kind()] = true
}

// Writes reports whether a change may put something in a place that it did not have: a new object, or a file.
func (p *Plan) Writes(c *Change) bool {
	if c.Action == Read {
		return twin.HasOutput(p.Schema(c))
	}
	return c.Action.Creates() || c.Action == Update && c.Kind() == twin.FileKind
}

func (o Occupants) placeOf(c *Change, server addr.ProviderInstance, v cty.Value) place {
	sch := o.plan.Schema(c)
	if path := o.plan.Folder.Path(sch, v); path != "" {
		return place{kind: c.Kind(), text: path}
	}
	return place{server, c.Kind(), o.plan.Folder.Place(sch, v)}
}

// Under gives the occupants in whose place a change would make its object, if that had the value given.
func (o Occupants) Under(c *Change, planned cty.Value) []*Change {
	if !o.types[c.Kind()] || !o.plan.Writes(c) || c.Adopted {
		return nil
	}
	here := o.placeOf(c, c.Provider, planned)
	if here.text == "" {
		return nil
	}
	// A name need not be unique, so an object that stays is at risk only if it is known before it is made, as a file is.
	certain := o.plan.Folder.Key(o.plan.Schema(c), planned) != ""
	return slices.DeleteFunc(slices.Clone(o.at[here]), func(occupant *Change) bool {
		return !occupant.Action.Forgets() && (!certain || occupant == c)
	})
}

// Protector is a rule that forbids the loss of a change's object. It goes by the address that the object had too,
// so that one plan cannot both move it away and delete it.
func (p *Plan) Protector(c *Change) (Rule, bool) {
	if r, protected := p.Rules.Protector(c.Addr.Instance); protected || c.PrevAddr == (addr.Instance{}) {
		return r, protected
	}
	return p.Rules.Protector(c.PrevAddr)
}

// Kind is the twin.Kind of the change's object.
func (c *Change) Kind() string { return twin.Kind(c.Addr.Type) }

// Site is the provider instance within which the name of the change's object holds. It is none for a file, whose path holds in all.
func (c *Change) Site(server addr.ProviderInstance) addr.ProviderInstance {
	if c.Kind() == twin.FileKind {
		return addr.ProviderInstance{}
	}
	return server
}

// Erases reports whether a change deletes something outside state. The delete of an archive leaves its file.
func (p *Plan) Erases(c *Change) bool { return c.Action.Deletes() && !twin.HasOutput(p.Schema(c)) }
