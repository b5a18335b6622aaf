package eval

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/ref"
	"github.com/loam-iac/loam/internal/value"
)

// suppose gives a name the value that validation assumes: an unknown of its type, unless it is a local.
// A block must be valid whatever its inputs, since it may have no instance for the inputs at hand.
func (s *Scope) suppose(mi *moduleInstance, r *reads, u *use) {
	switch d := u.target; {
	case u.waits:
	case d.kind == localDecl:
		s.bind(u, s.demand(mi.main(d), u).value)
	case d.kind == variableDecl && r.unvalidated && d == s.cell.decl:
		s.bind(u, s.demand(mi.second(d), u).value)
	case d.kind == variableDecl:
		s.bind(u, markVariable(cty.UnknownVal(d.variable.Type.WithoutOptionalAttributesDeep()), d.variable))
	case d.kind == callDecl:
		s.bind(u, supposeCall(d))
	default:
		s.bind(u, s.supposeResource(u))
	}
}

func supposeCall(d *decl) cty.Value {
	outputs := make(map[string]cty.Type, len(d.child.outputs))
	for name := range d.child.outputs {
		outputs[name] = cty.DynamicPseudoType
	}
	ty := cty.Object(outputs)
	switch {
	case d.repeat.Count != nil:
		ty = cty.List(ty)
	case d.repeat.ForEach != nil:
		ty = cty.Map(ty)
	}
	return cty.UnknownVal(ty)
}

func (s *Scope) supposeResource(u *use) cty.Value {
	d, v := u.target, cty.DynamicVal
	if d.members != nil {
		if sch := s.task.ev.Host.Schema(d.module.tree.ProviderNamed(d.resource.Provider.Name), d.resource.Addr); sch != nil {
			v = cty.UnknownVal(cty.Map(sch.Block.ImpliedType()))
		}
		return v
	}
	if sch := s.task.ev.Host.Schema(d.binding.Addr.Provider, d.resource.Addr); sch != nil {
		for _, r := range u.refs {
			if r.Select <= ref.LiteralKey && d.repeats() == (r.Select == ref.LiteralKey) && !s.Report(sch.Block.CheckTraversal(r.Rest)) {
				s.broken = true
			}
		}
		if !d.repeats() {
			v = cty.UnknownVal(sch.Block.ImpliedType())
		}
	}
	if d.is(addr.Ephemeral) {
		v = v.Mark(value.Ephemeral)
	}
	return v
}
