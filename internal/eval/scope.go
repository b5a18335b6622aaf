package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/value"
)

// Scope is where one cell's expressions are evaluated. It belongs to one task.
type Scope struct {
	task *Task
	cell *cell
	// broken marks a scope whose references are at fault, so that evaluating would only repeat their errors.
	broken bool
	// quiet marks a scope that fails without a word.
	quiet bool

	ctx      *hcl.EvalContext
	bindings []binding
	// selves are the spellings of the cell's own address that stand for self.
	selves [][]string
	missed []miss
}

// binding is the value of a name, or of something some steps into it.
type binding struct {
	path  []string
	value cty.Value
}

// miss is an index that names no usable instance. It is an error only if HCL comes to use it.
type miss struct {
	use    *use
	detail string
}

// Task is the task that the scope belongs to.
func (s *Scope) Task() *Task { return s.task }

// Context has everything that the block refers to.
func (s *Scope) Context() *hcl.EvalContext { return s.ctx }

// Hold says why the scope's value will be a placeholder, or is nil.
func (s *Scope) Hold() *Hold { return s.cell.hold }

// Evaluable reports whether evaluating in the scope can tell anything new.
func (s *Scope) Evaluable() bool {
	return !s.broken && (s.cell.hold == nil || s.cell.hold.Kind != Excluded)
}

// Exclude holds the scope back as left out of this run.
func (s *Scope) Exclude() { s.cell.holdFor(excluded) }

// Abandon holds the scope back for a failure that has been reported elsewhere.
func (s *Scope) Abandon() { s.cell.holdFor(failed) }

// Defer holds the scope back until a later round.
func (s *Scope) Defer(cause string) { s.cell.holdFor(&Hold{Deferred, cause}) }

// NotKnown deals with a setting that must be known when planning and is not: it defers the scope, or fails it.
func (s *Scope) NotKnown(setting string, at hcl.Range) {
	c, ev := s.cell, s.task.ev
	switch {
	case ev.Phase == Validating, c.hold != nil:
	case ev.AllowDeferral:
		s.Defer(fmt.Sprintf("the %s of %s is not known yet", setting, c))
	default:
		such := ""
		if origin := c.firstOrigin(); origin != nil {
			such = fmt.Sprintf(", such as %s", origin)
		}
		s.fail(at, "Invalid "+setting+" argument",
			"The %s of %s must be known when planning, but it rests on values that only apply will give%s.\n\n"+
				"Run with -allow-deferral to apply in rounds, or build it from values that are known beforehand.", setting, c, such)
	}
}

// Aside is a scope whose demands hold this one back in no way, and which reports nothing.
func (s *Scope) Aside() *Scope {
	return &Scope{task: s.task, cell: &cell{module: s.cell.module}, quiet: true}
}

// Opens notes that the scope opens something, and gives its depth: it must be closed before anything of a lesser one.
func (s *Scope) Opens() int32 {
	s.cell.depth++
	return s.cell.depth
}

// Report records diagnostics, and reports whether they were free of errors. An error holds the scope back.
func (s *Scope) Report(diags hcl.Diagnostics) bool {
	if len(diags) == 0 {
		return true
	}
	if len(s.missed) > 0 {
		diags = diag.Map(diags, s.explainMiss)
	}
	if c := s.cell; c.decl != nil && (c.role == instanceRole || c.role == visitorRole || !c.module.addr.IsRoot()) {
		diags = diag.About(diags, c)
	}
	if !s.quiet {
		s.task.ev.Report(diags)
	}
	if diags.HasErrors() {
		s.Abandon()
	}
	return !diags.HasErrors()
}

func (s *Scope) explainMiss(d *hcl.Diagnostic) {
	for _, m := range s.missed {
		if d.Summary == "Invalid index" && d.Subject != nil && d.Subject.Overlaps(m.use.key.Range()) {
			d.Detail, d.Expression = m.detail, nil
		}
	}
}

// Eval evaluates one of the expressions that the scope was made for, and reports its errors.
func (s *Scope) Eval(expr hcl.Expression) (cty.Value, bool) {
	if !s.Evaluable() {
		return cty.DynamicVal, false
	}
	if t, ok := expr.(*hclsyntax.TemplateExpr); ok && quoted(t, s.ctx) > value.MaxText {
		return cty.DynamicVal, s.withinLimits(value.ErrText, expr.Range())
	}
	v, diags := expr.Value(s.ctx)
	if !s.Report(diags) || !s.Fits(v, expr.Range()) {
		return cty.DynamicVal, false
	}
	return v, true
}

// quoted adds up the texts that a template names, so that one which multiplies a large text is refused before it is built.
func quoted(t *hclsyntax.TemplateExpr, ctx *hcl.EvalContext) (bytes int) {
	for _, part := range t.Parts {
		if name, ok := part.(*hclsyntax.ScopeTraversalExpr); ok {
			v, _ := name.Value(ctx)
			if v, _ = v.Unmark(); v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
				bytes += len(v.AsString())
			}
		}
	}
	return bytes
}

// Fits holds a value to the limits on size, and reports it if it is past one.
func (s *Scope) Fits(v cty.Value, at hcl.Range) bool {
	return s.withinLimits(s.task.ev.gauge.Check(v), at)
}

func (s *Scope) withinLimits(past error, at hcl.Range) bool {
	if past != nil {
		s.fail(at, "Value is too large", "Here, %s. Look for a value that is multiplied by mistake.", past)
	}
	return past == nil
}

// WithSelf is the context for provisioners and postconditions.
func (s *Scope) WithSelf(self cty.Value) *hcl.EvalContext {
	ctx := s.ctx.NewChild()
	ctx.Variables = map[string]cty.Value{"self": self}
	if len(s.selves) > 0 {
		bindings := slices.Clone(s.bindings)
		for _, path := range s.selves {
			bindings = append(bindings, binding{path, self})
		}
		nest(ctx.Variables, bindings, 0)
	}
	return ctx
}

// read demands what some expressions of a module instance refer to, and makes the context for them.
// Each and count are those of the instance cell given, if any.
func (s *Scope) read(mi *moduleInstance, r *reads, instance *cell) {
	ev := s.task.ev
	s.ctx, s.bindings = ev.context(mi.module).NewChild(), nil
	s.ctx.Variables = map[string]cty.Value{}
	if instance != nil {
		instance.set.bind(s.ctx.Variables, instance.index)
	}
	if r == nil {
		return
	}
	if r.diags.HasErrors() {
		s.broken = true
		s.Report(r.diags)
		return
	}
	if r.hoists {
		s.ctx.Variables[memoVariable] = cty.CapsuleVal(memoType, &mi.memo)
	}
	if len(r.functions) > 0 && !s.addFunctions(mi.module, r.functions) {
		s.broken = true
	}
	s.bindings = make([]binding, 0, len(r.uses))
	s.cell.deps = slices.Grow(s.cell.deps, len(r.uses)+1)
	nested := 0
	for _, u := range r.uses {
		switch {
		case ev.Phase == Validating:
			s.suppose(mi, r, u)
		case u.key == nil:
			s.readWhole(mi, r, u, u.outputs)
		default:
			// The names in a key come earlier, and need to be in the context by now.
			if nested < len(s.bindings) && (nested == 0 || u.refs[0].NestedKey) {
				nest(s.ctx.Variables, s.bindings, 0)
				nested = len(s.bindings)
			}
			s.readKeyed(mi, r, u)
		}
	}
	nest(s.ctx.Variables, s.bindings, 0)
}

func (s *Scope) bind(u *use, v cty.Value, steps ...string) {
	if !u.waits {
		s.bindings = append(s.bindings, binding{append(slices.Clip(u.refs[0].Names), steps...), v})
	}
}

// nest builds objects that hold the bindings. A value for a whole name wins over those for its parts,
// and cty.NilVal asks only that the name be an object.
func nest(into map[string]cty.Value, bindings []binding, depth int) {
	slices.SortStableFunc(bindings, func(a, b binding) int { return strings.Compare(a.path[depth], b.path[depth]) })
	for len(bindings) > 0 {
		name, size, whole := bindings[0].path[depth], 0, cty.NilVal
		for ; size < len(bindings) && bindings[size].path[depth] == name; size++ {
			if b := bindings[size]; len(b.path) == depth+1 && b.value.Type() != cty.NilType {
				whole = b.value
			}
		}
		if whole.Type() == cty.NilType {
			parts, inner := bindings[:size], make(map[string]cty.Value, size)
			if slices.ContainsFunc(parts, func(b binding) bool { return len(b.path) == depth+1 }) {
				parts = slices.DeleteFunc(slices.Clone(parts), func(b binding) bool { return len(b.path) == depth+1 })
			}
			nest(inner, parts, depth+1)
			whole = cty.ObjectVal(inner)
		}
		into[name], bindings = whole, bindings[size:]
	}
}

// wholeCell is the cell for every instance of a use's target.
func (s *Scope) wholeCell(mi *moduleInstance, u *use, outputs []string) *cell {
	if outputs == nil || s.task.ev.BlockOrdering && u.waitsForModule() {
		return mi.main(u.target)
	}
	return mi.projectionOf(u.target, outputs)
}

func (s *Scope) readWhole(mi *moduleInstance, r *reads, u *use, outputs []string) {
	d := u.target
	switch {
	case u.self && u.key == nil:
		s.selves = append(s.selves, u.refs[0].Names)
	case d.kind == variableDecl && r.unvalidated && d.ruleReads != nil:
		s.bind(u, s.demand(mi.second(d), u).value)
	default:
		s.bind(u, s.demand(s.wholeCell(mi, u, outputs), u).value)
		if u.waitsForModule() {
			s.after(mi.second(d))
		}
	}
}

// after orders the cell after a module instance, or all instances of a call, as long as that makes no loop.
func (s *Scope) after(module *cell) { s.cell.more().soft = append(s.cell.more().soft, module) }

// readKeyed demands only the instance that a key picks, and hands HCL an object that holds just that one.
// HCL indexes such an object as it would the whole tuple or map.
func (s *Scope) readKeyed(mi *moduleInstance, r *reads, u *use) {
	d := u.target
	if s.task.ev.BlockOrdering && d.members == nil && !u.self {
		s.readWhole(mi, r, u, u.everyOutput)
		return
	}
	set := s.demand(mi.second(d), u).set
	if !set.known {
		s.bind(u, cty.DynamicVal)
		return
	}
	key, diags := u.key.Value(s.ctx)
	index, name, found := set.findSpelled(key)
	found = found && !diags.HasErrors()
	own := found && s.isOwn(set, index)
	switch {
	case own && u.self:
		s.selves = append(s.selves, append(slices.Clip(u.refs[0].Names), name))
	case own && u.looped:
		s.miss(u, "This is the instance that is being worked out, and it cannot read itself.")
	case found:
		s.cell.narrowed = true
		s.readInstance(u, set, index, name)
	case u.looped && (diags.HasErrors() || set.surelyLacks(key)):
		s.miss(u, d.name+" has no instance with this key.")
	case u.looped && s.cell.hold != nil:
		s.bind(u, cty.DynamicVal)
	default:
		s.readWhole(mi, r, u, u.everyOutput)
	}
}

// surelyLacks reports whether indexing all instances with the key would fail too.
func (set *keySet) surelyLacks(key cty.Value) bool {
	if key.IsMarked() || !key.IsKnown() {
		return false
	}
	if set.kind == addr.IntKind {
		key, _ = value.Convert(key, cty.Number)
	} else {
		key, _ = value.Convert(key, cty.String)
	}
	if key.Type() == cty.NilType {
		return true
	}
	_, _, found := set.findSpelled(key)
	return !found
}

// isOwn reports whether the instance at an index is the scope's own, or the module instance that it lies in.
func (s *Scope) isOwn(set *keySet, index int) bool {
	if set.modules != nil {
		return set.modules[index].addr.Contains(s.cell.module.addr)
	}
	return s.cell.set == set && int(s.cell.index) == index && s.cell.role != keysRole
}

func (s *Scope) miss(u *use, detail string) {
	s.missed = append(s.missed, miss{u, detail})
	s.bind(u, cty.NilVal)
}

func (s *Scope) readInstance(u *use, set *keySet, index int, name string) {
	if u.target.kind != callDecl {
		s.bind(u, s.demand(&set.cells[index], u).value, name)
		return
	}
	child := set.modules[index]
	if u.outputs == nil {
		s.bind(u, s.demand(&child.whole, u).value, name)
		return
	}
	s.bind(u, s.demand(child.main(child.module.outputs[u.outputs[0]]), u).value, name, u.outputs[0])
	if u.waitsForModule() {
		s.after(&child.whole)
	}
}
