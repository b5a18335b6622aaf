package agreement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/engine/secret"
)

func planOf(t *testing.T, change string) Plan {
	t.Helper()
	if change != "" {
		change = `{"address": "a.b", "change": {"actions": ["update"], ` + change + `}}`
	}
	p, err := Read([]byte(`{"format_version": "1.2", "resource_changes": [` + change + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct{ loam, peer, want string }{
		"spelling of a number": {`"after": {"n": 1e3}`, `"after": {"n": 1000}`, ""},
		"long numbers":         {`"after": 9007199254740993`, `"after": 9007199254740992`, "after 9007199254740993 9007199254740992"},
		"number and text":      {`"after": 1`, `"after": "1"`, `after 1 "1"`},
		"null and no key":      {`"after": {"a b": null}`, `"after": {}`, `after["a b"] null (absent)`},
		"longer list":          {`"after": [1]`, `"after": [1, 2]`, "after[1] (absent) 2"},
		"unknown, two ways":    {`"after": {"a": null}, "after_unknown": {"a": true}`, `"after": {}, "after_unknown": {"a": true}`, ""},
		"unknown and null": {
			`"after": {}, "after_unknown": {"a": true}`, `"after": {"a": null}`, "after.a (known after apply) null",
		},
		"unlisted change": {`"after": 1`, "", "action update (absent)"},
		"unlisted no-op":  {`"actions": ["no-op"]`, "", ""},
		"order of steps": {
			`"actions": ["create", "delete"]`, `"actions": ["delete", "create"]`, "action create, delete delete, create",
		},
		"import":           {`"importing": {"id": "x"}`, `"after": null`, `import "x" (absent)`},
		"prior value":      {`"before": 1`, `"before": 2`, "before 1 2"},
		"marked by one":    {`"after": {"a": "x"}`, `"after": {"a": "y"}, "after_sensitive": {"a": true}`, "after.a # #"},
		"marked before":    {`"after": ["x"], "before_sensitive": [true]`, `"after": ["y"]`, "after[0] # #"},
		"keys of a secret": {`"after": {"k": 1}, "after_sensitive": true`, `"after": {"j": 1}`, "after # #"},
		"secret within":    {`"after": {"a": "x"}, "after_sensitive": {"a": true}`, `"after": null`, "after (an object) null"},
		"unmarked copy": {
			`"after": {"a": "hunter2", "b": "is hunter2"}, "after_sensitive": {"a": true}`, `"after": {"a": "hunter2", "b": "other"}`,
			"after.b # #",
		},
	} {
		loam, peer := planOf(t, c.loam), planOf(t, c.peer)
		var lines []string
		for _, d := range Compare(loam, peer, secret.NewSet(loam.Secrets())).Differences {
			lines = append(lines, fmt.Sprint(d.Aspect, " ", d.Loam, " ", d.Peer))
		}
		got := strings.ReplaceAll(strings.Join(lines, "; "), hidden, "#")
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyAPlanIsRead(t *testing.T) {
	for _, text := range []string{"", "{}", "hunter2", `{"format_version": "2.0"}`, `{"format_version": "1.2", "errored": true}`} {
		_, err := Read([]byte(text))
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
