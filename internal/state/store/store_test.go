package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"go.uber.org/goleak"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/filelock"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/backendtest"
	"github.com/loam-iac/loam/internal/state/backend/http"
	"github.com/loam-iac/loam/internal/state/backend/local"
)

const stateFile = "terraform.tfstate"

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func at(i int) addr.Object {
	return addr.Object{Instance: addr.Instance{Resource: addr.Resource{Type: "x_y", Name: "a"}, Key: addr.IntKey(i)}}
}

func intent(a addr.Object, verb state.Verb) state.Pending {
	return state.Pending{Addr: a, Intent: state.Intent{Verb: verb}}
}

func made(i int, id string) state.Update {
	return state.Update{Addr: at(i), Object: &state.Record{
		Provider: addr.ProviderInstance{ProviderConfig: addr.ProviderConfig{Provider: addr.BuiltinTerraform}},
		Attrs:    fmt.Appendf(nil, `{"id":%q}`, id),
	}}
}

// folder is a working folder and its backend, which is an http one if there is a server.
type folder struct {
	testing.TB
	Options
	server *backendtest.Server
}

func newFolder(t testing.TB, remote bool) *folder {
	t.Chdir(t.TempDir())
	f := &folder{TB: t, Options: Options{Backend: &local.Backend{}, Lock: true, Write: true}}
	f.Env = f.Env.With("LOAM_RETRY_FOR=10ms")
	if remote {
		f.server = backendtest.NewServer(t)
		b, err := http.Type().Open(t.Context(), sys.Current(), f.server.Settings())
		ok(t, err)
		f.Backend = b
		f.LocalJournal = true
	}
	return f
}

func onBoth(t *testing.T, test func(*folder)) {
	t.Run("local", func(t *testing.T) { test(newFolder(t, false)) })
	t.Run("http", func(t *testing.T) { test(newFolder(t, true)) })
}

func (f folder) reader() *folder    { f.Write, f.Lock = false, false; return &f }
func (f folder) elsewhere() *folder { f.DataDir = "elsewhere"; return &f }

func textOf(diags hcl.Diagnostics) (text string) {
	for _, d := range diags {
		text += d.Summary + ": " + d.Detail + "\n"
	}
	return text
}

// says fails unless the diagnostics hold each phrase, or, given none, are empty.
func (f *folder) says(diags hcl.Diagnostics, phrases ...string) {
	f.Helper()
	if len(phrases) == 0 && len(diags) > 0 {
		f.Fatalf("unexpected: %s", textOf(diags))
	}
	for _, phrase := range phrases {
		if !strings.Contains(textOf(diags), phrase) {
			f.Fatalf("want %q in: %s", phrase, textOf(diags))
		}
	}
}

func (f *folder) open(warnings ...string) *Store {
	f.Helper()
	s, diags := Open(f.Context(), f.Options)
	f.says(diags, warnings...)
	if s == nil {
		f.Fatal(diags)
	}
	return s
}

func (f *folder) refuses(phrases ...string) {
	f.Helper()
	s, diags := Open(f.Context(), f.Options)
	if s != nil || !diags.HasErrors() {
		f.Fatalf("the state was opened: %s", textOf(diags))
	}
	f.says(diags, phrases...)
}

// keptOut fails unless another holds the lock.
func (f *folder) keptOut() *backend.LockedError {
	f.Helper()
	_, diags := Open(f.Context(), f.Options)
	f.says(diags, "Error acquiring the state lock")
	failure, _ := hcl.DiagnosticExtra[*LockError](diags[0])
	locked, held := errors.AsType[*backend.LockedError](failure)
	if !held {
		f.Fatal(failure)
	}
	return locked
}

func (f *folder) apply(updates ...state.Update) {
	f.Helper()
	s := f.open()
	ok(f, s.Record(updates...))
	f.says(s.Close())
}

// crash leaves one finished create in the journal, and one in flight.
func (f *folder) crash(finished, flying int) *Store {
	s := f.open()
	ok(f, s.Intend(intent(at(finished), "create")))
	ok(f, s.Record(made(finished, "hunter2")))
	ok(f, s.Intend(intent(at(flying), "create")))
	kill(s)
	return s
}

func (f *folder) stored() *state.State {
	f.Helper()
	s, err := Peek(f.Context(), f.Backend, "default", f.Encryption)
	ok(f, err)
	return s
}

func (f *folder) holds(s *state.State, keys string) {
	f.Helper()
	got := ""
	for _, a := range s.Addrs() {
		got += a.Key.String()
	}
	if got != keys {
		f.Fatalf("the state holds %s, want %s", got, keys)
	}
}

func (f *folder) files() (paths []string) {
	ok(f, filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// kill does only what the system does when a process dies.
func kill(s *Store) {
	s.snapshots.stop()
	s.renewals.stop()
	s.journal.close()
	_ = filelock.Close(s.claim.file)
	if s.file != nil {
		left, _ := os.ReadFile(stateFile)
		_ = s.slot.Unlock(s.ctx)
		_ = os.WriteFile(stateFile, left, 0o600)
	}
}

func TestLargeObjectsSurviveACrashAndAreBackedUp(t *testing.T) {
	f := newFolder(t, false)
	large := strings.Repeat("x", 17<<20)
	f.apply(made(0, large), made(1, large))
	first, err := os.ReadFile(stateFile)
	ok(t, err)
	f.apply(made(2, "small"))
	backup, err := os.ReadFile(stateFile + ".backup")
	if err != nil || !bytes.Equal(first, backup) {
		t.Errorf("the backup is not the state from before (%v)", err)
	}
	s := f.open()
	ok(t, s.Record(made(0, large+"y")))
	ok(t, s.Sync())
	kill(s)
	f.says(f.open("ecovered").Close())
	want := state.New()
	want.Apply(made(0, large+"y"), made(1, large), made(2, "small"))
	if !state.Equal(f.stored(), want) {
		t.Error("the state is not as it was recorded")
	}
}

func TestSerialGrowsOnlyWithAChange(t *testing.T) {
	onBoth(t, func(f *folder) {
		s := f.open()
		f.says(s.Close())
		if s.Exists() || len(f.files()) > 0 {
			f.Fatalf("a run with no change left %v", f.files())
		}
		f.apply(made(0, "a"))
		first := f.stored()
		f.apply(made(0, "a"))
		f.apply(made(0, "b"))
		if last := f.stored(); first.Serial != 1 || last.Serial != 2 || last.Lineage != first.Lineage || last.Lineage == "" {
			f.Errorf("got %+v, then %+v", first, last)
		}
		if files := fmt.Sprint(f.files()); f.server == nil &&
			files != "[terraform.tfstate terraform.tfstate.backup]" || f.server != nil && files != "[]" {
			f.Errorf("the folder holds %s", files)
		}
	})
}

func TestReplace(t *testing.T) {
	onBoth(t, func(f *folder) {
		s := f.open()
		for _, c := range []struct {
			lineage      string
			serial, want uint64
		}{{"", 0, 1}, {"pushed", 40, 40}, {"pushed", 3, 41}, {"pushed", 50, 50}, {"other", 2, 2}} {
			next := state.New()
			next.Lineage = c.lineage
			next.Serial = c.serial
			next.Apply(made(int(c.serial), "a"))
			ok(f, s.Replace(next))
			if got := f.stored(); got.Serial != c.want || !state.Equal(got, next) || c.lineage != "" && got.Lineage != c.lineage {
				f.Errorf("%+v stored %+v", c, got)
			}
		}
		f.says(s.Close())
	})
}

func TestStateOut(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	f.Backend = &local.Backend{StateOut: "out", Backup: local.NoBackup}
	f.apply()
	f.Backend = &local.Backend{State: "out", Backup: "kept"}
	f.apply(made(1, "a"))
	for path, keys := range map[string]string{stateFile: "[0]", "out": "[0][1]", "kept": "[0]"} {
		f.Backend = &local.Backend{State: path}
		f.holds(f.stored(), keys)
	}
}

func TestBackupIsTheStateThatTheRunBeganWith(t *testing.T) {
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	text, err := os.ReadFile(stateFile)
	ok(t, err)
	text = append(text, "\n\n"...)
	ok(t, os.WriteFile(stateFile, text, 0o600))
	f.apply(made(1, "a"))
	if backup, _ := os.ReadFile(stateFile + ".backup"); string(backup) != string(text) {
		t.Errorf("the backup is not the file as it was:\n%s", backup)
	}

	s := f.open()
	ok(t, s.Record(made(2, "a")))
	ok(t, os.WriteFile(stateFile, append(read(t, stateFile), ' '), 0o600))
	f.says(s.Close())
	f.Backend = &local.Backend{State: stateFile + ".backup"}
	f.holds(f.stored(), "[0][1]")
}

func TestConcurrentRecordsAndBackgroundSnapshots(t *testing.T) {
	defer func(was time.Duration) { snapshotEvery = was }(snapshotEvery)
	snapshotEvery = time.Millisecond
	onBoth(t, func(f *folder) {
		s := f.open()
		var all sync.WaitGroup
		for i := range 200 {
			all.Go(func() {
				if err := errors.Join(s.Intend(intent(at(i), "create")), s.Record(made(i, "a")), s.Sync()); err != nil {
					f.Error(err)
				}
			})
		}
		all.Wait()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			if got, _ := Peek(f.Context(), f.Backend, "default", nil); got != nil && len(got.Objects) == 200 {
				break
			} else if time.Now().After(deadline) {
				f.Fatal("no snapshot was written")
			}
		}
		f.says(s.Close())
	})
}

func TestLocks(t *testing.T) {
	onBoth(t, func(f *folder) {
		f.Operation = "first"
		s := f.open()
		ok(f, s.Intend(intent(at(0), "create")))
		for _, second := range []*folder{f, f.elsewhere()} {
			if holder := second.keptOut().Holder; holder.Operation != "first" {
				f.Fatalf("the holder is %v", holder)
			}
		}
		f.reader().open("Another run may be changing")
		unlocked := *f
		unlocked.Lock = false
		_ = unlocked.keptOut()

		s.Settle(at(0))
		f.LockTimeout, f.Waiting = time.Minute, func() { f.says(s.Close()) }
		f.says(f.open().Close())
	})
}

func TestOnlyThisFoldersDeadLockIsTakenBack(t *testing.T) {
	f := newFolder(t, true)
	kill(f.open())
	ok(t, os.CopyFS("elsewhere", os.DirFS(".terraform")))
	if f.elsewhere().keptOut().Transient {
		t.Fatal("the lock is said to end by itself")
	}
	f.says(f.open("Took back").Close())

	kill(f.open())
	slot, _ := f.Backend.Slot("default")
	locked, _ := errors.AsType[*backend.LockedError](slot.Lock(t.Context(), backend.LockInfo{}))
	ok(t, slot.ForceUnlock(t.Context(), locked.Holder.ID))
	ok(t, slot.Lock(t.Context(), backend.LockInfo{ID: "1", Who: "a colleague"}))
	f.refuses("a colleague")
}

func TestSecretsAreInPrivateFiles(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no modes")
	}
	f := newFolder(t, false)
	f.apply(made(0, "a"))
	f.apply(made(0, "b"))
	f.crash(1, 2)
	for _, path := range f.files() {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, count := range []int{0, 1, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f := newFolder(b, false)
			updates := make([]state.Update, count)
			for i := range updates {
				updates[i] = made(i, strings.Repeat("x", 100))
			}
			for b.Loop() {
				_ = os.Remove(stateFile)
				s := f.open()
				for _, u := range updates {
					ok(b, s.Record(u))
				}
				f.says(s.Close())
			}
		})
	}
}

func TestOutcomeOfALockRequest(t *testing.T) {
	named := &backend.LockedError{Holder: backend.LockInfo{ID: "1"}}
	for _, c := range []struct {
		err        error
		leftBehind bool
		want       lockOutcome
	}{
		{nil, true, lockTaken},
		{named, true, lockRefused},
		{&backend.LockedError{}, false, lockRefused},
		{&backend.LockedError{}, true, lockUnknown},
		{errors.New("no answer"), false, lockUnknown},
	} {
		if got := outcomeOf(c.err, c.leftBehind); got != c.want {
			t.Errorf("%v, %t: got %d, want %d", c.err, c.leftBehind, got, c.want)
		}
	}
}
