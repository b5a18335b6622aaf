package unpack

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// Copy copies the folder from into to, keeping links as links and leaving out version control's own folders.
func Copy(from, to string) error {
	return os.CopyFS(to, workTree{os.DirFS(from).(linkFS)})
}

type linkFS interface {
	fs.ReadLinkFS
	fs.ReadDirFS
}

type workTree struct{ linkFS }

func (t workTree) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := t.linkFS.ReadDir(name)
	kept := entries[:0]
	for _, e := range entries {
		if e.Name() != ".git" && e.Name() != ".hg" {
			kept = append(kept, e)
		}
	}
	return kept, err
}

// Link makes to a link to the folder from, or a copy where the system allows no links. from is absolute.
func Link(from, to string) error {
	err := os.Symlink(from, to)
	if err == nil {
		_, err = os.Lstat(to) // Wine reports success, and makes nothing
	}
	if err == nil {
		return nil
	}
	return os.CopyFS(to, os.DirFS(from))
}

// Replace has fill make a folder or link beside target, at the path given, and only then puts it in target's place.
// fill may keep scratch files at that path plus a suffix.
func Replace(target string, fill func(staged string) error) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	staged := filepath.Join(scratch, "new")
	if err := fill(staged); err != nil {
		return err
	}
	if err := os.Rename(target, filepath.Join(scratch, "old")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return robustio.Rename(staged, target)
}
