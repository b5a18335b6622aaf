package eval

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/bound"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/ref"
)

// Early evaluates what is needed before a configuration is whole: module sources, the backend and encryption.
// Only variables and locals can be read. It is not safe for concurrent use.
type Early struct {
	env       Env
	ev        *Evaluator
	instances map[*config.Tree]*moduleInstance
}

// NewEarly starts an early evaluation.
func NewEarly(env Env) *Early { return &Early{env: env, instances: map[*config.Tree]*moduleInstance{}} }

// Value evaluates an expression of a module. The tree needs its parents, but not its children.
func (e *Early) Value(tree *config.Tree, expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	bounded := bound.Expr(expr)
	if v, diags := bounded.Value(&hcl.EvalContext{}); len(diags) == 0 {
		return v, nil
	}
	var refs ref.Set
	refs.Expr(expr)
	ctx, diags := e.Context(tree, &refs)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	v, more := bounded.Value(ctx)
	return v, append(diags, more...)
}

// Context has the functions, and the values of the references, in a module.
func (e *Early) Context(tree *config.Tree, refs *ref.Set) (*hcl.EvalContext, hcl.Diagnostics) {
	mi := e.instance(tree)
	l := e.ev.program.linker(mi.module, nil, config.Repetition{})
	l.add(refs)
	s := &Scope{task: e.ev.Task(), cell: &cell{module: mi, role: visitorRole}}
	s.read(mi, l.done(), nil)
	diags := e.ev.Diagnostics()
	if diags.HasErrors() {
		// Cells report only once, and a second caller must not take their placeholders for values.
		*e = *NewEarly(e.env)
	}
	return s.ctx, diags
}

func (e *Early) instance(tree *config.Tree) *moduleInstance {
	if mi := e.instances[tree]; mi != nil {
		return mi
	}
	var mi *moduleInstance
	if tree.Parent == nil {
		p := newProgram(tree)
		p.early = true
		p.root = p.declareValues(tree, nil)
		e.ev = New(context.Background(), p, Options{Phase: Planning, Env: e.env})
		mi = e.ev.root
	} else {
		parent := e.instance(tree.Parent)
		call := &decl{kind: callDecl, module: parent.module, name: "module." + tree.Call.Name, at: tree.Call.Range}
		mi = newModuleInstance(e.ev.program.declareValues(tree, call), parent, parent.addr.Child(tree.Call.Name, addr.NoKey))
		mi.ghost = true
	}
	for _, d := range mi.module.decls {
		_ = e.ev.program.link(d) // faults are reported by the cells that are demanded
	}
	e.instances[tree] = mi
	return mi
}
