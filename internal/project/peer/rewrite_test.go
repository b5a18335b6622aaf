package peer

import (
	"strings"
	"testing"
)

func TestSettingsAreTakenOut(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.tf", "terraform {\n backend \"s3\" {\n key = \"é\"\n }\n required_version = \"1\"\n}", `terraform { required_version = "1" }`},
		{"a.tf", "terraform {\n backend \"local\" { path = \"x\" } # c\n cloud { organization = \"o\" }\n}", "terraform { # c }"},
		{"a.tofu", "\ufeffterraform {\r\n cloud {}\r\n}\r\nterraform {\r\n backend \"pg\" {}\r\n}", "terraform { } terraform { }"},
		{"a.tf", "resource \"a\" \"b\" {\n backend \"x\" {}\n}", `resource "a" "b" { backend "x" {} }`},
		{"a.tf.json", `{"terraform": [{"backend": {"s3": {}}}, {"cloud": {}}]}`, `{"terraform": [{"//" : {"s3": {}}}, {"//" : {}}]}`},
	} {
		got := string(withoutSettings(c.name, []byte(c.text), []string{"backend", "cloud"}))
		if strings.Join(strings.Fields(got), " ") != c.want || strings.Count(got, "\n") != strings.Count(c.text, "\n") {
			t.Errorf("%q became %q, want %q on the same lines", c.text, got, c.want)
		}
	}
}

func TestAbspathLeavesTheMirror(t *testing.T) {
	got := withRealPaths([]byte(`a = "abspath(x) ${abspath(abspath("."))}" # abspath(y)`), "/m", "")
	want := `a = "abspath(x) ${replace(abspath(replace(abspath("."), "/m", "")), "/m", "")}" # abspath(y)`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}
