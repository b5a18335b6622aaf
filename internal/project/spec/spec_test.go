package spec

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

const (
	namespace = `{id: "v1:Namespace:n", type: Kubernetes, attributes: {apiVersion: v1, kind: Namespace, metadata: {name: n}}}`
	login     = `{id: "v1:Secret:n:s", type: Kubernetes, attributes: {apiVersion: v1, kind: Secret, metadata: {name: s, ` +
		`namespace: n}, stringData: {a: "ref://db"}}}`
	fakeStore = "secretStore: {provider: {fake: {data: [{key: db, value: v}]}}}\n"
	random    = `type: Terraform, extensions: {provider: hashicorp/random/3.9.0, resourceType: random_id}`
)

func configMap(id, more string) string {
	return `{id: "` + id + `", type: Kubernetes, attributes: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, ` +
		`namespace: n}` + more + `}}`
}

func compile(text string) (*Program, hcl.Diagnostics) {
	d, diags := Parse("spec.yaml", []byte(text))
	if d == nil {
		return nil, diags
	}
	p, more := d.Compile(&config.Tree{Module: config.NewModule(".")}, state.New())
	diags = append(diags, more...)
	if !diags.HasErrors() {
		_, more = program.Compile(p.Tree)
		diags = append(diags, more...)
	}
	return p, diags
}

func mustCompile(t testing.TB, text string) *Program {
	t.Helper()
	p, diags := compile(text)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return p
}

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

var forms = map[string]string{
	"old":     "resources:\n- " + namespace + "\n- {id: r, " + random + "}\n",
	"new":     "secretStore: null\ncontext: {other: [1]}\nresources:\n- " + namespace + "\n- {id: r, " + random + "}\n",
	"list":    "- " + namespace + "\n- {id: r, " + random + "}\n",
	"stream":  "---\n# first\n" + namespace + "\n---\n---\n{id: r, dependsOn: null, " + random + "}\n...\n",
	"windows": "\ufeffresources:\r\n- " + namespace + "\r\n- {id: r, " + random + "}\r\n",
	"UTF-16":  inUTF16("- " + namespace + "\r\n- {id: r, " + random + "}\r\n"),
	"JSON": `{"resources":[` + "\n\t" +
		`{"id":"v1:Namespace:n","type":"Kubernetes","attributes":{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"n"}}},
	{"id":"r","type":"Terraform","extensions":{"provider":"hashicorp\/random\/3.9.0","resourceType":"random_id",` +
		`"note":"\ud83d\ude00 \\ud83d"}}]}`,
}

func TestForms(t *testing.T) {
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, res := range mustCompile(t, text).document.resources {
				got = append(got, res.addr.String())
			}
			if want := []string{`kube_object.spec["v1:Namespace:n"]`, `random_id.spec["r"]`}; !slices.Equal(got, want) {
				t.Errorf("got %q", got)
			}
		})
	}
	for _, empty := range []string{"[]", "resources: []", "context: {}\nresources: []"} {
		if n := len(mustCompile(t, empty).Tree.Resources); n != 0 {
			t.Errorf("%q has %d blocks", empty, n)
		}
	}
}

func aliasBomb() string {
	text := "context:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

var faults = []struct {
	text string
	line int
	want string
}{
	{"", 1, "holds no document"},
	{"\ufeff# nothing\n---\n", 1, "Spec is empty"},
	{"{}", 1, "no list of resources"},
	{"context: {}\nresources:\n", 2, "Spec has no resources"},
	{"- " + configMap("v1:ConfigMap:n:c", ",\n data: {a: \"e\\u0301\"}"), 2, "Text would be changed"},
	{"- " + configMap("v1:ConfigMap:n:c", ",\n data: {\"e\\u0301\": a}"), 2, "normal form C"},
	{"- {id: r, " + random + ",\n attributes: {prefix: \"e\\u0301\"}}", 2, "other bytes"},
	{"- {id: r, " + random + ",\n attributes: {prefix: 'ref://db'}}", 2, "and not the secret"},
	{fakeStore + "resources:\n- " + configMap("v1:ConfigMap:n:c", ", data: {a: 'ref://db'}"), 3, "read only in a Secret"},
	{
		fakeStore + "resources:\n- " + login + "\n- {id: r, " + random + ", attributes: {prefix: " +
			"'$kusion_path.v1:Secret:n:s.stringData.a'}}",
		4,
		"leads to a ref://",
	},
	{"- " + login, 1, "needs a store"},
	{"resources: []\ncontext: {AWS_REGION: 'ref://region'}", 2, "not read from the secret store"},
	{
		"- {id: r, type: Terraform, extensions: {provider: a/b/1.0.0, resourceType: b_c,\n lifecycle: {prevent_destroy: 'true'}}}",
		2,
		"true or false",
	},
	{"- {id: r, type: Terraform, extensions: {provider: a/b/1.0.0, resourceType: b_c,\n lifecycle: {protect: true}}}", 2, `no "protect"`},
	{"- {id: r, type: Terraform, extensions: {provider: a/b/1.0.0, resourceType: b_c,\n prevent_destroy: true}}", 2, "Invalid lifecycle"},
	{"- {id: r, type: Terraform, extensions: {provider: a/b/1.0.0, resourceType: b_c,\n lifecyle: {}}}", 2, "protects nothing"},
	{"- {id: r, type: Terraform, extensions: {provider: a/b/1.0.0, resourceType: b_c,\n LifeCycle: {}}}", 2, "protects nothing"},
	{"- {id: r, type: Terraform, extensions: {provider: a/b/1.0.0, resourceType: b_c,\n keep: {destroy: false}}}", 2, "protects nothing"},
	{"resources: []\nresource: []", 2, `no "resource"`},
	{"resources: []\nresources: []", 2, "Duplicate key"},
	{"\nresources: {a: b}", 2, "must be a list"},
	{"\nhello", 2, "Not a Spec"},
	{"apiVersion: v1\nkind: Pod", 1, "bare Kubernetes manifest"},
	{"resources: []\n---\nresources: []", 1, "a file of its own"},
	{"a: 1\nb: 2\n c: 3", 3, "Invalid YAML"},
	{"resources:\n\t- a", 2, "Invalid YAML"},
	{"resources:\n  - id: a\n    attributes:\n      a: 1\n      b: 2\n     c: 3\n    type: x\n", 6, "expected key"},
	{"resources:\n  - id: a\n    attributes: {a: [1, 2}\n    type: x\n", 3, "expected ','"},
	{"resources:\n  - id: a\n    type: \"x\n  - id: b\n", 3, "end of stream"},
	{"{\n\"context\": null,\n\"secretStore\": {}\n\"resources\": []\n}", 4, "expected ','"},
	{"a: 1\nb: *c", 2, "names no anchor"},
	{"context:\n  a: &a [*a]", 2, "inside the value"},
	{"a: 1\nb: \xff", 2, "not UTF-8"},
	{"context:\n  a: .inf", 2, "JSON has no such value"},
	{"context:\n  a: !Ref b", 2, "tags"},
	{"context:\n  a: {{ b }}", 2, "template"},
	{aliasBomb(), 8, "Aliases expand too far"},
	{"\ncontext: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), 2, "nested too deeply"},
	{"- " + namespace + "\n- 3", 2, "A resource is a mapping"},
	{"- " + namespace + "\n- " + namespace, 2, "Duplicate id"},
	{"\n- {" + random + "}", 2, "needs an id"},
	{"- id: a\n  type: Helm", 2, `"Helm"`},
	{"- id: a\n  type: Terraform\n  dependson: []\n  extensions: {provider: a/b/1.0.0, resourceType: b_c}", 3, `Did you mean "dependsOn"`},
	{"\n- {id: a, type: Terraform, extensions: {resourceType: b_c}}", 2, "extension provider"},
	{"\n- {id: a, type: Terraform, extensions: {provider: a/b/1.0.0}}", 2, "extension resourceType"},
	{"\n- {id: a, type: Terraform, extensions: {provider: a/b, resourceType: b_c}}", 2, "exact version"},
	{"\n- {id: a, type: Terraform, extensions: {provider: a/b/~> 1.0, resourceType: b_c}}", 2, "exact version"},
	{"- {id: a, " + random + "}\n- {id: b, " + strings.Replace(random, "3.9", "3.8", 1) + "}", 2, "Two versions"},
	{"- {id: a, " + random + ",\n  attributes: {count: 2}}", 2, "cannot use count"},
	{"- {id: a, " + random + ",\n  attributes: {prefix: '${var.x}'}}", 2, "undeclared variable"},
	{"- {id: a, " + random + ",\n  attributes: {prefix: 'ref+vault://a#/b'}}", 2, "ref+vault://"},
	{"- {id: a, " + random + ",\n  dependsOn: [b]}", 2, "Unknown dependency"},
	{"- {id: a, " + random + ",\n  dependsOn: [a]}", 2, "Cycle"},
	{"- {id: a, " + random + ",\n  dependsOn: [b]}\n- {id: b, " + random + ", attributes: {prefix: $kusion_path.a.hex}}", 2, "b (line 3)"},
	{"- {id: a, " + random + ",\n  attributes: {prefix: $kusion_path.b.hex}}", 2, "id of any resource"},
	{
		"- " + namespace + "\n- " + configMap("v1:ConfigMap:n:c", ", data: {a: '$kusion_path.v1:Namespace:n.metadata.uuid'}"),
		2,
		`no value at "metadata.uuid"`,
	},
	{"\n- {id: a, type: Kubernetes, attributes: {apiVersion: v1, kind: Pod}}", 2, "no metadata.name"},
	{"context:\nresources:\n- " + configMap("v1:Secret:n:c", ""), 3, "kind is ConfigMap"},
	{"context:\nresources:\n- " + configMap("v1:ConfigMap:m:c", ""), 3, "namespace is n"},
	{"- " + configMap("v1:ConfigMap:n:c", "") + "\n- " + configMap("v1:ConfigMap:n:d", ""), 2, "same Kubernetes object"},
	{
		"- " + configMap(
			"v1:ConfigMap:n:c",
			"}, extensions: {kubeConfig: a",
		) + "\n- " + strings.Replace(
			namespace,
			"type:",
			"extensions: {kubeConfig: b}, type:",
			1,
		),
		2,
		"Two clusters",
	},
	{"secretStore:\n  provider: {azure: {vaultUrl: x}}", 2, `"azure"`},
	{"secretStore:\n  provider: {aws: {}, fake: {}}", 2, "both aws and fake"},
	{"secretStore:\n  provider: {vault: {path: x}}", 2, "needs a server"},
	{"context:\n  AWS_ACCESS_KEY_ID: ref://a/b", 2, "No secret store"},
}

func TestFaults(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.want, func(t *testing.T) {
			_, diags := compile(fault.text)
			if !diags.HasErrors() {
				t.Fatalf("accepted: %v", diags)
			}
			if first := diags.Errs()[0].(*hcl.Diagnostic); first.Subject.Start.Line != fault.line ||
				!strings.Contains(first.Error(), fault.want) {
				t.Errorf("got %v, want line %d", first, fault.line)
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	for want, text := range map[string]string{
		"healthPolicy":   configMap("v1:ConfigMap:n:c", `}, extensions: {healthPolicy: {health.kcl: "assert True"}`),
		"does not match": configMap("anything", ""),
	} {
		if _, diags := compile(text); len(diags) != 1 || diags.HasErrors() || !strings.Contains(diags[0].Summary, want) {
			t.Errorf("%s: got %v", want, diags)
		}
	}
}

func TestScalars(t *testing.T) {
	p := mustCompile(t, configMap("v1:ConfigMap:n:c",
		`, data: {80: 0644, big: 123456789012345678901234567890, day: 2026-01-02, "on": yes, x: 0.1, y: 1e3, z: ~}`))
	got := string(value.AppendSimpleJSON(nil, p.document.resources[0].attributes.get("data").literal()))
	if want := `{"80":420,"big":123456789012345678901234567890,"day":"2026-01-02","on":"yes","x":0.1,"y":1000,"z":null}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestLookUp(t *testing.T) {
	object := cty.ObjectVal(map[string]cty.Value{
		"a":     cty.MapVal(map[string]cty.Value{"b": cty.StringVal("short"), "b.c": cty.StringVal("dotted")}).Mark(value.Sensitive),
		"later": cty.UnknownVal(cty.Map(cty.String)), "list": cty.TupleVal([]cty.Value{cty.True}), "none": cty.NullVal(cty.String),
	})
	for path, want := range map[string]cty.Value{
		"": object, "a.b": cty.StringVal("short").Mark(value.Sensitive),
		"a.b.c": cty.StringVal("dotted").Mark(value.Sensitive), "later.x": cty.DynamicVal, "list.0": cty.True, "list[0]": cty.True,
	} {
		if got, err := lookUp(object, "id", path); err != nil || !got.RawEquals(want) {
			t.Errorf("%q: got %#v, %v", path, got, err)
		}
	}
	for _, path := range []string{"a.x", "list.1", "list.-1", "list[x]", "none", "other"} {
		if got, err := lookUp(object, "id", path); err == nil {
			t.Errorf("%q: got %#v", path, got)
		}
	}
}

func TestOriginHoldsNoSecret(t *testing.T) {
	p := mustCompile(t, `
secretStore: {provider: {vault: {server: "https://vault.test"}}}
context: {AWS_ACCESS_KEY_ID: "ref://aws/id", AWS_SECRET_ACCESS_KEY: hush, AWS_REGION: north, KUBECONFIG_CONTENT: hush}
resources:
- `+namespace+`
- id: a
  type: Terraform
  extensions:
    provider: example.com/a/b/1.0.0
    resourceType: b_c
    providerMeta: {secret_key: hush, marked: hush, login: [{password: hush}], dsn: "pg://u:hush@h", endpoints: {secretsmanager: here}}`)
	p.Record(
		map[addr.Provider]*schema.Block{
			{Host: "example.com", Namespace: "a", Type: "b"}: {Attributes: map[string]*schema.Attribute{"marked": {Sensitive: true}}},
		},
	)
	var all string
	for _, res := range p.document.resources {
		all += string(p.Tree.Resources[res.addr.Resource].Members[res.id].Origin)
	}
	for text, wanted := range map[string]bool{"hush": false, "ref://aws/id": true, "vault.test": true,
		"north": true, `{"secretsmanager":"here"}`: true} {
		if strings.Contains(all, text) != wanted {
			t.Errorf("%q in %s: want %t", text, all, wanted)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	for _, fault := range faults {
		f.Add(fault.text)
	}
	f.Add("")
	f.Add("serial: 1\nresources: [" + namespace + "]")
	f.Fuzz(func(t *testing.T, text string) {
		_, diags := compile(text)
		_, _, more := ParseRecord("spec.yaml", []byte(text))
		for _, d := range append(diags, more...) {
			if d.Subject == nil || d.Subject.Start.Line < 1 {
				t.Errorf("no line: %v", d)
			}
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		var text strings.Builder
		text.WriteString("- {id: r0, " + random + "}\n")
		for i := 1; i < size; i++ {
			fmt.Fprintf(&text, "- {id: r%d, %s, attributes: {prefix: $kusion_path.r%d.hex}}\n", i, random, i-1)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				mustCompile(b, text.String())
			}
		})
	}
}
