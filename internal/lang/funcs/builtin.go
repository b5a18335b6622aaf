package funcs

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/literal"
)

// Builtin returns the functions of the built-in terraform provider, by their bare names.
func Builtin() map[string]function.Function {
	table := map[string]function.Function{}
	for _, d := range []def{
		strict("encode_tfvars", "Writes an object as the text of a .tfvars file.", cty.String, encodeTfvars, dyn("value")),
		strict("decode_tfvars", "Reads the text of a .tfvars file as an object.", cty.DynamicPseudoType, decodeTfvars, str("src")),
		strict("encode_expr", "Writes a value as an expression.", cty.String, encodeExpr, anyValue("value")),
	} {
		table[d.name] = d.function()
	}
	return table
}

func encodeExpr(args []cty.Value) (cty.Value, error) {
	if !value.Known(args[0]) {
		return unknown(cty.String), nil
	}
	return cty.StringVal(string(literal.Tokens(args[0]).Bytes())), nil
}

func encodeTfvars(args []cty.Value) (cty.Value, error) {
	if ty := args[0].Type(); !value.Keyed(ty) {
		return badArg(0, "a map or object is required, not %s", ty.FriendlyName())
	}
	if !value.Known(args[0]) {
		return unknown(cty.String), nil
	}
	var src []byte
	for key, v := range args[0].Elements() {
		if !hclsyntax.ValidIdentifier(key.AsString()) {
			return badArg(0, "%q cannot be the name of a variable", key.AsString())
		}
		src = fmt.Appendf(src, "%s = %s\n", key.AsString(), literal.Tokens(v).Bytes())
	}
	return cty.StringVal(string(hclwrite.Format(src))), nil
}

func decodeTfvars(args []cty.Value) (cty.Value, error) {
	file, diags := config.NewParser(sys.Env{}).Source("tfvars", []byte(args[0].AsString()))
	if diags.HasErrors() {
		return cty.NilVal, argError(0, brief(diags))
	}
	attrs, diags := file.Body.JustAttributes()
	values := make(map[string]cty.Value, len(attrs))
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		v, more := bound.Constant(attrs[name].Expr)
		values[name] = v
		diags = append(diags, more...)
	}
	return cty.ObjectVal(values), argError(0, brief(diags))
}
