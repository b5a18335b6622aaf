// Package funcs provides the built-in functions of the language.
package funcs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Options holds what some functions need to know about the run.
type Options struct {
	// BaseDir is where relative file names start.
	BaseDir string
	// PureOnly makes timestamp, uuid and bcrypt unknown, as validate and plan need.
	PureOnly bool
	// PlanTimestamp is the result of plantimestamp, which is unknown if it is zero.
	PlanTimestamp time.Time
	// Console adds the function type.
	Console bool
	// Extra returns further functions for templates to call. It may be nil.
	Extra func() map[string]function.Function
}

const corePrefix = "core::"

var shared = sync.OnceValue(func() map[string]function.Function {
	table := publish(sharedDefs())
	table["list"] = removed("list", "tolist([a, b])")
	table["map"] = removed("map", "tomap({ key = value })")
	return table
})

func sharedDefs() []def {
	return slices.Concat(numberDefs(), stringDefs(), collectionDefs(), accessDefs(), conversionDefs(),
		encodingDefs(), cryptoDefs(), networkDefs())
}

func runDefs(o Options) []def {
	return slices.Concat(changingDefs(o), fileDefs(o.BaseDir))
}

// Table returns every function by name, with and without the core:: prefix, in
// a map that the caller owns. The functions are made to be called by HCL: some
// parameters decode their own expressions.
func Table(o Options) map[string]function.Function {
	defs := runDefs(o)
	if o.Console {
		defs = append(defs, typeDef())
	}
	own := publish(defs)
	table := maps.Clone(shared())
	maps.Copy(table, own)
	maps.Copy(table, publish(newTemplates(o, own).defs(nil)))
	return table
}

// Impure reports whether the function may give different results for equal arguments.
func Impure(name string) bool {
	switch strings.TrimPrefix(name, corePrefix) {
	case "timestamp", "uuid", "bcrypt", "templatefile", "templatestring":
		return true
	}
	return false
}

// Signature describes a function to users. The parameters in Table are looser,
// because the functions convert their own arguments.
type Signature struct {
	Description string
	Params      []function.Parameter
	VarParam    *function.Parameter
	Return      cty.Type
}

// Signatures describes the functions of Table, with and without the core:: prefix.
func Signatures() map[string]Signature {
	out := map[string]Signature{}
	for _, d := range slices.Concat(sharedDefs(), runDefs(Options{}), new(templates).defs(nil)) {
		s := signature(d.doc, d.params, d.rest, d.result)
		if d.library != nil {
			s.Return = resultType(*d.library)
		}
		out[d.name], out[corePrefix+d.name] = s, s
	}
	return out
}

// Describe gives the signature of a provider's function.
func Describe(f function.Function) Signature {
	return signature(f.Description(), f.Params(), f.VarParam(), resultType(f))
}

func signature(doc string, params []function.Parameter, rest *function.Parameter, result cty.Type) Signature {
	s := Signature{Description: doc, Return: result}
	for _, p := range params {
		s.Params = append(s.Params, withoutDecoder(p))
	}
	if rest != nil {
		s.VarParam = new(withoutDecoder(*rest))
	}
	return s
}

func withoutDecoder(p function.Parameter) function.Parameter {
	if p.Type.IsCapsuleType() {
		p.Type = cty.DynamicPseudoType
	}
	return p
}

func resultType(f function.Function) cty.Type {
	var types []cty.Type
	for _, p := range f.Params() {
		types = append(types, p.Type)
	}
	if ty, err := f.ReturnType(types); err == nil {
		return ty
	}
	return cty.DynamicPseudoType
}

func removed(name, replacement string) function.Function {
	return direct(name, "No longer exists.", cty.DynamicPseudoType, func([]cty.Value) (cty.Value, error) {
		return cty.NilVal, fmt.Errorf("%s() is no longer part of the language; write %s", name, replacement)
	}).variadic(anyValue("vals")).function()
}
