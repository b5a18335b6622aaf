package genconfig

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/provider/schema"
)

func TestWhatIsRefusedIsLeftOut(t *testing.T) {
	optional := func(ty cty.Type) *schema.Attribute { return &schema.Attribute{Type: ty, Optional: true} }
	either := &schema.Attribute{Type: cty.String, Optional: true, Computed: true}
	route := cty.Object(map[string]cty.Type{"cidr": cty.String, "cidr6": cty.String})
	block := &schema.Block{Attributes: map[string]*schema.Attribute{
		"id": either, "zone": either, "zone_id": either, "mask": optional(cty.Number), "public": optional(cty.Bool),
		"policy": optional(cty.String), "spaced": optional(cty.String), "password": optional(cty.String), "route": optional(cty.Set(route)),
	}}
	text := cty.StringVal
	object := cty.ObjectVal(map[string]cty.Value{
		"id": text("i"), "zone": text("north"), "zone_id": text("n1"), "mask": cty.Zero, "public": cty.False,
		"policy": text(`{"for":[1]}`), "spaced": text(`{"a": 1}`), "password": text("hidden").Mark(value.Sensitive),
		"route": cty.SetVal([]cty.Value{cty.ObjectVal(map[string]cty.Value{"cidr": text("10/8"), "cidr6": text("")})}),
	})
	validate := func(v cty.Value) (diags hcl.Diagnostics) {
		refuse := func(faulty bool, summary string) {
			if faulty {
				diags = append(diags, diag.Error(nil, summary, "")...)
			}
		}
		refuse(!v.GetAttr("zone").IsNull() && !v.GetAttr("zone_id").IsNull(), "conflict")
		refuse(v.GetAttr("mask").RawEquals(cty.Zero), "range")
		refuse(v.GetAttr("password").IsNull(), "needs a password")
		for _, r := range value.AppendEntries(nil, v.GetAttr("route")) {
			refuse(!r.Value.GetAttr("cidr6").IsNull(), "no range")
		}
		return diags
	}
	got, diags := write(Target{Resource: addr.Resource{Type: "a", Name: "b"}, Provider: "a.west"}, block, object, rules{validate: validate})
	want := `resource "a" "b" { provider = a.west password = var.a_b_password policy = jsonencode({ "for" = [1] }) public = false ` +
		`route = [{ cidr = "10/8" cidr6 = null }] spaced = "{\"a\": 1}" zone = "north" } ` +
		`variable "a_b_password" { type = string sensitive = true }`
	if strings.Join(strings.Fields(got), " ") != want {
		t.Errorf("wrote\n%s", got)
	}
	if len(diags) != 1 || diags[0].Summary != "Generated block needs a secret" {
		t.Errorf("the block as written has the faults %v", diags)
	}
}

// rules is a provider that plans a change for each attribute that is not as it wants.
type rules struct {
	suggested cty.Value
	validate  func(cty.Value) hcl.Diagnostics
	wants     map[string]cty.Value
}

func (r rules) Suggest() (cty.Value, hcl.Diagnostics) { return r.suggested, nil }

func (r rules) Validate(arguments cty.Value) hcl.Diagnostics {
	if r.validate == nil {
		return nil
	}
	return r.validate(arguments)
}

func (r rules) Changes(arguments cty.Value) (names []string, diags hcl.Diagnostics) {
	for name, want := range r.wants {
		if !arguments.GetAttr(name).RawEquals(want) {
			names = append(names, name)
		}
	}
	return names, r.Validate(arguments)
}

func TestArgumentsAreChosenByTheirPlan(t *testing.T) {
	text, null := cty.StringVal, cty.NullVal(cty.String)
	type values = map[string]cty.Value
	optional := &schema.Attribute{Type: cty.String, Optional: true}
	block := &schema.Block{Attributes: map[string]*schema.Attribute{
		"a": optional, "b": optional, "old": {Type: cty.String, Optional: true, Docs: schema.Docs{Deprecated: true}},
	}}
	object := cty.ObjectVal(values{"a": text("1"), "b": text("2"), "old": text("3")})
	suggested := cty.ObjectVal(values{"a": text("1"), "b": null, "old": null})
	for name, c := range map[string]struct {
		rules
		want  string
		warns bool
	}{
		"the suggestion stands":        {rules: rules{suggested: suggested}, want: `a = "1"`},
		"the suggestion drops a value": {rules: rules{suggested: suggested, wants: values{"b": text("2")}}, want: `a = "1" b = "2"`},
		"a deprecated value is needed": {rules: rules{wants: values{"old": text("3")}}, want: `a = "1" b = "2" old = "3"`},
		"a value must go":              {rules: rules{wants: values{"a": null}}, want: `b = "2"`},
		"nothing helps":                {rules: rules{wants: values{"a": text("9")}}, want: `a = "1" b = "2"`, warns: true},
	} {
		got, diags := write(Target{Resource: addr.Resource{Type: "t", Name: "n"}}, block, object, c.rules)
		if strings.Join(strings.Fields(got), " ") != `resource "t" "n" { `+c.want+" }" || (len(diags) > 0) != c.warns {
			t.Errorf("%s: wrote\n%s%v", name, got, diags)
		}
	}
}

func TestSecretsInBlocksStayOut(t *testing.T) {
	user := &schema.Block{Attributes: map[string]*schema.Attribute{
		"name": {Type: cty.String, Required: true}, "note": {Type: cty.String, Optional: true},
		"key": {Type: cty.String, Optional: true, Sensitive: true},
	}}
	block := &schema.Block{Blocks: map[string]*schema.NestedBlock{"user": {Block: user, Nesting: schema.NestSet}}}
	ann := map[string]cty.Value{"name": cty.StringVal("ann"), "note": cty.StringVal("a copied one"), "key": cty.StringVal("hidden")}
	object := cty.ObjectVal(map[string]cty.Value{"user": cty.SetVal([]cty.Value{cty.ObjectVal(ann)}).Mark(value.Sensitive)})
	to := Target{Resource: addr.Resource{Type: "t", Name: "n"}, Secrets: secret.NewSet([]secret.Text{{Text: "copied"}})}
	got, diags := write(to, block, object, rules{})
	want := `resource "t" "n" { user { key = var.t_n_user_0_key name = "ann" note = var.t_n_user_0_note } } variable`
	if !strings.HasPrefix(strings.Join(strings.Fields(got), " "), want) || diags.HasErrors() {
		t.Errorf("wrote\n%s%v", got, diags)
	}
}
