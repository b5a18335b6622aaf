package bound

import (
	"fmt"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// Loops inside one another are judged by the product of their lengths, so that they are refused long before they end.
const (
	maxTurns = 100_000_000
	// maxResults is for loops that filter nothing and are each the value of the one before.
	maxResults = 5_000_000
	// freeTurns come before any refusal, since one long inner loop does not make them all long.
	freeTurns = 100_000
)

const errLoops value.LimitError = "loops inside one another are past the limit of 100,000,000 turns or 5,000,000 results"

// loop has the value of HCL's own, within the limits.
type loop struct {
	*hclsyntax.ForExpr
	nests bool
}

// nest is what the loops around an expression come to.
type nest struct {
	turns, results float64
	// direct is the loop that is the value of the innermost of them, if that filters nothing.
	direct *hclsyntax.ForExpr
	*tally
}

// tally is shared by an outermost loop and all that are in it.
type tally struct {
	taken    int
	exceeded bool
}

// nestVariable is not an identifier, so no configuration can name it.
const nestVariable = " nest"

var nestType = cty.Capsule("nest", reflect.TypeFor[nest]())

// Node holds one loop or operator to the limits, together with those in it that Node has been given before.
// It may change expr, and leaves any other kind as it is.
func Node(expr hclsyntax.Expression) hclsyntax.Expression {
	if isArithmetic(expr) {
		return arithmetic{expr}
	}
	switch e := expr.(type) {
	case *hclsyntax.BinaryOpExpr:
		if TestsForNull(e) {
			return nullTest{e}
		}
		if Compares(e) {
			return equality{e}
		}
	case *hclsyntax.ForExpr:
		return newLoop(e)
	case *hclsyntax.TemplateJoinExpr:
		e.Tuple = pieces{e.Tuple}
	}
	return expr
}

// pieces are the texts that a for directive is about to join.
type pieces struct{ hclsyntax.Expression }

func (p pieces) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	v, diags := p.Expression.Value(ctx)
	size := 0
	texts, _ := v.Unmark()
	for text := range value.Unordered(texts) {
		size += len(value.TextOf(text))
	}
	if size > value.MaxText {
		return cty.DynamicVal, pastLimit(p.Range(), "Value is too large", value.ErrText, "")
	}
	return v, diags
}

func pastLimit(at hcl.Range, summary string, past value.LimitError, advice string) hcl.Diagnostics {
	return hcl.Diagnostics{
		{Severity: hcl.DiagError, Subject: &at, Summary: summary, Detail: "Here, " + string(past) + "." + advice, Extra: past},
	}
}

func newLoop(e *hclsyntax.ForExpr) *loop {
	l := &loop{ForExpr: e}
	for _, field := range ref.Operands(e)[1:] {
		_ = hclsyntax.VisitAll(*field, func(node hclsyntax.Node) hcl.Diagnostics {
			switch node.(type) {
			case *loop, pieces:
				l.nests = true
			}
			return nil
		})
	}
	return l
}

// OutsideLoops is the context for an expression that is evaluated once, whatever loops are around it.
func OutsideLoops(ctx *hcl.EvalContext) *hcl.EvalContext { return within(ctx, new(nest)) }

func within(ctx *hcl.EvalContext, n *nest) *hcl.EvalContext {
	ctx = ctx.NewChild()
	ctx.Variables = map[string]cty.Value{nestVariable: cty.CapsuleVal(nestType, n)}
	return ctx
}

func nestOf(ctx *hcl.EvalContext) nest {
	for ; ctx != nil; ctx = ctx.Parent() {
		if v, ok := ctx.Variables[nestVariable]; ok {
			return *v.EncapsulatedValue().(*nest)
		}
	}
	return nest{}
}

// Evaluated stands for an expression whose value is at hand.
type Evaluated struct {
	hclsyntax.Expression
	Result cty.Value
	Diags  hcl.Diagnostics
}

// Value gives what is at hand.
func (e *Evaluated) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return e.Result, e.Diags }

func (l *loop) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	n := nestOf(ctx)
	outermost := n.tally == nil
	if outermost {
		n = nest{turns: 1, tally: new(tally)}
	} else if n.exceeded {
		return cty.DynamicVal, nil // the outermost loop reports it
	}
	collection := &Evaluated{Expression: l.CollExpr}
	collection.Result, collection.Diags = l.CollExpr.Value(ctx)
	if v, _ := collection.Result.Unmark(); v.IsKnown() && !v.IsNull() && v.CanIterateElements() {
		n.enter(l.ForExpr, v.LengthInt())
	}
	stock := *l.ForExpr
	stock.CollExpr = collection
	if l.nests {
		ctx = within(ctx, new(n))
	}
	v, diags := stock.Value(ctx)
	if outermost && n.exceeded {
		return cty.DynamicVal, pastLimit(l.SrcRange, "Loops are too long", errLoops,
			" To match the elements of two collections, make a map of one and look the other up in it.")
	}
	return v, diag.Map(diags, func(d *hcl.Diagnostic) { hideSecrets(d, collection.Result.IsMarked()) })
}

// hideSecrets rewords an error that could quote one. HCL quotes a repeated key whatever its marks, and binds a loop's
// variables without the marks of the collection, so that a function does not know to keep them out of its errors.
func hideSecrets(d *hcl.Diagnostic, marked bool) {
	if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](d); ok && marked &&
		call.FunctionCallError() != nil && Passed(hcl.Diagnostics{d}) == nil {
		d.Detail = fmt.Sprintf("The call of %s failed: %s.", call.CalledFunctionName(), value.ErrHidden)
	} else if d.Summary == "Duplicate object key" &&
		d.EvalContext != nil {
		if key, _ := d.Expression.Value(d.EvalContext); marked || key.IsMarked() {
			d.Detail = "Two elements give the same key, which is sensitive. To group their values, put ... after the value."
		}
	}
	if marked {
		d.EvalContext = nil // or the view would show what the loop's variables held
	}
}

func (n *nest) enter(e *hclsyntax.ForExpr, length int) {
	if n.direct != e {
		n.results = 1
	}
	n.turns = n.turns * float64(length)
	n.results = n.results * float64(length)
	n.direct = nil
	if e.CondExpr != nil {
		n.results = 0
	} else if inner, ok := e.ValExpr.(*loop); ok {
		n.direct = inner.ForExpr
	}
	n.exceeded = n.exceeded || n.taken > freeTurns && (n.turns > maxTurns || n.results > maxResults)
	n.taken += length
}
