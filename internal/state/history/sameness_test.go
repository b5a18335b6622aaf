package history

import (
	"testing"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

func TestRestoreTellsObjectsWithOneIDApart(t *testing.T) {
	const a, b = `local_file.f["a"]`, `local_file.f["b"]`
	filename := []string{"filename"}
	holding := func(serial uint64, address, attribute, value string) *state.State {
		in, err := addr.ParseInstance(address)
		if err != nil {
			t.Fatal(err)
		}
		s := state.New()
		s.Lineage = "one"
		s.Serial = serial
		s.Objects[addr.Object{Instance: in}] = &state.Record{Attrs: []byte(`{"id":"hash","` + attribute + `":"` + value + `"}`)}
		return s
	}
	tests := []struct {
		name, now, attribute string
		changes              []Change
		untracked            int
	}{
		{"replaced", a, "target", []Change{{Address: a, Action: Replace}}, 1},
		{"replacement failed", a, "target", []Change{{Address: a, Action: Replace, Failed: true}}, 0},
		{"made under another key", b, "target", []Change{{Address: a, Action: Delete}, {Address: b, Action: Create}}, 1},
		{"replaced, then moved", b, "target", []Change{{Address: a, Action: Replace}, {Address: b, From: a, Action: Move}}, 1},
		{"replaced under a hidden key", a, "target", []Change{{Address: "local_file.f" + hiddenKey, Action: Replace}}, 1},
		{"another name, with no record", a, "filename", nil, 1},
		{"another name, in a gap", a, "filename", []Change{{Address: a, Action: Edit, Arguments: filename}}, 1},
		{"renamed in place", a, "filename", []Change{{Address: a, Action: Update, Arguments: filename}}, 0},
		{"renamed and moved", b, "filename", []Change{{Address: b, From: a, Action: Update, Arguments: filename}}, 0},
		{"other tags, with no record", a, "tags", nil, 0},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var runs []Run
			for _, c := range test.changes {
				runs = append(runs, Run{Changes: []Change{c}})
			}
			r, err := Restore(holding(9, test.now, test.attribute, "y"), holding(1, a, test.attribute, "x"), nil, runs)
			if err != nil || len(r.Untracked) != test.untracked || len(r.Tracked) != test.untracked || len(r.Reverted) != 1-test.untracked {
				t.Errorf("untracked %v, tracked %v, reverted %d, error %v", r.Untracked, r.Tracked, len(r.Reverted), err)
			}
		})
	}
}
