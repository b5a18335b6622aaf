package store

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend/local"
)

func page(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Back soon</html>") }

// answering has a gateway take the requests of one method, or of all for an empty one.
func (f *folder) answering(method string, answer http.HandlerFunc) {
	f.server.Gateway = func(w http.ResponseWriter, r *http.Request) bool {
		taken := method == "" || r.Method == method
		if taken {
			answer(w, r)
		}
		return taken
	}
}

func TestNothingIsTakenForStoredBehindAGateway(t *testing.T) {
	for name, c := range map[string]struct {
		method string
		answer http.HandlerFunc
	}{
		"reads fail": {http.MethodGet,
			func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }},
		"reads find nothing":   {http.MethodGet, http.NotFound},
		"all gets a page":      {"", page},
		"writes are swallowed": {http.MethodPost, page},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, true)
			f.Lock = false
			f.apply(made(0, "a"))
			s := f.open()
			ok(t, s.Record(made(1, "a")))
			f.answering(c.method, c.answer)
			f.says(s.Close(), "Cannot store the state", "errored.tfstate")
			f.server.Gateway = nil
			f.holds(f.stored(), "[0]")
			f.says(f.open("Recovered").Close())
			f.holds(f.stored(), "[0][1]")
		})
	}
}

func TestAWriterBetweenTheCheckAndTheWriteIsNotOverwritten(t *testing.T) {
	f := newFolder(t, true)
	f.Lock = false
	s := f.open()
	ok(t, s.Record(made(0, "a")))
	came := false
	f.server.Gateway = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost && !came {
			came = true
			f.elsewhere().apply(made(7, "a"))
		}
		return false
	}
	f.says(s.Close(), "someone else has written")
	f.holds(f.stored(), "[7]")
}

func TestAJournalIsNoLicenceToReplaceAPage(t *testing.T) {
	f := newFolder(t, true)
	f.Lock = false
	f.crash(1, 2)
	f.elsewhere().apply(made(7, "a"))
	f.answering(http.MethodGet, page)
	f.refuses("Nothing was written")
	f.server.Gateway = nil
	f.holds(f.stored(), "[7]")
}

func TestAJournalRebuildsOnlyItsOwnTear(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	journal := f.crash(1, 2).paths.journal
	whole := read(t, stateFile)
	newer := f.stored()
	newer.Serial += 5
	for _, damaged := range [][]byte{
		[]byte("<html>"),
		bytes.Replace(whole, []byte(`"outputs": {},`), []byte(`"outputs": {},,`), 1),
		append([]byte("<<<<<<< HEAD\n"), whole...),
		state.Encode(newer)[:200],
		bytes.Replace(whole, []byte(newer.Lineage), []byte("another"), 1)[:200],
	} {
		ok(t, os.WriteFile(stateFile, damaged, 0o600))
		f.refuses("Nothing was written", journal)
		if !bytes.Equal(read(t, stateFile), damaged) {
			t.Errorf("%s was replaced", damaged)
		}
	}
	ok(t, os.WriteFile(stateFile, whole[:200], 0o600))
	f.says(f.open("was rebuilt").Close())
	if kept, _ := filepath.Glob(".terraform/*.damaged"); len(kept) != 1 || !bytes.Equal(read(t, kept[0]), whole[:200]) {
		t.Errorf("the replaced bytes are not in %v", kept)
	}
}

func TestAStateFileThatIsReplacedOrRemovedDuringARun(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be replaced")
	}
	for _, disturb := range []func() error{
		func() error { return os.Rename("copy", stateFile) },
		func() error { return os.Remove(stateFile) },
	} {
		f := newFolder(t, false)
		f.apply(made(0, "a"))
		before := read(t, stateFile)
		ok(t, os.WriteFile("copy", before, 0o600))
		s := f.open()
		ok(t, errors.Join(s.Record(made(1, "a")), disturb()))
		if s.Intend(intent(at(2), "create")) == nil {
			t.Error("a change was begun with no lock")
		}
		f.says(s.Close(), "replaced or removed", "errored.tfstate")
		ok(t, os.WriteFile(stateFile, before, 0o600))
		s, diags := Open(t.Context(), f.Options)
		f.says(diags, "Recovered")
		if len(diags) != 1 {
			t.Errorf("got %s", textOf(diags))
		}
		f.says(s.Close())
		f.holds(f.stored(), "[0][1]")
	}
}

func TestAStateFileThatIsRewrittenUnderItsLock(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	theirs := f.stored()
	theirs.Apply(made(7, "a"))
	s := f.open()
	ok(t, errors.Join(s.Record(made(1, "a")), os.WriteFile(stateFile, state.Encode(theirs), 0o600)))
	f.says(s.Close(), "someone else has written")
	f.holds(f.stored(), "[0][7]")
}

func TestTheBackupHarmsNoOtherFile(t *testing.T) {
	needLinks(t)
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	before := read(t, stateFile)
	ok(t, errors.Join(os.WriteFile("link.new", []byte("mine"), 0o600), os.Symlink("kept", "link"), os.Symlink(stateFile, "self")))
	f.Backend = &local.Backend{Backup: "link"}
	f.apply(made(1, "a"))
	if target, _ := os.Readlink("link"); target != "kept" || !bytes.Equal(read(t, "kept"), before) ||
		string(read(t, "link.new")) != "mine" {
		t.Errorf("the folder holds %v", f.files())
	}
	for _, backup := range []string{stateFile, "self"} {
		f.Backend = &local.Backend{Backup: backup}
		f.refuses("is the state file itself")
	}
}

func TestARemoteStateIsBackedUpOnRequest(t *testing.T) {
	f := newFolder(t, true)
	f.apply(made(0, "a"))
	f.Backup = "kept"
	f.apply(state.Update{Addr: at(0)})
	f.Backend = &local.Backend{State: "kept"}
	f.holds(f.stored(), "[0]")
}

func TestAnErroredStateIsKeptWhileItAloneHasAnObject(t *testing.T) {
	f := newFolder(t, true)
	f.Lock = false
	f.apply(made(0, "a"))
	failToStore := func(key int, warnings ...string) []string {
		s := f.open(warnings...)
		ok(t, s.Record(made(key, "a")))
		f.answering(http.MethodPost, page)
		f.says(s.Close(), "Cannot store the state")
		f.server.Gateway = nil
		spared, err := filepath.Glob("errored.tfstate.*.backup")
		ok(t, err)
		return spared
	}
	failToStore(1)
	if spared := failToStore(2, "Recovered"); spared != nil {
		t.Errorf("a file that the next one covers is kept: %v", spared)
	}
	before := read(t, "errored.tfstate")
	ok(t, os.RemoveAll(".terraform"))
	if spared := failToStore(3); len(spared) != 1 || !bytes.Equal(read(t, spared[0]), before) {
		t.Errorf("the only record of an object is not kept: %v", spared)
	}
}
