package gcs

import (
	"context"
	"fmt"
	"strings"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/cloud/google"
	"github.com/loam-iac/loam/internal/state/backend"
)

// annex keeps each item in an object named STATE.loam-ITEM. No such name ends as a state's does, and a policy that grants
// the names that begin as the state's covers it. A slash would leave a folder behind in a bucket that has real folders.
type annex struct {
	folder *folder
	stem   string
}

func (s *slot) Annex() backend.Annex { return annex{s.folder, s.name + ".loam-"} }

func (s *slot) Protection() string { return s.keys.KMS }

func orNoRoom(err error) error {
	if google.Denied(err) {
		return fmt.Errorf("%w: %w", backend.ErrNoRoom, err)
	}
	return err
}

func (a annex) List(ctx context.Context) (names []string, err error) {
	objects, err := a.folder.bucket.List(ctx, a.stem, false)
	for _, object := range objects {
		// One with a dot belongs to a workspace whose own name begins with the stem.
		if name := strings.TrimPrefix(object, a.stem); !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	return names, orNoRoom(err)
}

func (a annex) Get(ctx context.Context, name string) (backend.Content, error) {
	found, err := a.folder.get(ctx, a.stem+name)
	return found, orNoRoom(err)
}

func (a annex) Put(ctx context.Context, name string, data []byte, over backend.Version) (backend.Version, error) {
	version, err := a.folder.put(ctx, google.Upload{Name: a.stem + name, Data: data}, over)
	return version, orNoRoom(err)
}

func (a annex) Remove(ctx context.Context, names ...string) error {
	all, ctx := spawn.WithContext(ctx)
	all.SetLimit(google.Parallel)
	for _, name := range names {
		all.Go(func() error { return a.folder.bucket.Delete(ctx, a.stem+name, google.Condition{}) })
	}
	return orNoRoom(all.Wait())
}
