package loam_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loam-iac/loam"
)

// faultyStore asks a function before each call. Lock asks after, so that the lock is taken all the same.
type faultyStore struct {
	memoryStore
	fault func(method string) error
}

func (s *faultyStore) Read(ctx context.Context) ([]byte, error) {
	if err := s.fault("Read"); err != nil {
		return nil, err
	}
	return s.memoryStore.Read(ctx)
}

func (s *faultyStore) Write(ctx context.Context, state []byte) error {
	if err := s.fault("Write"); err != nil {
		return err
	}
	return s.memoryStore.Write(ctx, state)
}

func (s *faultyStore) Lock(ctx context.Context, info loam.LockInfo) error {
	return errors.Join(s.memoryStore.Lock(ctx, info), s.fault("Lock"))
}

func (s *faultyStore) Unlock(ctx context.Context, id string) error {
	if err := s.fault("Unlock"); err != nil {
		return err
	}
	return s.memoryStore.Unlock(ctx, id)
}

func TestStoresOfOneFolderAreKeptApart(t *testing.T) {
	folder := copyOf(t, "testdata/network")
	first, second := &memoryStore{name: "first"}, &memoryStore{name: "second"}
	root := open(t, folder, loam.Options{Store: first})
	must(t, root.Init(t.Context(), loam.InitOptions{}))
	must(t, planOf(t, root).Save("plan"))

	for want, o := range map[string]loam.Options{"for another state": {Store: second}, "needs that store": {}} {
		other := open(t, folder, o)
		refused(t, got(other.LoadPlan(t.Context(), "plan")).err, want)
	}
	got(root.Apply(t.Context(), got(root.LoadPlan(t.Context(), "plan")).must(t))).must(t)
	equal(t, strings.Contains(string(first.state), "network-east"), true)
	equal(t, first.holder, nil)
	equal(t, planOf(t, root).HasChanges(), false)
	equal(t, planOf(t, open(t, folder, loam.Options{Store: second})).HasChanges(), true)
	_, err := os.Stat(filepath.Join(folder, "terraform.tfstate"))
	equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestAStoreDoesNotHideABackend(t *testing.T) {
	folder := copyOf(t, "testdata/estate/network")
	must(t, open(t, folder, loam.Options{}).Init(t.Context(), loam.InitOptions{}))
	root := open(t, folder, loam.Options{Store: &memoryStore{name: "s"}})
	refused(t, root.Init(t.Context(), loam.InitOptions{}), "two places")
	refused(t, got(root.Plan(t.Context(), loam.PlanOptions{})).err, "two places")
	write(t, folder, "main.tf", "")
	refused(t, got(root.Plan(t.Context(), loam.PlanOptions{})).err, "set up for the local backend")
}

func TestAPlanThatMetALockCanBeTriedAgain(t *testing.T) {
	store := &memoryStore{name: "s"}
	root := open(t, copyOf(t, "testdata/network"), loam.Options{Store: store})
	plan := planOf(t, root)
	holder := loam.LockInfo{ID: "1", Who: "a@b", Operation: "x", Created: time.Unix(1, 0)}
	must(t, store.Lock(t.Context(), holder))
	equal(t, cause[*loam.LockedError](t, got(root.Apply(t.Context(), plan)).err).Holder, holder)
	must(t, store.Unlock(t.Context(), "1"))
	got(root.Apply(t.Context(), plan)).must(t)
}

// TestNoCallOfAStoreCanLoseAnObject fails each call that an apply makes in turn, by a panic or with an outage from then on.
func TestNoCallOfAStoreCanLoseAnObject(t *testing.T) {
	errDown := errors.New("the database is down")
	for _, panics := range []bool{true, false} {
		var mu sync.Mutex
		left, met := -1, ""
		store := &faultyStore{memoryStore: memoryStore{name: "s"}, fault: func(method string) error {
			mu.Lock()
			defer mu.Unlock()
			if left--; left == 0 {
				met = method
				if panics {
					panic("hunter2")
				}
			}
			if met != "" && !panics {
				return errDown
			}
			return nil
		}}
		options := loam.Options{Store: store}
		if !panics {
			options.Env = []string{"LOAM_RETRY_FOR=0s"}
		}
		root, folder := withPlugin(t, `resource "test_object" "a" { name = "a" }`, options)
		for nth := 1; ; nth++ {
			plan := planOf(t, root)
			left = nth
			err := got(root.Apply(t.Context(), plan)).err
			method := met
			left, met = -1, ""
			if method == "" {
				must(t, err)
				equal(t, nth > 4, true)
				break
			}
			if panics {
				equal[any](t, cause[*loam.PanicError](t, err).Value, "hunter2")
				equal(t, strings.Contains(err.Error(), "hunter2"), false)
				equal(t, store.holder == nil, method != "Unlock")
			} else if !errors.Is(err, errDown) {
				t.Errorf("call %d, %s: %v", nth, method, err)
			}
			converge(t, root)
			objects := filepath.Join(folder, "remote", "objects")
			equal(t, len(got(os.ReadDir(objects)).must(t)), 1)
			got(root.Apply(t.Context(), got(root.Plan(t.Context(), loam.PlanOptions{Destroy: true})).must(t))).must(t)
			equal(t, len(got(os.ReadDir(objects)).must(t)), 0)
		}
	}
}
