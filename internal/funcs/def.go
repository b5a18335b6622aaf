package funcs

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/value"
)

// impl computes a function from arguments of the declared types.
type impl func(args []cty.Value) (cty.Value, error)

// def is one function with its true signature.
type def struct {
	name, doc string
	params    []function.Parameter
	rest      *function.Parameter
	result    cty.Type
	library   *function.Function
	call      impl
	// discreet is set if the errors of call never quote a marked value.
	discreet bool
}

// lib adopts a function of a library.
func lib(name, doc string, f function.Function) def {
	return def{name: name, doc: doc, params: f.Params(), rest: f.VarParam(), library: &f, call: f.Call}
}

// direct defines a function that handles unknown and marked arguments itself.
func direct(name, doc string, result cty.Type, call impl, params ...function.Parameter) def {
	return def{name: name, doc: doc, params: params, result: result, call: call, discreet: true}
}

// strict defines a function that sees only known, unmarked arguments, though
// their elements may be unknown. Its result gets all their marks.
func strict(name, doc string, result cty.Type, call impl, params ...function.Parameter) def {
	return def{name: name, doc: doc, params: params, result: result, call: func(args []cty.Value) (cty.Value, error) {
		args, marks := unmarkAll(args)
		if slices.ContainsFunc(args, func(v cty.Value) bool { return !v.IsKnown() }) {
			return unknown(result).WithMarks(marks...), nil
		}
		v, err := call(args)
		if err != nil {
			return cty.NilVal, err
		}
		return v.WithMarks(marks...), nil
	}}
}

// text defines a function from one string to another.
func text(name, doc, arg string, f func(string) (string, error)) def {
	return strict(name, doc, cty.String, func(args []cty.Value) (cty.Value, error) {
		s, err := f(args[0].AsString())
		return cty.StringVal(s), argError(0, err)
	}, str(arg))
}

func infallible(f func(string) string) func(string) (string, error) {
	return func(s string) (string, error) { return f(s), nil }
}

func (d def) variadic(p function.Parameter) def {
	d.rest = &p
	return d
}

// refusingNull keeps an error that configurations catch with can or try, though the library has dropped it.
func (d def) refusingNull(i int) def {
	d.params[i].AllowNull = false
	return d
}

// with lets call replace the implementation, which it receives as next.
func (d def) with(call func(args []cty.Value, next impl) (cty.Value, error)) def {
	next := d.call
	d.call = func(args []cty.Value) (cty.Value, error) { return call(args, next) }
	return d
}

func param(name string, ty cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: ty}
}
func str(name string) function.Parameter { return param(name, cty.String) }
func num(name string) function.Parameter { return param(name, cty.Number) }
func dyn(name string) function.Parameter { return param(name, cty.DynamicPseudoType) }

func anyValue(name string) function.Parameter {
	return function.Parameter{Name: name, Type: cty.DynamicPseudoType, AllowNull: true}
}

func publish(defs []def) map[string]function.Function {
	table := make(map[string]function.Function, 2*len(defs))
	for _, d := range defs {
		f := d.function()
		table[d.name], table[corePrefix+d.name] = f, f
	}
	return table
}

// function lets every argument through to run. Left to HCL, converting a tuple
// to a list would take quadratic time, each argument would be searched for marks, and errors could quote secrets.
func (d def) function() function.Function {
	loosen := func(p function.Parameter) function.Parameter {
		if p.Type.IsCollectionType() || p.Type == cty.DynamicPseudoType {
			p.Type = boxType()
		}
		return function.Parameter{Name: p.Name, Type: p.Type, AllowNull: true, AllowUnknown: true, AllowDynamicType: true, AllowMarked: true}
	}
	spec := &function.Spec{Description: d.doc, Type: function.StaticReturnType(cty.DynamicPseudoType), Impl: d.run}
	for _, p := range d.params {
		spec.Params = append(spec.Params, loosen(p))
	}
	if d.rest != nil {
		spec.VarParam = new(loosen(*d.rest))
	}
	return function.New(spec)
}

func (d def) run(given []cty.Value, _ cty.Type) (_ cty.Value, err error) {
	defer func() {
		if problem := recover(); problem != nil { // cty would show the panic's own words, and the whole stack
			err = errors.New(diag.Panic(problem, debug.Stack(), "this call")[0].Detail)
		}
	}()
	args, err := d.arguments(given)
	if err != nil {
		return cty.NilVal, advise(err)
	}
	v, err := d.call(args)
	if err == nil {
		err = value.CheckOutline(v)
	}
	if err != nil {
		return cty.NilVal, d.explain(err, args)
	}
	return v, nil
}

// arguments gives what HCL passed the declared types.
func (d def) arguments(given []cty.Value) ([]cty.Value, error) {
	args := slices.Clone(given)
	for i, arg := range args {
		p := d.rest
		if i < len(d.params) {
			p = &d.params[i]
		}
		if arg.Type() == boxType() {
			arg = *arg.EncapsulatedValue().(*cty.Value)
			args[i] = arg
		}
		if p.Type.IsCollectionType() {
			var err error
			if args[i], err = value.Convert(arg, p.Type); err != nil {
				return nil, conversionError(i, arg, p.Type, err)
			}
		} else if p.Type == cty.Number { // HCL may have made it from a text
			if past := value.CheckOutline(arg); past != nil {
				return nil, past
			}
		}
		if !p.AllowNull && args[i].IsNull() {
			return nil, function.NewArgErrorf(i, "it must not be null")
		}
	}
	return args, nil
}

// explain makes the error of a call fit to show.
func (d def) explain(err error, args []cty.Value) error {
	if past, limit := errors.AsType[value.LimitError](err); limit {
		return advise(past)
	}
	if !d.discreet && slices.ContainsFunc(args, secret) {
		if at, ok := errors.AsType[function.ArgError](err); ok {
			return function.NewArgError(at.Index, value.ErrHidden)
		}
		return value.ErrHidden
	}
	if crash, ok := errors.AsType[function.PanicError](err); ok {
		// cty's functions panic on such input as pow(-1, 0.5); the stack is no use to a user.
		return fmt.Errorf("these arguments have no result: %v", crash.Value)
	}
	return shorten(err)
}

// advise says what to do about the limits whose own words do not.
func advise(err error) error {
	switch err {
	case value.ErrText, value.ErrElements, value.ErrDepth, value.ErrExponent:
		return fmt.Errorf("%w; look for data that is damaged, or multiplied by mistake", err)
	}
	return err
}

// shorten cuts the middle out of a message that quotes a long argument.
func shorten(err error) error {
	const kept = 400
	text := err.Error()
	if len(text) <= 3*kept {
		return err
	}
	short := errors.New(strings.ToValidUTF8(text[:kept]+" ... "+text[len(text)-kept:], ""))
	if at, ok := errors.AsType[function.ArgError](err); ok {
		return function.NewArgError(at.Index, short)
	}
	return short
}

func secret(v cty.Value) bool { return value.Has(v, value.Sensitive) || value.Has(v, value.Ephemeral) }

func conversionError(i int, v cty.Value, ty cty.Type, err error) error {
	if past, limit := errors.AsType[value.LimitError](err); limit {
		return past
	}
	if secret(v) {
		return function.NewArgErrorf(i, "it cannot be converted to %s", ty.FriendlyNameForConstraint())
	}
	return function.NewArgErrorf(i, "it cannot be converted to %s: %s", ty.FriendlyNameForConstraint(), value.ErrorText(err))
}

// argError leaves a limit as it is, for try and can to find.
func argError(i int, err error) error {
	if _, limit := errors.AsType[value.LimitError](err); err == nil || limit {
		return err
	}
	return function.NewArgError(i, err)
}

func badArg(i int, format string, args ...any) (cty.Value, error) {
	return cty.NilVal, function.NewArgErrorf(i, format, args...)
}

// unknown is a result that is not known yet, but will not be null.
func unknown(ty cty.Type) cty.Value {
	if ty == cty.DynamicPseudoType {
		return cty.DynamicVal
	}
	return cty.UnknownVal(ty).RefineNotNull()
}

// unmarkAll strips args at every depth.
func unmarkAll(args []cty.Value) ([]cty.Value, []cty.ValueMarks) {
	var marks []cty.ValueMarks
	for i, arg := range args {
		if value.Marked(arg) {
			if marks == nil {
				args = slices.Clone(args)
			}
			plain, m := arg.UnmarkDeep()
			args[i], marks = plain, append(marks, m)
		}
	}
	return args, marks
}

func intArg(args []cty.Value, i int) (n int, err error) {
	err = gocty.FromCtyValue(args[i], &n)
	return n, argError(i, err)
}

func listOf(elems []cty.Value, ety cty.Type) cty.Value {
	if len(elems) == 0 {
		return cty.ListValEmpty(ety)
	}
	return cty.ListVal(elems)
}

func isSequence(ty cty.Type) bool { return ty.IsListType() || ty.IsSetType() || ty.IsTupleType() }
