package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

func object(name string) addr.Object {
	return addr.Object{Instance: addr.Instance{Resource: addr.Resource{Type: "t", Name: name}}}
}

// stateOf takes objects as NAME=ID:VALUE.
func stateOf(objects string) *state.State {
	s := state.New()
	for text := range strings.FieldsSeq(objects) {
		name, rest, _ := strings.Cut(text, "=")
		id, value, _ := strings.Cut(rest, ":")
		s.Objects[object(name)] = &state.Record{Attrs: fmt.Appendf(nil, `{"id":%q,"v":%q}`, id, value)}
	}
	return s
}

func TestBetween(t *testing.T) {
	a, b := object("a"), object("b")
	replace := Notes{{Addr: a, Action: Replace, Computed: []string{"id"}}}
	for name, c := range map[string]struct {
		before, after string
		Evidence
		want string
	}{
		"edits":              {"a=1 b=2 c=3:x", "b=2 c=3:y d=4", Evidence{}, "t.a remove; t.c edit v; t.d add"},
		"move":               {"a=1:x", "b=1:x", Evidence{}, "t.b move t.a"},
		"move and edit":      {"a=1:x", "b=1:y", Evidence{}, "t.b move t.a v"},
		"ids that are alike": {"a=1:x b=1:y", "c=1:z", Evidence{}, "t.a remove; t.b remove; t.c add"},
		"replace":            {"a=1:x", "a=2:y", Evidence{Notes: replace}, "t.a replace v"},
		"replace by a twin":  {"a=1", "a=1", Evidence{Notes: replace, Calls: map[addr.Object]Progress{a: Made}}, "t.a replace"},
		"never begun":        {"a=1", "a=1", Evidence{Notes: replace}, ""},
		"begun":              {"a=1", "a=1", Evidence{Notes: replace, Calls: map[addr.Object]Progress{a: Begun}}, "t.a replace failed"},
		"half a replacement": {"a=1", "", Evidence{Notes: replace}, "t.a delete"},
		"address used again": {
			"a=1", "a=2 b=1", Evidence{Notes: Notes{{Addr: a, Action: Create}, {Addr: b, Action: Move, Was: a.Instance}}},
			"t.a create; t.b move t.a",
		},
		"moved and destroyed": {"a=1", "", Evidence{Notes: Notes{{Addr: b, Action: Delete, Was: a.Instance}}}, "t.b delete t.a"},
	} {
		var got []string
		for _, change := range Between(stateOf(c.before), stateOf(c.after), c.Evidence) {
			words := append([]string{change.Address, string(change.Action), change.From}, change.Arguments...)
			if change.Failed {
				words = append(words, "failed")
			}
			got = append(got, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLife(t *testing.T) {
	isNew := []Cause{{Kind: "new"}}
	runs := []Run{
		{ID: "0", Changes: []Change{{Address: "t.a[0]", Action: Create, Causes: isNew}, {Address: "t.ab", Action: Create, Causes: isNew}}},
		{ID: "1", Changes: []Change{{Address: `module.m["k"].t.b`, Action: Move, From: "t.a[0]"}}},
		{ID: "2", Changes: []Change{{Address: "t.a[0]", Action: Create, Causes: isNew}}},
		{ID: "3", Changes: []Change{{Address: `module.m["k"].t.b`, Action: Delete}}},
		{ID: "4", Changes: []Change{{Address: `module.m["k"].t.b`, Action: Create, Causes: isNew}}},
		{ID: "5", Changes: []Change{{Address: `t.c["(sensitive)"]`, Action: Update}}},
		{ID: "6", Unknown: true},
	}
	for target, want := range map[string]string{
		"t.a": "01236", "t.a[0]": "01236", "t.ab": "06", "module.m": "01346", `module.m["k"].t.b`: "01346", `t.c["x"]`: "56", "t.c[0]": "6",
	} {
		got := ""
		for _, run := range Life(runs, target) {
			got += run.ID
		}
		if got != want {
			t.Errorf("%s is in the runs %s, want %s", target, got, want)
		}
	}
}

func TestMaskHidesOnlyKeys(t *testing.T) {
	mask := Mask(func(text string) string { return strings.ReplaceAll(text, `se"cret`, "*") })
	got := mask.Address(`module.secret["a se\"cret"].t.b["open"]`)
	if want := `module.secret["(sensitive)"].t.b["open"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRestoreRefusesAnUnfinishedMove(t *testing.T) {
	present := stateOf("a=1")
	present.Objects[object("a")].Moving = "loam state mv"
	if _, err := Restore(present, stateOf(""), nil, nil); err == nil {
		t.Error("it was not refused")
	}
}

func TestRestoreDropsWhatWasSettledSince(t *testing.T) {
	earlier := stateOf("b=2")
	earlier.Pending = []state.Pending{{Addr: object("x"), Intent: state.Intent{Verb: state.Creating}}}
	r, err := Restore(stateOf("a=2 c=3"), earlier, nil, nil)
	if err != nil || len(r.Next.Pending) > 0 || !slices.Equal(r.Untracked, []addr.Object{object("c")}) || r.Tracked != nil {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestRestoreLeavesOutWhatHasMovedToAnotherRoot(t *testing.T) {
	out := func(address, there string) Change {
		return Change{Address: address, Action: MoveOut, Root: "../o", There: there}
	}
	in := func(address, there string) Change {
		return Change{Address: address, Action: MoveIn, Root: "../o", There: there}
	}
	move := func(from, to string) Change { return Change{Address: to, Action: Move, From: from} }
	remove := Change{Address: "t.a", Action: Remove}
	for name, c := range map[string]struct {
		runs [][]Change
		want string
	}{
		"moved":              {[][]Change{{out("t.a", "t.x")}}, "t.a>t.x"},
		"only removed":       {[][]Change{{remove}}, ""},
		"renamed first":      {[][]Change{{move("t.a", "t.c")}, {out("t.c", "t.x")}}, "t.a>t.x"},
		"swapped first":      {[][]Change{{move("t.a", "t.b"), move("t.b", "t.a")}, {out("t.a", "t.x")}}, "t.b>t.x"},
		"replaced first":     {[][]Change{{{Address: "t.a", Action: Replace}}, {out("t.a", "t.x")}}, "t.a>t.x"},
		"back, then removed": {[][]Change{{out("t.a", "t.x")}, {in("t.a", "t.x")}, {remove}}, ""},
		"back, and out":      {[][]Change{{out("t.a", "t.x")}, {in("t.c", "t.x")}, {out("t.c", "t.y")}}, "t.a>t.y"},
		"a guest has left":   {[][]Change{{remove}, {in("t.a", "t.x")}, {out("t.a", "t.x")}}, ""},
	} {
		earlier := stateOf("a=1 b=2")
		earlier.Serial = 2
		runs := []Run{{Changes: []Change{out("t.b", "t.old")}, After: markOf(earlier)}}
		for _, changes := range c.runs {
			runs = append(runs, Run{Changes: changes})
		}
		r, err := Restore(stateOf(""), earlier, nil, runs)
		got := ""
		for _, d := range r.Elsewhere {
			got += d.Addr.String() + ">" + d.To.Address
		}
		if err != nil || got != c.want || len(r.Next.Objects) != 2-len(r.Elsewhere) || len(r.Tracked) != len(r.Next.Objects) {
			t.Errorf("%s: left out %q and tracked %v (%v), want %q left out", name, got, r.Tracked, err, c.want)
		}
	}
}

func TestDiffering(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1,"b":{"k":"}"},"c":null}`, `{"b":{"k":"\u007d"},"a":2}`, "a"},
		{`{"a":"x","z":[1]}`, `{"a":null,"m":true,"z":[1]}`, "a m"},
		{`{"a":1}`, `{"a":1,"b":`, ""},
		{``, `{"a":1}`, "a"},
	} {
		got := Differing(&state.Record{Attrs: []byte(c[0])}, &state.Record{Attrs: []byte(c[1])})
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s and %s differ in %q, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestLaterRoundsKeepTheWeightierAction(t *testing.T) {
	note := func(name string, action Action) *Note { return &Note{Addr: object(name), Action: action} }
	first := Notes{note("a", Create), note("b", Update), note("d", Gone), note("e", Move)}
	got := ""
	for _, n := range first.With(Notes{note("a", Update), note("b", Replace), note("c", Create), note("d", Create)}) {
		got += n.Addr.Name + " " + string(n.Action) + ";"
	}
	if want := "a create;b replace;c create;d create;e move;"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
