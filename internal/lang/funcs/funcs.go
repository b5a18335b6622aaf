// Package funcs provides the built-in functions of the language.
//
// Each is a def in one of the lists that sharedDefs and runDefs join. It is made with lib where a library gives the
// peers' result, with strict or text where it needs only known values, and else with direct. call.go runs them all.
package funcs

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/sys"
)

// Options holds what some functions need to know about the run.
type Options struct {
	// Env has the folder at which relative file names start, and the home folder.
	Env sys.Env
	// PureOnly makes timestamp, uuid and bcrypt unknown, as validate and plan need.
	PureOnly bool
	// PlanTimestamp is the result of plantimestamp, which is unknown if it is zero.
	PlanTimestamp time.Time
	// Drafts may be nil.
	Drafts *Drafts
	// Console adds the function type.
	Console bool
	// Varied, if set, is called whenever a template is rendered that may give another result for the same variables.
	Varied func()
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
		tryDefs(), markDefs(), encodingDefs(), cryptoDefs(), networkDefs())
}

func runDefs(o Options) []def {
	return slices.Concat(changingDefs(o), fileDefs(o.Env))
}

// Table returns every function by name, with and without the core:: prefix, in
// a map that the caller owns. The functions are made to be called by HCL: some
// parameters decode their own expressions.
func Table(o Options) map[string]function.Function {
	defs := runDefs(o)
	if o.Drafts != nil {
		defs = append(defs, o.Drafts.defs()...)
	}
	if o.Console {
		defs = append(defs, typeDef())
	}
	own := publish(defs)
	table := maps.Clone(shared())
	maps.Copy(table, own)
	maps.Copy(table, publish(newTemplates(o, own).defs(nil)))
	return table
}

func removed(name, replacement string) function.Function {
	return direct(name, "No longer exists.", cty.DynamicPseudoType, func([]cty.Value) (cty.Value, error) {
		return cty.NilVal, fmt.Errorf("%s() is no longer part of the language; write %s", name, replacement)
	}).variadic(anyValue("vals")).function()
}
