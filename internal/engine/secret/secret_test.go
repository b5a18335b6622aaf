package secret

import (
	"encoding/base64"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/schema"
)

func TestCopied(t *testing.T) {
	block := &schema.Block{Attributes: map[string]*schema.Attribute{
		"name":     {Type: cty.String, Required: true},
		"manifest": {Type: cty.String, Required: true},
		"token":    {Type: cty.String, Optional: true, Sensitive: true},
		"object":   {Type: cty.String, Optional: true, Computed: true},
	}}
	marked := []cty.Path{cty.GetAttrPath("manifest"), cty.GetAttrPath("token")}
	for _, tc := range []struct {
		about, name, object string
		want                int
	}{
		{"a copy", "web", "password=first", 1},
		{"no copy", "web", "other", 0},
		{"the provider knows of it", "web", "second", 0},
		{"the name says it openly", "first-web", "id:first-web", 0},
	} {
		object := cty.ObjectVal(map[string]cty.Value{
			"name":     cty.StringVal(tc.name),
			"manifest": cty.StringVal("first"),
			"token":    cty.StringVal("second"),
			"object":   cty.StringVal(tc.object),
		})
		if got := Copied(block, object, marked); len(got) != tc.want {
			t.Errorf("%s: got %#v", tc.about, got)
		}
	}
}

func TestMask(t *testing.T) {
	s := NewSet(
		[]Text{{Text: "abcd"}, {Text: "abcdef"}, {Text: "efgh"}, {Text: "say \"so\""}, {Text: "{\n  a line that is long enough\n}"}},
	)
	for text, want := range map[string]string{
		"abc, abcd and abcd":             "abc, (sensitive value) and (sensitive value)",
		"<abcdefgh>":                     "<(sensitive value)>",
		`["say \"so\""]`:                 `["(sensitive value)"]`,
		"YWJjZGVm":                       "(sensitive value)",
		"{ a line that is long enough }": "{ (sensitive value) }",
	} {
		if got := s.Mask(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestMarkKeepsToWhatDependsOnTheSource(t *testing.T) {
	source := addr.Block{Resource: addr.Resource{Type: "a", Name: "source"}}
	other := addr.Block{Resource: addr.Resource{Type: "a", Name: "other"}}
	s := NewSet([]Text{{"default", source}})
	v := cty.TupleVal([]cty.Value{cty.StringVal("plain"), cty.SetVal([]cty.Value{cty.StringVal("the default")})})
	if got := s.Mark(v, []addr.Block{other, source}).AsValueSlice(); got[0].IsMarked() || !got[1].IsMarked() {
		t.Errorf("a reader has %#v", got)
	}
	if got := s.Mark(v, []addr.Block{other}); !got.RawEquals(v) {
		t.Errorf("a bystander has %#v", got)
	}
}

func TestASecretIsFoundAnywhereInBase64(t *testing.T) {
	const password = `hunter<2>"x`
	s := NewSet([]Text{{Text: password}})
	for _, before := range []string{"", "u", "u:", "pw="} {
		for _, spelling := range []string{password, string(value.AppendJSONString(nil, password))} {
			encoded := base64.StdEncoding.EncodeToString([]byte(before + spelling + "\n"))
			if s.Mask(encoded) == encoded {
				t.Errorf("%s after %q is not masked", spelling, before)
			}
		}
	}
}

func TestKeysThatAreTokensAreSecrets(t *testing.T) {
	tokens := cty.MapVal(map[string]cty.Value{"tok-abc-123456": cty.StringVal("rw"), "ipv4_address": cty.StringVal("ro")})
	s := NewSet(At(addr.Block{}, tokens, []cty.Path{nil}))
	if got := s.Mask("ipv4_address tok-abc-123456"); got != "ipv4_address (sensitive value)" {
		t.Errorf("got %s", got)
	}
}
