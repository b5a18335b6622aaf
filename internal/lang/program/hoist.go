package program

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/funcs"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// hoisted is a costly part of an expression that has the same value for every instance of its block and in every
// turn of a loop around it, so that it is evaluated once in each module instance. Without this,
// element(a[*].id, count.index) and its like would be quadratic.
type hoisted struct {
	hclsyntax.Expression
}

// Memo holds the values of one module instance's hoisted expressions.
type Memo struct {
	values sync.Map
}

type remembered struct {
	once  sync.Once
	value cty.Value
	diags hcl.Diagnostics
}

// memoVariable is not an identifier, so no configuration can name it.
const memoVariable = " memo"

var memoType = cty.Capsule("memo", reflect.TypeFor[Memo]())

// Offer has the hoisted expressions that are evaluated in a context keep their values here.
func (m *Memo) Offer(ctx *hcl.EvalContext) {
	ctx.Variables[memoVariable] = cty.CapsuleVal(memoType, m)
}

func (h *hoisted) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	for outer := ctx; outer != nil; outer = outer.Parent() {
		if v, ok := outer.Variables[memoVariable]; ok {
			values := &v.EncapsulatedValue().(*Memo).values
			entry, ok := values.Load(h)
			if !ok {
				entry, _ = values.LoadOrStore(h, new(remembered))
			}
			r := entry.(*remembered)
			r.once.Do(func() { r.value, r.diags = h.Expression.Value(bound.OutsideLoops(ctx)) })
			return r.value, slices.Clip(r.diags)
		}
	}
	return h.Expression.Value(ctx)
}

// hoister copies expressions, wrapping their invariant parts. The configuration's own trees are left as they are.
type hoister struct {
	reads *Reads
	// steady holds the starts of the references that have the same value for all instances.
	steady map[place]bool
	picks  map[hclsyntax.Expression]*Pick
	inLoop bool
	// rereads is set where each instance must see a file as it is by then.
	rereads bool
}

type place struct {
	file string
	byte int
}

func (r *Reads) hoister() hoister {
	h := hoister{reads: r, steady: map[place]bool{}, picks: map[hclsyntax.Expression]*Pick{}}
	mark := func(refs []ref.Ref) {
		for _, r := range refs {
			h.steady[place{r.Range.Filename, r.Range.Start.Byte}] = true
		}
	}
	mark(r.fixed)
	for _, u := range r.Uses {
		if u.Key == nil && !u.Self || u.Pick != nil {
			mark(u.Refs)
		}
		if u.Pick != nil {
			h.picks[u.Refs[0].Picker] = u.Pick
		}
	}
	return h
}

// hoistExpr hoists out of loops and, where the expression is repeated for many instances, out of that too.
func (r *Reads) hoistExpr(expr hcl.Expression, repeated bool) hcl.Expression {
	if native, ok := expr.(hclsyntax.Expression); expr == nil || ok && !repeated && !r.moduleRepeats && !gains(native) {
		return expr
	}
	return r.hoister().either(expr, repeated)
}

// hoistRules leaves the reading of files in place, since a condition may check what its own instance has just written.
func (r *Reads) hoistRules(written []*config.Rule, repeated bool) []*config.Rule {
	if len(written) == 0 {
		return nil
	}
	h := r.hoister()
	h.rereads = true
	rules := make([]*config.Rule, len(written))
	for i, w := range written {
		rule := *w
		rule.Condition = h.either(w.Condition, repeated)
		rule.Message = h.either(w.Message, repeated)
		rules[i] = &rule
	}
	return rules
}

func (r *Reads) hoistImport(block config.Import) config.Import {
	repeated := block.ForEach != nil
	block.ID = r.hoistExpr(block.ID, repeated)
	block.Identity = r.hoistExpr(block.Identity, repeated)
	block.Keys = slices.Clone(block.Keys)
	for i, key := range block.Keys {
		block.Keys[i] = r.hoistExpr(key, repeated)
	}
	return block
}

// either takes an expression in native syntax or in JSON.
func (h hoister) either(expr hcl.Expression, repeated bool) hcl.Expression {
	if native, ok := expr.(hclsyntax.Expression); ok {
		return h.top(native, repeated)
	}
	return bound.Templates(expr, func(template hclsyntax.Expression) hclsyntax.Expression { return h.top(template, repeated) })
}

// hoistLate is for a repeated body with JSON in it, where only a schema tells the arguments from the blocks.
// Such a body makes its expressions anew each time, so they are known by their places.
func (r *Reads) hoistLate(body hcl.Body) hcl.Body {
	r.Hoists = true
	h := r.hoister()
	var done sync.Map
	return bound.Each(body, func(expr hcl.Expression) hcl.Expression {
		rewritten, found := done.Load(expr.Range())
		if !found {
			rewritten, _ = done.LoadOrStore(expr.Range(), h.either(expr, true))
		}
		return rewritten.(hcl.Expression)
	})
}

func (r *Reads) hoistBody(body hcl.Body, repeated bool) hcl.Body {
	native, ok := body.(*hclsyntax.Body)
	switch {
	case !ok && repeated:
		return r.hoistLate(body)
	case !ok:
		return bound.Body(body)
	}
	worthwhile := repeated || r.moduleRepeats || len(native.Blocks) > 0
	for _, attr := range native.Attributes {
		worthwhile = worthwhile || gains(attr.Expr)
	}
	if !worthwhile {
		return body
	}
	return r.hoister().body(native, repeated)
}

// gains reports whether rewriting does anything for an expression that is evaluated only once.
func gains(expr hclsyntax.Expression) bool {
	switch expr.(type) {
	case *hclsyntax.ForExpr, *hclsyntax.ConditionalExpr, *hclsyntax.BinaryOpExpr, *hclsyntax.UnaryOpExpr:
		return true
	}
	return slices.ContainsFunc(ref.Operands(expr), func(e *hclsyntax.Expression) bool { return gains(*e) })
}

// steady reports whether an expression has the same value for every instance of its block.
func (r *Reads) steady(expr hcl.Expression) bool {
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		native = ref.Template(expr)
	}
	return native != nil && len(r.hoister().rewrite(native, false).free) == 0
}

func (h hoister) body(body *hclsyntax.Body, repeated bool) *hclsyntax.Body {
	copied := *body
	copied.Attributes = maps.Clone(body.Attributes)
	copied.Blocks = slices.Clone(body.Blocks)
	for name, attr := range body.Attributes {
		a := *attr
		a.Expr = h.top(attr.Expr, repeated)
		copied.Attributes[name] = &a
	}
	for i, block := range body.Blocks {
		b := *block
		b.Body = h.body(block.Body, repeated || block.Type == "content")
		copied.Blocks[i] = &b
	}
	return &copied
}

// part is an expression after hoisting within it.
type part struct {
	expr hclsyntax.Expression
	// free are the names that it uses whose values vary; the empty name is one that no loop binds.
	free   []string
	costly bool
	// tied marks a part whose value holds only in its own module instance, and turnsTied a loop with such a part in its turns.
	tied, turnsTied bool
}

func (h hoister) top(expr hclsyntax.Expression, repeated bool) hclsyntax.Expression {
	return h.wrap(h.rewrite(expr, repeated), repeated)
}

func (h hoister) wrap(p part, repeated bool) hclsyntax.Expression {
	if !repeated || !p.costly || len(p.free) > 0 {
		return p.expr
	}
	if !h.reads.Hoists { // hoistLate has set it, so that evaluations only read it
		h.reads.Hoists = true
	}
	return &hoisted{p.expr}
}

func (h hoister) rewrite(expr hclsyntax.Expression, repeated bool) part {
	p := part{expr: expr}
	var binds []string
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		if !h.steady[place{e.SrcRange.Filename, e.SrcRange.Start.Byte}] {
			p.free = []string{e.Traversal.RootName()}
		}
		return p
	case *hclsyntax.AnonSymbolExpr:
		return part{expr: expr, free: []string{"*"}}
	case *hclsyntax.FunctionCallExpr:
		if ref.IsConvert(e) {
			return part{expr: expr, free: []string{""}}
		}
		p.costly = true
		purity := funcs.PurityOf(e.Name)
		if purity != funcs.Pure && (purity != funcs.ReadsFiles || h.rereads) {
			p.free = []string{""}
		}
	case *hclsyntax.ForExpr:
		p.costly = true
		binds = []string{e.KeyVar, e.ValVar}
	case *hclsyntax.SplatExpr:
		p.costly = true
		binds = []string{"*"}
	case *hclsyntax.ConditionalExpr, *hclsyntax.BinaryOpExpr:
		p.costly = true
	}
	if len(ref.Operands(expr)) == 0 {
		return p
	}
	p.expr = ref.ShallowCopy(expr)
	fields := ref.Operands(p.expr)
	parts := make([]part, len(fields))
	for i, field := range fields {
		inLoop := i > 0 && binds != nil
		within := h
		within.inLoop = h.inLoop || inLoop
		parts[i] = within.rewrite(*field, repeated || inLoop)
		p.tied = p.tied || parts[i].tied
		p.turnsTied = p.turnsTied || inLoop && parts[i].tied
		p.costly = p.costly || parts[i].costly
		for _, name := range parts[i].free {
			if !slices.Contains(p.free, name) && (!inLoop || name == "" || !slices.Contains(binds, name)) {
				p.free = append(p.free, name)
			}
		}
	}
	for i, field := range fields {
		*field = h.wrap(parts[i], repeated && len(p.free) > 0 || i > 0 && binds != nil)
	}
	call, isCall := expr.(*hclsyntax.FunctionCallExpr)
	p.tied = p.tied || isCall && (readsFile(call) || ofProvider(call))
	operation := p.expr
	p.expr = evaluable(operation)
	if h.reads.moduleRepeats || repeated && len(p.free) > 0 {
		p.expr = h.recall(expr, operation, p)
	}
	if pick := h.picks[expr]; pick != nil {
		p.expr = picked{p.expr, pick}
	}
	return p
}

// evaluable is an expression as it is to be evaluated, once its operands are.
func evaluable(expr hclsyntax.Expression) hclsyntax.Expression {
	e, isConditional := expr.(*hclsyntax.ConditionalExpr)
	if isConditional {
		return conditional{e}
	}
	return bound.Node(expr)
}
