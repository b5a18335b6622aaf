package manifests

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func hook(name, events string) string {
	return "---\n" + configMap(name) + "  annotations: {helm.sh/hook: '" + events + "'}\n"
}

func TestKeys(t *testing.T) {
	const both = "ConfigMap/default/a ConfigMap/default/b"
	const definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ws.x.io}, " +
		"spec: {group: x.io, scope: Cluster, names: {kind: W}}}\n"
	for name, c := range map[string]struct {
		stream string
		options
		want string
	}{
		"separators": {stream: "# top\n---\n---\n# Source: x\n" + configMap("b") + "--- # note\n{}\n...\n---   \n" + configMap("a") + "---",
			want: both},
		"joined on Windows": {stream: strings.ReplaceAll("\ufeff"+configMap("a")+"---\n\ufeff"+configMap("b"), "\n", "\r\n"), want: both},
		"dashes in text":    {stream: configMap("a") + "data:\n  x: |\n    ---\n    kind: y\n---\n" + configMap("b"), want: both},
		"the same twice":    {stream: configMap("a") + "---\n" + configMap("b") + "---\n" + configMap("a"), want: both},
		"lists": {stream: `{"kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "a"}},
			{"metadata": {"name": "b"}, "data": {"x": "\/"}}]}, {"kind": "List", "items": null}]}`, want: both},
		"a kind that ends in List": {stream: "{apiVersion: x.io/v2, kind: AllowList, metadata: {name: a}, items: [1]}",
			want: "AllowList.x.io/default/a"},
		"hooks": {stream: hook("a", "pre-install,pre-delete") + hook("b", "test, Post-Upgrade") + hook("c", "test") +
			hook("d", "post-delete"),
			options: options{skipHooks: []string{"post-delete"}}, want: both},
		"namespaces": {stream: configMap("a") + "---\n" + configMap("b") + "  namespace: own\n" +
			"---\n{apiVersion: x.io/v1, kind: W, metadata: {name: w}}\n---\n" + definition, options: options{namespace: "shop"},
			want: "ConfigMap/own/b ConfigMap/shop/a CustomResourceDefinition.apiextensions.k8s.io/ws.x.io W.x.io/w"},
	} {
		v, err := split(c.stream, c.options)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if got := strings.Join(slices.Sorted(maps.Keys(v.AsValueMap())), " "); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
		for key, manifest := range v.AsValueMap() {
			if strings.Contains(key, "/shop/") != (text(manifest, "metadata", "namespace") == "shop") {
				t.Errorf("%s: %s has the manifest %#v", name, key, manifest)
			}
		}
	}
}

func TestValues(t *testing.T) {
	for written, want := range map[string]string{
		`[yes, No, on, OFF, y, "yes", !!str on, yEs, ~]`:    `[true,false,true,false,true,"yes","on","yEs",null]`,
		`[0644, 0o644, 0x1F, 1_000, 1e3, 0.5, 1:30, 1.2.3]`: `[420,420,31,1000,1000,0.5,"1:30","1.2.3"]`,
		`[9007199254740993, 18446744073709551615]`:          `[9007199254740993,18446744073709551615]`,
		`[2024-01-02, =, !!binary aGk=, "${a}"]`:            `["2024-01-02","=","hi","${a}"]`,
		`{80: a, on: b, c: d, c: d}`:                        `{"80":"a","c":"d","true":"b"}`,
		`[&a {p: 1, q: 2}, *a, {<<: [*a, {p: 4}], q: 3}]`:   `[{"p":1,"q":2},{"p":1,"q":2},{"p":1,"q":3}]`,
	} {
		v, err := split(configMap("a")+"x: "+written, options{})
		if err != nil {
			t.Errorf("%s: %v", written, err)
		} else if got := string(value.AppendSimpleJSON(nil, member(v, "ConfigMap/default/a", "x"))); got != want {
			t.Errorf("%s: got %s", written, got)
		}
	}
}

func TestFaults(t *testing.T) {
	first := configMap("a") + "---\n"
	bomb := "x0: &x0 [hush, hush]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x%d: &x%[1]d [*x%d, *x%[2]d]\n", i+1, i)
	}
	for _, c := range [][2]string{
		{"", "holds no object"},
		{"---\n# nothing\n---\n" + hook("t", "test"), "holds no object"},
		{first + "kind: Secret\nmetadata: {name: hush}", "line 6: this object has no apiVersion"},
		{first + configMap("b") + " data: hush\n", "line 10: "},
		{first + configMap("b") + "data: *hush\n", "line 10: an alias names no anchor"},
		{first + "hush\n", "line 6: this is not a Kubernetes object"},
		{first + configMap("12"), "line 6: the metadata.name of this object must be a string"},
		{first + "{apiVersion: v1, kind: Pod, metadata: {generateName: hush}}", "line 6: this object has only a generateName"},
		{first + configMap("a") + "  namespace: default\n", "line 6: this is the same object as on line 1"},
		{configMap("a") + configMap("hush"), "line 7: this key is already set"},
		{first + "kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: p}}\n- hush\n", "line 9: this is not"},
		{first + configMap("{{ hush }}"), "line 9: a key must be plain text"},
		{first + "x: .inf", "line 6: JSON has no such value"},
		{first + "x: !hush a", "line 6: JSON has no such value"},
		{first + "x: \x1b[0m", "line 6: there is a control character"},
		{first + "x: &x [*x]", "line 6: this alias stands inside"},
		{first + "x: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "line 6: the document is nested deeper"},
		{first + bomb, "aliases stand for more"},
		{configMap("a") + hook("b", "pre-delete"), `line 6: this is a pre-delete hook`},
		{configMap("a") + hook("b", "hush"), "line 6: the annotation helm.sh/hook"},
		{strings.Repeat(" ", 33<<20), "larger than the limit"},
	} {
		_, err := split(c[0], options{})
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "hush") {
			t.Errorf("want %q, got %v", c[1], err)
		}
	}
}

func TestArguments(t *testing.T) {
	stream := cty.StringVal(configMap("a"))
	v, err := Function().Call([]cty.Value{stream.Mark(value.Sensitive)})
	if err != nil || !v.HasMark(value.Sensitive) {
		t.Errorf("a sensitive stream gives %#v, %v", v, err)
	}
	v, err = Function().Call([]cty.Value{stream, cty.ObjectVal(map[string]cty.Value{"namespace": cty.UnknownVal(cty.String)})})
	if err != nil || v.IsKnown() {
		t.Errorf("an unknown namespace gives %#v, %v", v, err)
	}
	for _, wrong := range []cty.Value{
		cty.StringVal("shop"),
		cty.ObjectVal(map[string]cty.Value{"namespaces": cty.StringVal("shop")}),
		cty.ObjectVal(map[string]cty.Value{"skip_hooks": cty.TupleVal([]cty.Value{cty.StringVal("predelete")})}),
	} {
		if _, err := Function().Call([]cty.Value{stream, wrong}); err == nil {
			t.Errorf("%#v is taken", wrong)
		}
	}
}
