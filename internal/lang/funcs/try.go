package funcs

import (
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
)

func tryDefs() []def {
	return []def{
		lib("can", "Tells whether an expression evaluates without error.", tryfunc.CanFunc).with(can),
		direct("try", "Gives the value of the first expression that evaluates without error.", cty.DynamicPseudoType, try).
			variadic(param("expressions", customdecode.ExpressionClosureType)),
	}
}

// try evaluates each expression once. HCL's own does so twice, which doubles
// the work at each level of nesting. Like can, it does not catch a limit of loam's: the peers would have given a value.
func try(args []cty.Value) (cty.Value, error) {
	if len(args) == 0 {
		return cty.NilVal, errors.New("it needs at least one expression")
	}
	var failures hcl.Diagnostics
	for _, arg := range args {
		v, diags := customdecode.ExpressionClosureFromVal(arg).Value()
		switch past := bound.Passed(diags); {
		case past != nil:
			return cty.NilVal, past
		case diags.HasErrors():
			failures = append(failures, diags...)
		case !value.Known(v):
			// Once it is known, the expression may yet fail, and another give the result.
			return cty.DynamicVal, nil
		default:
			return v, nil
		}
	}
	var b strings.Builder
	for _, d := range failures {
		b.WriteString("\n- " + d.Error())
	}
	return cty.NilVal, errors.New("every expression failed:" + strings.TrimSuffix(b.String(), "."))
}

func can(args []cty.Value, _ impl) (cty.Value, error) {
	v, diags := customdecode.ExpressionClosureFromVal(args[0]).Value()
	switch past := bound.Passed(diags); {
	case past != nil:
		return cty.NilVal, past
	case diags.HasErrors():
		return cty.False, nil
	case !value.Known(v):
		return cty.UnknownVal(cty.Bool), nil
	}
	return cty.True, nil
}

// Lazy reports whether a function evaluates its arguments itself.
func Lazy(name string) bool {
	name = strings.TrimPrefix(name, corePrefix)
	return name == "try" || name == "can"
}
