package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
)

// Instance is one instance of a resource, data source, ephemeral resource or action, as a host sees it.
type Instance struct {
	*Scope
	Addr   addr.Instance
	Config *config.Resource
	// Body is to be decoded in place of the configuration's own.
	Body hcl.Body
	// Source is the provider that serves the instance.
	Source addr.Provider

	// decl is the block or, if that has members, the instance's own.
	decl *program.Decl
}

func (s *Scope) asInstance() *Instance {
	d := s.cell.decl.Member(s.cell.key())
	return &Instance{Scope: s, Addr: s.cell.instance(), Config: d.Resource, Body: d.Body, Source: d.Binding.Addr.Provider, decl: d}
}

func (s *Scope) instance() {
	c := s.cell
	ev := s.task.ev
	if c.decl.Kind == program.ProviderDecl {
		s.configure()
		return
	}
	switch {
	case c.module.orphan:
		return
	case ev.sealed.Load():
		s.Exclude()
		return
	case ev.ctx.Err() != nil:
		s.Abandon()
		return
	}
	in := s.asInstance()
	result := ev.Host.Resource(in)
	c.linked = result.Linked
	if c.hold != nil || result.Value.Type() == cty.NilType {
		c.value = in.Unknown()
		if !c.decl.HasMode(addr.Action) {
			ev.deferred(addr.Target(in.Addr), c.hold)
		}
		return
	}
	c.value = result.Value
	c.changed = result.Changed
	if result.Differs != nil {
		c.more().differs = result.Differs
	}
}

// Unknown is the value of the instance when nothing is known of it but its type.
func (in *Instance) Unknown() cty.Value {
	v := cty.DynamicVal
	if sch := in.task.ev.Host.Schema(in.Source, in.Addr.Resource); sch != nil {
		v = cty.UnknownVal(sch.Block.ImpliedType())
	}
	if in.Addr.Mode == addr.Ephemeral {
		v = v.Mark(value.Ephemeral)
	}
	return v
}

// Demand works out all that the instance's block refers to. It must come before anything is evaluated.
func (in *Instance) Demand() {
	c := in.cell
	if c.decl.HasKeySet() {
		c.gated = in.demand(c.module.second(c.decl), nil).gated
	} else {
		in.passGate()
	}
	in.read(c.module, in.decl.Reads, c)
}

// CalledBy gives an action the value of caller, which is otherwise unknown. It must come before Demand.
func (in *Instance) CalledBy(object cty.Value) { in.caller = &object }

// Preconditions are to be judged in place of the configuration's own.
func (in *Instance) Preconditions() []*config.Rule { return in.decl.Conditions }

// Postconditions are to be judged in place of the configuration's own.
func (in *Instance) Postconditions() []*config.Rule { return in.decl.Postconditions }

// Module is the module that declares the instance.
func (in *Instance) Module() *config.Tree { return in.cell.module.module.Tree }

// Pending reports whether a read must wait for apply: there is a change in a managed resource that the instance
// names itself or that it or its modules depend on or, if it has conditions, anywhere upstream.
func (in *Instance) Pending() bool {
	conditions := len(in.Config.Preconditions)+len(in.Config.Postconditions) > 0
	return in.cell.gated || in.cell.waitsForChange(true) || conditions && in.cell.upstream ||
		in.cell.decl.HasKeySet() && in.cell.module.second(in.cell.decl).waitsForChange(true)
}

// waitsForChange looks at depends_on and, if asked to, at the managed resources that the cell names.
func (c *cell) waitsForChange(named bool) bool {
	for _, d := range c.deps {
		if d.use == nil || !d.cell.done.Load() {
			continue
		}
		if d.use.Target.Kind != program.ResourceDecl {
			if d.use.Waits && d.cell.upstream {
				return true
			}
		} else if d.cell.changed && (d.use.Waits || named) && d.use.Target.HasMode(addr.Managed) {
			return true
		}
	}
	return false
}

// waitsBehindChange reports whether anything in depends_on itself depends on a pending change.
func (c *cell) waitsBehindChange() bool {
	return slices.ContainsFunc(c.deps, func(d dep) bool {
		return d.use != nil && d.use.Waits && d.cell.done.Load() && d.cell.upstream
	})
}

// Handle names a cell, to ask about once the evaluation is over.
type Handle struct{ cell *cell }

// Handle names the scope's cell.
func (s *Scope) Handle() Handle { return Handle{s.cell} }
