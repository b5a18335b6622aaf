package program

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/funcs"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// recalled is an operation that is evaluated many times, in the instances of a block or of a module, and may often be given
// the very same operands. It then gives the result that it gave before. This keeps (enabled ? var.all : {})[each.key]
// and keys(var.all) linear, which hoisting cannot, as only evaluation shows that their operands repeat.
type recalled struct {
	// Expression is the operation as it is evaluated without help.
	hclsyntax.Expression
	// operation, unless it is nil, is the same as HCL has it, whose operands decide the result.
	operation hclsyntax.Expression
	// loops marks an operation of which only the first operand is evaluated beforehand.
	loops bool
	// reads decide the result too.
	reads []hcl.Traversal
	// readsFile marks a call whose first operand names a file, which something may rewrite between two instances.
	readsFile bool
}

// Recollection holds the last results of the recalled operations in all instances of one module.
type Recollection struct {
	// Env is what files are read through.
	Env       sys.Env
	histories sync.Map
	// variations counts the templates that have been rendered and might have given another result.
	variations atomic.Int64
}

// history is the last few results of one operation.
type history struct {
	results [4]atomic.Pointer[result]
	next    atomic.Uint32
	// misses counts those in a row.
	misses atomic.Int32
}

type result struct {
	inputs []cty.Value
	// The rest is set once working is done.
	working sync.WaitGroup
	value   cty.Value
	lasting bool
}

// maxMisses is where an operation is taken to be one whose operands do not repeat.
const maxMisses = 64

// recollectionVariable is not an identifier, so no configuration can name it.
const recollectionVariable = " recollection"

var recollectionType = cty.Capsule("recollection", reflect.TypeFor[Recollection]())

// Offer has the operations that are evaluated in a context, or below it, keep their results here.
func (r *Recollection) Offer(ctx *hcl.EvalContext) {
	ctx.Variables[recollectionVariable] = cty.CapsuleVal(recollectionType, r)
}

// Vary keeps the results of the operations under way from being recalled.
func (r *Recollection) Vary() { r.variations.Add(1) }

// RecollectionOf finds what has been offered to a context, or nil.
func RecollectionOf(ctx *hcl.EvalContext) *Recollection {
	var outermost *hcl.EvalContext
	for ; ctx != nil; ctx = ctx.Parent() {
		outermost = ctx
	}
	if outermost == nil {
		return nil
	}
	offered, found := outermost.Variables[recollectionVariable]
	if !found {
		return nil
	}
	return offered.EncapsulatedValue().(*Recollection)
}

// Fit gives what fit makes of the value for a variable, or has made of the very same value before.
func (r *Recollection) Fit(variable *Decl, given cty.Value, fit func() (cty.Value, error)) (cty.Value, error) {
	h := historyOf(r, variable)
	if h.misses.Load() > maxMisses {
		return fit()
	}
	var err error
	v := h.recall([]cty.Value{given}, func() (made cty.Value, lasting bool) {
		made, err = fit()
		return made, err == nil
	})
	return v, err
}

func historyOf[O *recalled | *Decl](r *Recollection, operation O) *history {
	h, found := r.histories.Load(operation)
	if !found {
		h, _ = r.histories.LoadOrStore(operation, new(history))
	}
	return h.(*history)
}

func (r *recalled) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	recollection := RecollectionOf(ctx)
	if recollection == nil {
		return r.Expression.Value(ctx)
	}
	h := historyOf(recollection, r)
	if h.misses.Load() > maxMisses {
		return r.Expression.Value(ctx)
	}
	rest, inputs, ok := r.inputs(ctx)
	if ok && r.readsFile {
		var stamp cty.Value
		stamp, ok = funcs.Stamp(recollection.Env, inputs[0])
		inputs = append(inputs, stamp)
	}
	if !ok {
		return rest.Value(ctx)
	}
	var diags hcl.Diagnostics
	v := h.recall(inputs, func() (made cty.Value, lasting bool) {
		before := recollection.variations.Load()
		made, diags = rest.Value(ctx)
		return made, len(diags) == 0 && recollection.variations.Load() == before
	})
	return v, diags
}

// inputs evaluates what decides the result, and gives what is then left to evaluate. It reports false if any has a diagnostic.
func (r *recalled) inputs(ctx *hcl.EvalContext) (rest hclsyntax.Expression, inputs []cty.Value, ok bool) {
	for _, read := range r.reads {
		v, diags := read.TraverseAbs(ctx)
		if diags != nil {
			return r.Expression, nil, false
		}
		inputs = append(inputs, v)
	}
	if r.operation == nil {
		return r.Expression, inputs, true
	}
	ok = true
	rest = ref.ShallowCopy(r.operation)
	fields := ref.Operands(rest)
	if r.loops {
		fields = fields[:1]
	}
	for _, field := range fields {
		operand := &bound.Evaluated{Expression: *field}
		operand.Result, operand.Diags = operand.Expression.Value(ctx)
		*field = operand
		inputs = append(inputs, operand.Result)
		ok = ok && len(operand.Diags) == 0
	}
	return evaluable(rest), inputs, ok
}

// recall gives the result that these inputs had before, or else works one out, which is given again if it is lasting.
func (h *history) recall(inputs []cty.Value, work func() (made cty.Value, lasting bool)) cty.Value {
	for i := range h.results {
		earlier := h.results[i].Load()
		if earlier == nil || !slices.EqualFunc(earlier.inputs, inputs, value.Identical) {
			continue
		}
		// Many instances come to a slow operation at once. It cannot be within itself, so the wait ends.
		earlier.working.Wait()
		if earlier.lasting {
			h.misses.Store(0)
			return earlier.value
		}
	}
	h.misses.Add(1)
	r := &result{inputs: inputs}
	r.working.Add(1)
	defer r.working.Done()
	h.results[h.next.Add(1)%uint32(len(h.results))].Store(r)
	r.value, r.lasting = work()
	return r.value
}

// recall wraps an expression if its result may be given again. Written is the expression as it was parsed, operation its copy
// with the operands rewritten, and p what has become of that.
func (h hoister) recall(written, operation hclsyntax.Expression, p part) hclsyntax.Expression {
	whole := &recalled{Expression: p.expr, operation: operation}
	switch e := written.(type) {
	case *hclsyntax.ConditionalExpr:
		return whole
	case *hclsyntax.BinaryOpExpr:
		if bound.Compares(e) && !bound.TestsForNull(e) {
			return whole
		}
	case *hclsyntax.ForExpr, *hclsyntax.SplatExpr:
		// A loop in another must stay in sight of the limits, and a pick reads what no traversal shows.
		if len(p.free) > 0 || p.turnsTied || h.inLoop || len(h.picks) > 0 || !h.reads.moduleRepeats {
			break
		}
		if p.tied {
			return &recalled{Expression: p.expr, operation: operation, loops: true, reads: written.Variables()}
		}
		return &recalled{Expression: p.expr, reads: written.Variables()}
	case *hclsyntax.FunctionCallExpr:
		whole.readsFile = readsFile(e)
		listsFolder := strings.TrimPrefix(e.Name, "core::") == "fileset" // no stamp shows all changes below a folder
		if funcs.PurityOf(e.Name) != funcs.Impure && !funcs.Lazy(e.Name) && !ofProvider(e) && !listsFolder {
			return whole
		}
	}
	return p.expr
}

func readsFile(call *hclsyntax.FunctionCallExpr) bool {
	purity := funcs.PurityOf(call.Name)
	return purity == funcs.ReadsFiles || purity == funcs.RendersFile
}

// ofProvider reports whether a call goes to a provider, which may have other settings in another module instance.
func ofProvider(call *hclsyntax.FunctionCallExpr) bool {
	return strings.HasPrefix(call.Name, "provider::")
}
