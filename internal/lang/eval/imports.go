package eval

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
)

// Import is one object that an import block asks for. Either ID is set, or Identity is not cty.NilVal.
type Import struct {
	To       addr.Instance
	ID       string
	Identity cty.Value
	Config   *config.Import
}

func (s *Scope) imports() {
	found := map[addr.Instance]*Import{}
	s.cell.more().imports = found
	s.passGate()
	for _, block := range s.cell.decl.Imports {
		set := &keySet{keys: []addr.Key{addr.NoKey}}
		if block.ForEach != nil {
			set = &keySet{kind: addr.StringKind}
			s.read(s.cell.module, block.KeyReads, nil)
			s.forEach(set, bound.Expr(block.ForEach), true)
		}
		s.task.ev.Reader.sample(set)
		for i := range set.keys {
			s.read(s.cell.module, block.Reads, &cell{set: set, index: int32(i)})
			im, ok := s.oneImport(&block.Hoisted)
			if !ok {
				continue
			}
			im.Config = block.Import
			s.refuseSecond(found[im.To], im)
			found[im.To] = im
		}
	}
}

func (s *Scope) refuseSecond(first, second *Import) {
	if first != nil && second != nil {
		at := first.Config.Range
		s.fail(second.Config.Range, "Duplicate import", "%s is already imported into at %s:%d.", first.To, at.Filename, at.Start.Line)
	}
}

func (s *Scope) oneImport(block *config.Import) (*Import, bool) {
	im := &Import{To: addr.Instance{Module: s.cell.module.addr, Resource: block.To.Resource}}
	names := block.To.Module.Names()
	for i, expr := range block.Keys {
		key := addr.NoKey
		if expr != nil {
			v, ok := s.importArgument("key in the address", expr, cty.DynamicPseudoType)
			if !ok {
				return nil, false
			}
			key, ok = addr.KeyOf(v)
			if !ok {
				s.fail(expr.Range(), "Invalid import address", "A key must be a string or a whole number.")
				return nil, false
			}
		}
		if i < len(names) {
			im.To.Module = im.To.Module.Child(names[i], key)
		} else {
			im.To.Key = key
		}
	}
	if block.Identity != nil {
		var ok bool
		im.Identity, ok = s.importArgument("identity", block.Identity, cty.DynamicPseudoType)
		return im, ok
	}
	id, ok := s.importArgument("id", block.ID, cty.String)
	if !ok {
		return nil, false
	}
	im.ID = id.AsString()
	if im.ID == "" {
		s.fail(block.ID.Range(), "Invalid import id", "The id cannot be empty.")
	}
	return im, im.ID != ""
}

func (s *Scope) importArgument(name string, expr hcl.Expression, ty cty.Type) (cty.Value, bool) {
	v, ok := s.evalLinked(expr)
	if !ok {
		return v, false
	}
	const summary = "Invalid import argument"
	converted, err := value.Convert(v, ty)
	switch {
	case value.Marked(v):
		s.fail(expr.Range(), summary, "The %s is shown and stored in the plan, so it cannot be sensitive or ephemeral.", name)
	case err != nil:
		s.fail(expr.Range(), summary, "The %s must be a %s.", name, ty.FriendlyName())
	case v.IsNull():
		s.fail(expr.Range(), summary, "The %s cannot be null.", name)
	case value.Known(v):
		return converted, true
	default:
		s.NotKnown(name, expr.Range())
	}
	return v, false
}

// Import demands the imports into the instance's block, and gives the one that names the instance, if any does.
func (in *Instance) Import() *Import {
	var found *Import
	for _, d := range in.task.ev.program.Imports[in.Addr.Block()] {
		mi := in.cell.module
		for mi.module != d.Module {
			mi = mi.parent
		}
		im := in.demand(mi.main(d), nil).extra.imports[in.Addr]
		in.refuseSecond(found, im)
		found = cmp.Or(found, im)
	}
	return found
}

// Imports evaluates every import block. The result is in address order.
func (t *Task) Imports() []*Import {
	var all []*Import
	for _, decls := range t.ev.program.Imports {
		for _, d := range decls {
			for _, mi := range t.instancesOf(d.Module) {
				all = slices.AppendSeq(all, maps.Values(t.force(mi.main(d)).extra.imports))
			}
		}
	}
	slices.SortFunc(all, func(a, b *Import) int { return a.To.Compare(b.To) })
	return all
}

func (t *Task) instancesOf(m *program.Module) []*moduleInstance {
	if m.Call == nil {
		return []*moduleInstance{t.ev.root}
	}
	var all []*moduleInstance
	for _, parent := range t.instancesOf(m.Call.Module) {
		all = append(all, t.force(parent.second(m.Call)).set.modules...)
	}
	return all
}
