package store

import (
	"bytes"
	_ "embed"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/encryption"
)

const importTwo = "loam recover 'x_y.a[2]' ID"

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	ok(t, err)
	return data
}

func TestReadersSeeWhatWritersRecover(t *testing.T) {
	onBoth(t, func(f *folder) {
		f.apply(made(0, "a"))
		f.crash(1, 2)
		seen := f.reader().open("Recovered", importTwo).State()
		f.holds(seen, "[0][1]")
		f.holds(f.stored(), "[0]")
		f.says(f.open("Recovered", importTwo).Close())
		if got := f.stored(); !bytes.Equal(state.Encode(got), state.Encode(seen)) || got.Serial != 2 {
			f.Errorf("stored %+v, where a reader saw %+v", got, seen)
		}
	})
}

func TestAnObjectInFlightIsNamedUntilItIsRecorded(t *testing.T) {
	onBoth(t, func(f *folder) {
		f.crash(1, 2)
		s := f.open(importTwo)
		ok(f, s.Intend(intent(at(2), "create")))
		s.Settle(at(2))
		ok(f, s.Intend(intent(at(1), "delete")))
		f.says(s.Close())

		s = f.open(importTwo, "x_y.a[1] (delete")
		s.SetOutputs(nil, nil)
		f.says(s.Close())

		s = f.open(importTwo, "x_y.a[1] (delete")
		ok(f, s.Dismiss(at(1)))
		f.says(s.Close())
		if _, diags := Open(f.Context(), f.reader().Options); len(diags) != 1 {
			f.Fatalf("after it is dismissed: %s", textOf(diags))
		}
		f.reader().open(importTwo)
		other := f.elsewhere().open(importTwo)
		ok(f, other.Record(made(2, "imported")))
		f.says(other.Close())
		f.says(f.open().Close())
		if _, err := os.Stat(s.paths.journal); err == nil {
			f.Error("the journal is still there")
		}
	})
}

func TestEveryCutOfTheLastRecord(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	path := f.crash(1, 2).paths.journal
	whole := read(t, path)
	last := bytes.LastIndexByte(whole[:len(whole)-1], '\n') + 1
	for size := last; size < len(whole)-1; size++ {
		ok(t, os.WriteFile(path, append(whole[:size:size], make([]byte, size%3)...), 0o600))
		f.holds(f.reader().open("loam recover 'x_y.a[1]' ID").State(), "[0]")
	}
	ok(t, os.WriteFile(path, bytes.Replace(whole, []byte("base"), []byte("case"), 1), 0o600))
	f.refuses("line 2 is damaged")
	ok(t, os.WriteFile(path, bytes.Replace(whole, []byte("journal 2"), []byte("journal 3"), 1), 0o600))
	f.refuses("a newer loam")
}

func TestAnEmptyOrCutState(t *testing.T) {
	for _, size := range []int64{0, 100} {
		f := newFolder(t, false)
		f.apply(made(0, "a"))
		f.crash(1, 2)
		ok(t, os.Truncate(stateFile, size))
		s := f.open("was rebuilt")
		ok(t, s.Record(made(2, "a")))
		f.says(s.Close())
		f.holds(f.stored(), "[0][1][2]")

		ok(t, os.Truncate(stateFile, size))
		f.refuses("copy terraform.tfstate.backup over terraform.tfstate")
		f.reader().refuses("backup")
		f.Overwrite = true
		f.apply(made(5, "a"))
		f.holds(f.stored(), "[5]")
	}
	f := newFolder(t, false)
	ok(t, os.WriteFile(stateFile, nil, 0o600))
	f.apply(made(0, "a"))
}

func TestStateThatSomeoneElseWroteSince(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	paths := f.crash(1, 2).paths
	f.elsewhere().apply(made(7, "a"))
	f.refuses("x_y.a[1] (created)", paths.rescued)
	f.holds(f.stored(), "[0][7]")
	f.holds(f.reader().open("x_y.a[1] (created)", importTwo).State(), "[0][7]")
	rescued, err := state.Decode(read(t, paths.rescued))
	ok(t, err)
	f.holds(rescued, "[0][1]")

	f.elsewhere().apply(made(1, "hunter2"))
	f.says(f.open(importTwo).Close())
	f.holds(f.stored(), "[0][1][7]")
}

func TestASecondWriterIsNotOverwritten(t *testing.T) {
	onBoth(t, func(f *folder) {
		f.Lock = false
		s := f.open()
		ok(f, s.Record(made(0, "a")))
		f.elsewhere().apply(made(7, "a"))
		if s.Flush() == nil || s.Intend(intent(at(1), "create")) == nil {
			f.Error("the run went on")
		}
		f.says(s.Close(), "someone else has written")
		f.holds(f.stored(), "[7]")
	})
}

func TestABackendThatVanishes(t *testing.T) {
	f := newFolder(t, true)
	s := f.open()
	f.server.Fault = func() error { return errors.New("gone") }
	ok(t, s.Record(made(0, "a")))
	f.says(s.Close(), "Nothing is lost", "errored.tfstate", "Error releasing")
	f.server.Fault = nil
	f.says(f.open("Took back", "Recovered").Close())
	if got := state.Encode(f.stored()); !bytes.Equal(got, read(t, "errored.tfstate")) {
		t.Errorf("errored.tfstate differs from the recovered state:\n%s", got)
	}
}

func cipher(t *testing.T, passphrase, fallback string) Cipher {
	keys, diags := encryption.Load(t.Context(), sys.Current().With(encryption.EnvVar+"="+`
		key_provider "pbkdf2" "k" {
		  passphrase = "`+passphrase+`"
		  iterations = 200000
		}
		method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
		method "unencrypted" "none" {}
		state {
		  method = method.aes_gcm.m
		  `+fallback+`
		}`), nil, func(e hcl.Expression) (cty.Value, hcl.Diagnostics) { return e.Value(nil) })
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return keys.State()
}

func TestEncryption(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "hunter2"))
	right := cipher(t, "the right passphrase", "")
	f.Encryption = right
	f.refuses("is not encrypted")
	f.Encryption = cipher(t, "the right passphrase", "fallback { method = method.unencrypted.none }")
	f.apply()
	if !bytes.Contains(read(t, stateFile), []byte("hunter2")) {
		t.Error("a run that recorded nothing changed the method")
	}
	f.apply(made(0, "hunter2"))
	f.crash(1, 2)
	for _, path := range f.files() {
		if bytes.Contains(read(t, path), []byte("hunter2")) {
			t.Errorf("%s is not encrypted", path)
		}
	}
	before := read(t, stateFile)
	wrong := cipher(t, "the wrong passphrase", "")
	f.Overwrite = true
	f.Encryption = wrong
	f.refuses("passphrase is wrong")
	f.Encryption = nil
	f.refuses("is encrypted")
	if !bytes.Equal(before, read(t, stateFile)) {
		t.Error("a run with no right key wrote")
	}
	ok(t, os.Truncate(stateFile, 200))
	f.refuses("journal", "is encrypted")
	f.Encryption = right
	f.says(f.open("was rebuilt").Close())
	f.holds(f.stored(), "[0][1]")
}

// version1 is as released, and must open in every later release.
//
//go:embed testdata/version1.journal
var version1 []byte

func TestJournalVersion1(t *testing.T) {
	entries, err := parseJournal(version1, noCipher{})
	ok(t, err)
	h := replay(entries)
	(&folder{TB: t}).holds(h.result, "[1]")
	if h.result.Serial != 10 || h.result.Lineage != "pushed" || len(h.result.Outputs) != 1 || len(h.left.Pending) != 2 {
		t.Errorf("got %+v with pending %v", h.result, h.left.Pending)
	}
}

// version2 is of an apply on a remote state, killed during a create and an action. It must open in every later release.
//
//go:embed testdata/version2.journal
var version2 []byte

func TestJournalVersion2(t *testing.T) {
	entries, err := parseJournal(version2, noCipher{})
	ok(t, err)
	if want := bytes.Count(version2, []byte(`{"kind":`)); len(entries) != want {
		t.Errorf("%d of %d entries were read", len(entries), want)
	}
	h := replay(entries)
	(&folder{TB: t}).holds(h.result, `["done"]["stuck"]`)
	if h.result.Serial != 4 || h.result.Lineage != h.run.Lineage || h.run.Epoch != 2 || !h.run.Shared || !h.mirrored || h.shared != 3 {
		t.Errorf("got %+v of the run %+v, with %d updates shared", h.result, h.run, h.shared)
	}
	if want := (place{Workspace: "default", Location: "consul://127.0.0.1:18561/prod"}); h.place != want {
		t.Errorf("the journal is for %+v, want %+v", h.place, want)
	}
	var left []string
	for _, p := range h.left.Pending {
		left = append(left, p.Addr.String()+" "+string(p.Verb)+" "+p.Job)
	}
	for _, d := range h.left.Owed {
		left = append(left, d.Action+" "+d.Cause)
	}
	want := []string{
		"test_object.renamed create ",
		"test_object.slow create https://ci.example/jobs/812",
		`action.test_notify.n["stuck"] after_create of test_object.made["stuck"]`,
	}
	if !slices.Equal(left, want) {
		t.Errorf("the run left %q, want %q", left, want)
	}
}

// FuzzJournal signs each line of its input, or hardly any would get past the checksum.
func FuzzJournal(f *testing.F) {
	for _, journal := range [][]byte{version1, version2} {
		var unsigned []byte
		for line := range bytes.Lines(journal[len(journalHeader):]) {
			unsigned = append(unsigned, line[sumLength:]...)
		}
		f.Add(unsigned)
	}
	f.Add([]byte{})
	f.Add([]byte(`{"entries":[{"kind":"place","place":{"file":"/a"}},{"kind":"owe","debt":{"action":"a","cause":"b"}},{"kind":"paid"}]}`))
	f.Add([]byte(`{"entries":[{"kind":"replace"},{"kind":"intent","objects":[]},null]}`))
	f.Fuzz(func(t *testing.T, lines []byte) {
		data := []byte(journalHeader)
		for line := range bytes.SplitSeq(bytes.TrimSpace(lines), []byte("\n")) {
			data = append(append(append(data, checksum(line)...), line...), '\n')
		}
		entries, err := parseJournal(data, noCipher{})
		if h := replay(entries); err == nil && h.result != nil {
			if h.judge(stored{state: h.result}, noCipher{}) != keepStored {
				t.Fatal("a recovered state would be recovered again")
			}
			h.tore(stored{raw: lines, inPlace: true}, noCipher{})
			newFlights(h.left).review(h.result)
			newRecovery(h.base).merge(entries)
			_, err := state.Decode(state.Encode(h.result))
			ok(t, err)
		}
	})
}
