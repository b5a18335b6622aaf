package transfer

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/store"
)

type memory struct{ stored *state.State }

func (m *memory) State() *state.State { return m.stored.Clone() }

func (m *memory) Explain(store.Purpose) {}

func (m *memory) Foretell() error { return nil }

func (m *memory) Replace(next *state.State) error {
	m.stored = next
	return nil
}

func object(name string) addr.Object {
	return addr.Object{Instance: addr.Instance{Resource: addr.Resource{Type: "a_b", Name: name}}}
}

func newMove() Move {
	source := state.New()
	source.Objects[object("old")] = &state.Record{Attrs: []byte(`{"id":"1"}`)}
	source.Objects[object("stays")] = &state.Record{}
	return Move{
		End{&memory{source}, "/estate/a", "prod", addr.Target(object("old").Instance)},
		End{&memory{state.New()}, "/estate/b", "live", addr.Target(object("new").Instance)},
	}
}

// run makes up to n of the writes that are left.
func run(t *testing.T, m Move, n int) {
	t.Helper()
	steps, moved, err := m.Steps()
	if err != nil || moved != 1 {
		t.Fatal(moved, err)
	}
	for _, step := range steps[:min(n, len(steps))] {
		if err := step.Make(); err != nil {
			t.Fatal(err)
		}
		inSource := m.Source.State().Objects[object("old")]
		inTarget := m.Target.State().Objects[object("new")]
		if inSource == nil && inTarget == nil || inSource != nil && (inSource.Moving == "" || inTarget != nil && inTarget.Moving == "") {
			t.Fatalf("the source has %+v, and the target %+v", inSource, inTarget)
		}
	}
}

func TestAMoveCanBeCutShortTwiceAndStillEnd(t *testing.T) {
	for first := range 4 {
		for second := range 4 {
			m := newMove()
			run(t, m, first)
			if first < 3 || second == 0 {
				run(t, m, second)
			}
			run(t, m, 4)
			source := m.Source.State().Objects
			moved := m.Target.State().Objects[object("new")]
			if len(source) != 1 || source[object("stays")].Moving != "" || moved.Moving != "" || string(moved.Attrs) != `{"id":"1"}` {
				t.Errorf("after %d and %d writes: %+v, %+v", first, second, source, moved)
			}
		}
	}
}

func TestAMoveIsNotFinishedInAnotherWorkspace(t *testing.T) {
	for writes := 1; writes <= 3; writes++ {
		m := newMove()
		run(t, m, writes)
		fresh := newMove()
		fresh.Source.Workspace = "default"
		fresh.Target.Workspace = "default"
		empty := fresh.Source
		empty.Store = &memory{state.New()}
		for i, other := range []Move{{m.Source, fresh.Target}, {empty, m.Target}} {
			_, _, err := other.Steps()
			if err == nil {
				t.Errorf("after %d writes, it went on with another workspace at the end %d", writes, i)
			}
		}
		run(t, m, 4)
	}
}

func TestMarksGiveTheCommandAndKeepOtherMovesOut(t *testing.T) {
	m := newMove()
	run(t, m, 2)
	const selected = "\nThe workspace \"prod\" must be selected in the source, and \"live\" in the target."
	if got := m.Source.State().Objects[object("old")].Moving; got != "loam state mv -to-root=../b a_b.old a_b.new"+selected {
		t.Error(got)
	}
	got := m.Target.State().Objects[object("new")].Moving
	if got != "loam -chdir=../a state mv -to-root=../b a_b.old a_b.new"+selected {
		t.Error(got)
	}
	m.Target.Address = addr.Target(object("other").Instance)
	if _, _, err := m.Steps(); err == nil {
		t.Error("a second move of the object was allowed")
	}
}

func TestARefusalNamesItsRoot(t *testing.T) {
	pending := []state.Pending{{Addr: object("other")}}
	for want, spoil := range map[string]func(source, target *state.State){
		"the source root a has operations":    func(source, _ *state.State) { source.Pending = pending },
		"the target root ../b has operations": func(_, target *state.State) { target.Pending = pending },
		"in the target root ../b, state already holds a_b.new": func(_, target *state.State) {
			target.Objects[object("new")] = &state.Record{}
		},
		"in the target root ../b, first run: loam": func(_, target *state.State) {
			target.Objects[object("other")] = &state.Record{Moving: "loam"}
		},
	} {
		m := newMove()
		source := m.Source.State()
		target := m.Target.State()
		spoil(source, target)
		m.Source.Store = &memory{source}
		m.Target.Store = &memory{target}
		if _, _, err := m.Steps(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMarkNamesItsOtherEnd(t *testing.T) {
	at, _ := addr.ParseTarget(`a.b["it's x=y"]`)
	for _, roots := range [][2]string{{"a", "b"}, {".", "a/b"}, {"a/b", "."}, {"with space", "it's/k=v"}, {"'", "a'' 'b"}} {
		source := filepath.FromSlash(roots[0])
		target := filepath.FromSlash(roots[1])
		move := Move{End{Folder: filepath.Join("/top", source), Address: at}, End{Folder: filepath.Join("/top", target), Address: at}}
		sourceMark, targetMark := move.marks()
		if got, found := OtherEnd(sourceMark, source); !found || got != target {
			t.Errorf("%s leads to %q, %v", sourceMark, got, found)
		}
		if got, found := OtherEnd(targetMark, target); !found || got != source {
			t.Errorf("%s leads to %q, %v", targetMark, got, found)
		}
	}
	if got, found := OtherEnd("something else", "a"); found {
		t.Errorf("other text leads to %q", got)
	}
}
