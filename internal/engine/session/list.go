package session

import (
	"math/big"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// defaultLimit is how many objects a list gives unless it says otherwise.
const defaultLimit = 100

// listValueSchema describes what a reference to a list gives, where the provider's own schema is that of its config block.
func listValueSchema(schemas provider.Schemas, typeName string) *schema.Resource {
	list := schemas.Resource(addr.List, typeName)
	if list == nil {
		return nil
	}
	return &schema.Resource{Block: &schema.Block{Attributes: map[string]*schema.Attribute{
		"config": {Type: list.Block.ImpliedType(), Computed: true},
		"data":   {Type: cty.DynamicPseudoType, Computed: true},
	}}}
}

// Search evaluates the settings of a list block, to go with its arguments. They may be unknown.
func Search(in *eval.Instance, arguments resource.Config) (resource.Search, bool) {
	objects, objectsOK := listSetting(in.Scope, "include_resource", "true or false", in.Config.IncludeResource, cty.False)
	limit, limitOK := listSetting(in.Scope, "limit", "a whole number, 0 or more", in.Config.Limit, cty.NumberIntVal(defaultLimit))
	return resource.Search{Config: arguments, Objects: objects, Limit: limit}, objectsOK && limitOK
}

func listSetting(scope *eval.Scope, name, wanted string, expr hcl.Expression, fallback cty.Value) (cty.Value, bool) {
	if expr == nil {
		return fallback, true
	}
	v, ok := scope.Eval(expr)
	if !ok {
		return fallback, false
	}
	v, _ = v.UnmarkDeep()
	v, err := value.Convert(v, fallback.Type())
	if err != nil || v.IsNull() || v.IsKnown() && v.Type() == cty.Number && !isCount(v) {
		return fallback, scope.Report(diag.Error(expr.Range().Ptr(), "Invalid "+name+" argument", "%s must be %s.", name, wanted))
	}
	return v, true
}

func isCount(v cty.Value) bool {
	n, accuracy := v.AsBigFloat().Int64()
	return n >= 0 && accuracy == big.Exact && v.AsBigFloat().IsInt()
}
