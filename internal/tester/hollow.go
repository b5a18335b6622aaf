package tester

import (
	"fmt"
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/testfile"
)

// hollow leaves a module only its variables, and outputs that the overrides give. The first ofRun of them are the run's.
func (d *doubles) hollow(t *config.Tree, list []*testfile.Override, ofRun int) hcl.Diagnostics {
	var diags hcl.Diagnostics
	// The empty string stands for every instance that has no entry.
	byKey, at := map[string]cty.Value{}, list[0].Range
	for i, o := range list {
		module := o.Target.Module
		if module.Parent() != module.Parent().Module().Unkeyed() {
			return diag.Error(&o.Range, "Override within one module instance is not supported", "Leave out the keys of the outer modules, to override the call in all of them.")
		}
		v, more := d.scope.object(o.Values)
		key := keyText(module.Last().Key)
		if _, stronger := byKey[key]; !stronger {
			byKey[key] = v
		}
		diags = append(diags, more...)
		for name := range v.AsValueMap() {
			if t.Outputs[name] == nil {
				diags = append(diags, diag.Warning(&o.Range, "Mock value is not used", "%s has no output %q.", t.Path, name)...)
			}
		}
		if _, all := byKey[""]; all && i == ofRun-1 {
			break
		}
	}
	real := t.Module
	t.Module, t.Children = config.NewModule(real.Dir), nil
	t.Requirements = real.Requirements
	for name, v := range real.Variables {
		unchecked := *v
		unchecked.Validations, t.Variables[name] = nil, &unchecked
	}
	_, all := byKey[""]
	keyed := len(byKey) > 1 || !all
	if keyed {
		diags = append(diags, passKey(t, byKey, at)...)
	}
	for name, o := range real.Outputs {
		choices := map[string]cty.Value{"": cty.NullVal(cty.DynamicPseudoType)}
		for key, v := range byKey {
			if choices[key] = cty.NullVal(cty.DynamicPseudoType); v.Type().IsMapType() || v.Type().HasAttribute(name) {
				if given, faults := hcl.Index(v, cty.StringVal(name), nil); !faults.HasErrors() {
					choices[key] = given
				}
			}
		}
		fixed := *o
		if fixed.Expr, fixed.DependsOn, fixed.Preconditions = literal(choices[""], at), nil, nil; keyed {
			fixed.Expr = call("lookup", at, literal(cty.ObjectVal(choices), at), reference(at, "var", keyVariable), literal(choices[""], at))
		}
		t.Outputs[name] = &fixed
	}
	return diags
}

// keyVariable tells a hollow module which instance it is. No configuration can spell the name.
const keyVariable = "(instance)"

func keyText(k addr.Key) string {
	switch k.Kind {
	case addr.IntKind:
		return fmt.Sprint("key ", k.Int)
	case addr.StringKind:
		return "key " + k.Str
	}
	return ""
}

// passKey gives a hollow module its keyVariable, which refuses an instance that is not overridden.
func passKey(t *config.Tree, byKey map[string]cty.Value, at hcl.Range) hcl.Diagnostics {
	key := reference(at, "each", "key")
	if t.Call.Count != nil {
		key = reference(at, "count", "index")
	} else if t.Call.ForEach == nil {
		return diag.Error(&at, "Invalid override target", "%s has neither count nor for_each. Leave the key out.", t.Path)
	}
	v := &config.Variable{Name: keyVariable, Type: cty.String, Range: at}
	if _, all := byKey[""]; !all {
		var names []cty.Value
		for name := range byKey {
			names = append(names, cty.StringVal(name))
		}
		v.Validations = []*config.Rule{{
			Condition: call("contains", at, literal(cty.ListVal(names), at), reference(at, "var", keyVariable)), Range: at,
			Message: literal(cty.StringVal("Overriding only some instances of a module is not supported. Override this one too, or the whole call."), at),
		}}
	}
	changed := *t.Call
	changed.Args = hcl.Attributes{keyVariable: {Name: keyVariable, Expr: call("format", at, literal(cty.StringVal("key %v"), at), key), Range: at, NameRange: at}}
	maps.Copy(changed.Args, t.Call.Args)
	t.Parent.Calls = maps.Clone(t.Parent.Calls)
	t.Variables[keyVariable], t.Call, t.Parent.Calls[changed.Name] = v, &changed, &changed
	return nil
}

func reference(at hcl.Range, root, name string) hclsyntax.Expression {
	return &hclsyntax.ScopeTraversalExpr{Traversal: hcl.Traversal{hcl.TraverseRoot{Name: root, SrcRange: at}, hcl.TraverseAttr{Name: name, SrcRange: at}}, SrcRange: at}
}

func call(name string, at hcl.Range, args ...hclsyntax.Expression) hclsyntax.Expression {
	return &hclsyntax.FunctionCallExpr{Name: name, Args: args, NameRange: at, OpenParenRange: at, CloseParenRange: at}
}
