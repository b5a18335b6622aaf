package funcs

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/bound"
	"github.com/loam-iac/loam/internal/value"
)

type constraint struct {
	ty       cty.Type
	defaults *typeexpr.Defaults
}

func conversionDefs() []def {
	anyType := cty.DynamicPseudoType
	constraintType := decodedType("type", func(expr hcl.Expression, _ *hcl.EvalContext) (constraint, hcl.Diagnostics) {
		ty, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
		return constraint{ty, defaults}, diags
	})
	return []def{
		to("tobool", cty.Bool), to("tonumber", cty.Number), to("tostring", cty.String),
		to("tolist", cty.List(anyType)), to("tomap", cty.Map(anyType)), to("toset", cty.Set(anyType)),
		direct("convert", "Converts a value to a type constraint.", anyType, convertTo, anyValue("value"), param("type", constraintType)),
		lib("can", "Tells whether an expression evaluates without error.", tryfunc.CanFunc).with(can),
		direct("try", "Gives the value of the first expression that evaluates without error.", anyType, try).
			variadic(param("expressions", customdecode.ExpressionClosureType)),
		direct("sensitive", "Marks a value so that it is never shown.", anyType, func(args []cty.Value) (cty.Value, error) {
			return args[0].Mark(value.Sensitive), nil
		}, anyValue("value")),
		direct("nonsensitive", "Lets a sensitive value be shown.", anyType, func(args []cty.Value) (cty.Value, error) {
			v, marks := args[0].Unmark()
			delete(marks, value.Sensitive)
			return v.WithMarks(marks), nil
		}, anyValue("value")),
		direct("issensitive", "Tells whether a value as a whole is sensitive.", cty.Bool, isSensitive, anyValue("value")),
		direct("ephemeralasnull", "Replaces the ephemeral parts of a value with null.", anyType, ephemeralAsNull, anyValue("value")),
	}
}

func to(name string, ty cty.Type) def {
	return direct(name, "Converts a value to "+ty.FriendlyNameForConstraint()+".", ty, func(args []cty.Value) (cty.Value, error) {
		v, err := value.Convert(args[0], ty)
		if err != nil {
			return cty.NilVal, conversionError(0, args[0], ty, err)
		}
		if !v.IsKnown() {
			return cty.UnknownVal(ty).WithSameMarks(v), nil
		}
		return v, nil
	}, anyValue("v"))
}

func convertTo(args []cty.Value) (cty.Value, error) {
	v, c := args[0], args[1].EncapsulatedValue().(*constraint)
	if c.defaults != nil {
		v = c.defaults.Apply(v)
	}
	v, err := value.Convert(v, c.ty)
	if err != nil {
		return cty.NilVal, conversionError(0, args[0], c.ty, err)
	}
	return v, nil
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

func isSensitive(args []cty.Value) (cty.Value, error) {
	marked := args[0].HasMark(value.Sensitive)
	if !marked && !args[0].IsKnown() {
		return cty.UnknownVal(cty.Bool), nil
	}
	return cty.BoolVal(marked), nil
}

func ephemeralAsNull(args []cty.Value) (cty.Value, error) {
	return cty.Transform(args[0], func(_ cty.Path, v cty.Value) (cty.Value, error) {
		if !v.HasMark(value.Ephemeral) {
			return v, nil
		}
		marks := v.Marks()
		delete(marks, value.Ephemeral)
		if !v.IsKnown() {
			return cty.UnknownVal(v.Type()).WithMarks(marks), nil
		}
		return cty.NullVal(v.Type()).WithMarks(marks), nil
	})
}

// TypeName marks the string that the console's type function returns, which is to be shown without quotes.
const TypeName value.Mark = "type name"

func typeDef() def {
	return direct("type", "Names the type of a value.", cty.String, func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(typeText(args[0].Type(), "")).Mark(TypeName), nil
	}, anyValue("value"))
}

func typeText(ty cty.Type, indent string) string {
	var members strings.Builder
	member := func(label string, ty cty.Type) {
		members.WriteString("\n    " + indent + label + typeText(ty, indent+"    ") + ",")
	}
	switch {
	case ty.IsListType():
		return "list(" + typeText(ty.ElementType(), indent) + ")"
	case ty.IsSetType():
		return "set(" + typeText(ty.ElementType(), indent) + ")"
	case ty.IsMapType():
		return "map(" + typeText(ty.ElementType(), indent) + ")"
	case ty.Equals(cty.EmptyTuple):
		return "tuple([])"
	case ty.Equals(cty.EmptyObject):
		return "object({})"
	case ty.IsTupleType():
		for _, ety := range ty.TupleElementTypes() {
			member("", ety)
		}
		return "tuple([" + members.String() + "\n" + indent + "])"
	case ty.IsObjectType():
		for _, name := range slices.Sorted(maps.Keys(ty.AttributeTypes())) {
			member(name+": ", ty.AttributeType(name))
		}
		return "object({" + members.String() + "\n" + indent + "})"
	}
	return ty.FriendlyName()
}
