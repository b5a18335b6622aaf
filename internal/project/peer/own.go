package peer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/loam-iac/loam/internal/project"
)

// This file gives loam's own plan a mirror too, so that its data sources do not rewrite what a saved plan is to deploy.

// Host has a run, which has started no provider yet, plan in a copy of its folders. Links that leave those are not followed.
func (c *Copy) Host(run *project.Run) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	m, err := newMirror(run.Dir, run.Program.Tree, filepath.Join(c.top, "own"))
	if err != nil {
		return err
	}
	run.WorkIn(m.place(m.root), func(path string) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.closed {
			return errClosed
		}
		return m.detach(path)
	})
	return m.build()
}

// detach has a write to a path, which starts at the root, stay in the mirror that has been built.
func (m *mirror) detach(path string) error {
	if path = filepath.FromSlash(path); filepath.VolumeName(path) != "" || os.IsPathSeparator(path[0]) {
		return errors.New("its output_path is absolute, so both plans would overwrite the real file, which a saved plan may be " +
			"about to deploy; make the path relative, as with path.module")
	}
	at := m.place(m.root)
	for part := range strings.SplitSeq(path, string(filepath.Separator)) {
		at = filepath.Join(at, part)
		if !isAbove(m.top, at) {
			return errors.New("its output_path leads above the top of the file system")
		}
		if info, err := os.Lstat(at); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		target, err := filepath.EvalSymlinks(at)
		if err == nil && isAbove(m.top, target) {
			at = target
			continue
		}
		if err := replaceLink(at, target); err != nil {
			return fmt.Errorf("its output_path cannot be kept in the private copy: %w", err)
		}
	}
	return nil
}

// replaceLink puts a copy in the place of a link to a file, and a folder of links in that of one to a folder.
func replaceLink(link, target string) error {
	if err := os.Remove(link); err != nil {
		return err
	}
	info, err := os.Stat(target)
	switch {
	case err != nil:
		return nil // it led nowhere
	case info.Mode().IsRegular():
		return copyFile(target, link)
	case !info.IsDir():
		return nil
	}
	entries, _ := os.ReadDir(target) // a folder may let users through and not be listed
	err = os.Mkdir(link, 0o700)
	for _, entry := range entries {
		err = errors.Join(err, os.Symlink(filepath.Join(target, entry.Name()), filepath.Join(link, entry.Name())))
	}
	return err
}
