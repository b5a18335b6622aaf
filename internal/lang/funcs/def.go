package funcs

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/loam-iac/loam/internal/base/value"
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
			args[i] = plain
			marks = append(marks, m)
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
