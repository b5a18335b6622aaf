package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/local"
	"github.com/loam-iac/loam/internal/state/history"
)

// shelved is a local state whose history is in memory, where its calls can be seen and made to fail.
type shelved struct {
	backend.Backend
	dir string

	mu    sync.Mutex
	items map[string]backend.Content
	calls []string
	// fault, if set, is asked before and after each change.
	fault func() error
}

type shelvedFile struct {
	backend.File
	room *shelved
}

func (f shelvedFile) Archive() backend.Annex { return f.room }

func newShelved(t testing.TB) *shelved {
	dir := t.TempDir()
	return &shelved{Backend: &local.Backend{Path: filepath.Join(dir, "state")}, dir: dir, items: map[string]backend.Content{}}
}

func (b *shelved) Slot(workspace string) (backend.Slot, error) {
	slot, err := b.Backend.Slot(workspace)
	return shelvedFile{slot.(backend.File), b}, err
}

func (b *shelved) List(context.Context) (names []string, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name := range b.items {
		names = append(names, name)
	}
	return names, nil
}

func (b *shelved) Get(_ context.Context, name string) (backend.Content, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls = append(b.calls, "get "+name)
	return b.item(name), nil
}

func (b *shelved) item(name string) backend.Content {
	if item, found := b.items[name]; found {
		return item
	}
	return backend.Content{Version: backend.Absent}
}

func (b *shelved) change(call string, do func() error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls = append(b.calls, call)
	for _, step := range []func() error{b.fault, do, b.fault} {
		if step == nil {
			continue
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *shelved) Put(_ context.Context, name string, data []byte, over backend.Version) (backend.Version, error) {
	version := backend.Version(hash(data))
	return version, b.change("put "+name, func() error {
		if len(data) > backend.MaxItem {
			return errors.New("the item is too large")
		}
		if b.item(name).Version != over {
			return backend.ErrChanged
		}
		b.items[name] = backend.Content{Data: data, Version: version}
		return nil
	})
}

func (b *shelved) Remove(_ context.Context, names ...string) error {
	return b.change("remove", func() error {
		for _, name := range names {
			delete(b.items, name)
		}
		return nil
	})
}

func openWithHistory(t testing.TB, b backend.Backend, dataDir string, write bool, keep int) *Store {
	t.Helper()
	s, diags := Open(t.Context(), Options{Env: sys.Env{}, Backend: b, DataDir: dataDir, Lock: write, Write: write, History: &History{
		Keep: keep, Reading: true, Command: "apply",
		Source: func(context.Context) history.Source { return history.Source{Commit: strings.Repeat("c", 40)} },
		Masks:  func(...*state.State) history.Mask { return nil },
	}})
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return s
}

func numberedUpdate(key, value int) state.Update {
	at := addr.Instance{Resource: addr.Resource{Type: "terraform_data", Name: "a"}, Key: addr.IntKey(key)}
	record := &state.Record{Attrs: fmt.Appendf(nil, `{"id":"%d","input":%d}`, key, value)}
	record.Provider.Provider = addr.BuiltinTerraform
	return state.Update{Addr: addr.Object{Instance: at}, Object: record}
}

// run stores a snapshot after each update. It fails the test if the state is not stored.
func (b *shelved) run(t testing.TB, keep int, updates ...state.Update) {
	t.Helper()
	s := openWithHistory(t, b, b.dir, true, keep)
	for _, u := range updates {
		if err := errors.Join(s.Record(u), s.Flush()); err != nil {
			t.Fatal(err)
		}
	}
	if diags := s.Close(); diags.HasErrors() {
		t.Fatal(diags)
	}
}

func readPast(t testing.TB, b backend.Backend, dataDir string) (*Past, []history.Run) {
	t.Helper()
	s := openWithHistory(t, b, dataDir, false, 0)
	t.Cleanup(func() { s.Close() })
	past, err := s.Past()
	if err != nil {
		t.Fatal(err)
	}
	runs, err := past.Runs()
	if err != nil {
		t.Fatal(err)
	}
	return past, runs
}

func serialsOf(versions []history.Version) (serials []uint64) {
	for _, v := range versions {
		serials = append(serials, v.Serial)
	}
	return serials
}

func TestSnapshotsOfOneRunAreOneVersion(t *testing.T) {
	b := newShelved(t)
	b.run(t, 2, numberedUpdate(0, 0))
	var many []state.Update
	for i := range 30 {
		many = append(many, numberedUpdate(i, 1))
	}
	b.run(t, 2, many...)
	past, runs := readPast(t, b, b.dir)
	if got := serialsOf(past.Versions); !slices.Equal(got, []uint64{1, 31}) || len(runs) != 2 || len(runs[1].Changes) != 30 {
		t.Errorf("the versions are %v, and the runs %v", got, runs)
	}
}

func TestHistoryTakesFewCalls(t *testing.T) {
	b := newShelved(t)
	for i := range 4 {
		b.calls = nil
		b.run(t, 2, numberedUpdate(0, i))
	}
	if len(b.calls) != 5 || len(b.items) != 4 {
		t.Errorf("a run made the calls %q, and left %d items", b.calls, len(b.items))
	}
}

// A call that fails, or lands with no answer, costs at most that run's record: the version before it can still be read,
// and the next run leaves nothing stray.
func TestHistorySurvivesEachFailure(t *testing.T) {
	for failAt := 1; ; failAt++ {
		b := newShelved(t)
		for i := range 3 {
			b.run(t, 2, numberedUpdate(0, i))
		}
		calls := 0
		b.fault = func() error {
			calls++
			if calls >= failAt {
				return errors.New("the server is down")
			}
			return nil
		}
		b.run(t, 2, numberedUpdate(0, 3))
		b.fault = nil
		b.run(t, 2, numberedUpdate(0, 4))
		past, runs := readPast(t, b, b.dir)
		if got := serialsOf(past.Versions); !slices.Equal(got, []uint64{3, 4, 5}) || len(b.items) != 4 {
			t.Fatalf("after a failure at %d the versions are %v, in %d items", failAt, got, len(b.items))
		}
		for _, label := range []string{"3", "4", "5"} {
			if _, err := past.State(label); err != nil {
				t.Fatalf("after a failure at %d: %v", failAt, err)
			}
		}
		if life := history.Life(runs, "terraform_data.a"); len(life) != 5 {
			t.Fatalf("after a failure at %d the object's life is %v", failAt, life)
		}
		if calls < failAt {
			return
		}
	}
}

// lifeOver reads an object's life, and fails if that takes any version.
func lifeOver(t testing.TB, b *shelved, runs int) (reads int) {
	b.calls = nil
	past, all := readPast(t, b, b.dir)
	if life := history.Life(all, "terraform_data.a[7]"); len(all) != runs || len(life) != runs/10 {
		t.Fatalf("%d runs, of which %d concern the object", len(all), len(life))
	}
	for _, v := range past.Versions {
		if slices.ContainsFunc(b.calls, func(call string) bool { return strings.Contains(call, v.Blob.ID) }) {
			t.Fatalf("the version %d was read", v.Serial)
		}
	}
	if len(past.Versions) != 21 || len(b.calls) < 2 {
		t.Fatalf("there are %d versions, and the calls %q read no page", len(past.Versions), b.calls)
	}
	return len(b.calls)
}

// withRuns has every tenth run change the object 7, and each some others.
func withRuns(t testing.TB, runs, others int) *shelved {
	b := newShelved(t)
	for i := range runs {
		s := openWithHistory(t, b, b.dir, true, 20)
		err := s.Record(numberedUpdate(i%10, i))
		for key := range others {
			err = errors.Join(err, s.Record(numberedUpdate(10+key, i)))
		}
		if diags := s.Close(); err != nil || diags != nil {
			t.Fatal(err, diags)
		}
	}
	return b
}

func TestLogReadsNoVersion(t *testing.T) {
	t.Parallel()
	lifeOver(t, withRuns(t, 40, 200), 40)
}

// BenchmarkLog follows one object through 1,000 runs.
func BenchmarkLog(b *testing.B) {
	room := withRuns(b, 1000, 4)
	reads := 0
	for b.Loop() {
		reads = lifeOver(b, room, 1000)
	}
	b.ReportMetric(float64(reads), "items-read")
}

func TestHistoryOfFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "history-1"))); err != nil {
		t.Fatal(err)
	}
	past, runs := readPast(t, &local.Backend{Path: filepath.Join(dir, "prod.state")}, dir)
	var got []string
	for _, run := range history.Life(runs, "terraform_data.b") {
		c := run.Changes[0]
		who := strings.Join([]string{run.Command, string(run.Outcome), run.Commit, run.Job}, " ")
		got = append(got, fmt.Sprint(who, " ", c.Action, c.Arguments, len(c.Causes)))
	}
	want := []string{
		"apply succeeded abcdef1 https://ci.example/jobs/1 create[] 1",
		"apply succeeded abcdef2 https://ci.example/jobs/2 replace[triggers_replace] 1",
		"state mv succeeded abcdef3 https://ci.example/jobs/3 move[] 0",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if first, err := past.State("1"); err != nil || len(first.Objects) != 301 {
		t.Errorf("the first version: %v", err)
	}
}

func TestOverwrittenStateIsKeptAtASecondTry(t *testing.T) {
	b := newShelved(t)
	b.run(t, 2, numberedUpdate(0, 0))
	clear(b.items) // as if another tool had written it
	calls := 0
	b.fault = func() error {
		calls++
		if calls == 3 {
			return errors.New("the server is busy")
		}
		return nil
	}
	b.run(t, 2, numberedUpdate(0, 1))
	past, runs := readPast(t, b, b.dir)
	if got := serialsOf(past.Versions); !slices.Equal(got, []uint64{1, 2}) || len(runs) != 1 || runs[0].Outcome != history.Succeeded {
		t.Errorf("the versions are %v, and the runs %v", got, runs)
	}
}

func TestLargeRunsKeepTheirOrderAmongSmallOnes(t *testing.T) {
	b := withRuns(t, 2, 1200)
	b.run(t, 20, numberedUpdate(0, -1))
	s := openWithHistory(t, b, b.dir, true, 20)
	err := s.Replace(state.New())
	if diags := s.Close(); err != nil || diags != nil {
		t.Fatal(err, diags)
	}
	_, runs := readPast(t, b, b.dir)
	var sizes []int
	for _, run := range runs {
		sizes = append(sizes, len(run.Changes))
	}
	if want := []int{1201, 1201, 1, 1202}; !slices.Equal(sizes, want) {
		t.Errorf("the runs have %v changes, want %v", sizes, want)
	}
}

// A history that counts as carried is removed where it was, though a version that cannot be read here may have its key elsewhere.
func TestAHistoryWithAnUnreadableVersionIsNotCarried(t *testing.T) {
	for _, spoilt := range []bool{false, true} {
		from := newShelved(t)
		to := newShelved(t)
		from.run(t, 5, numberedUpdate(0, 0))
		for name := range from.items {
			if spoilt && strings.HasPrefix(name, "history-") {
				delete(from.items, name)
			}
		}
		from.run(t, 5, numberedUpdate(0, 1))
		source := openWithHistory(t, from, from.dir, true, 5)
		target := openWithHistory(t, to, to.dir, true, 5)
		carried, err := target.Inherit(source)
		if carried == spoilt || (err != nil) != spoilt {
			t.Errorf("with a spoilt version: %t; carried: %t, %v", spoilt, carried, err)
		}
		source.Close()
		target.Close()
	}
}
