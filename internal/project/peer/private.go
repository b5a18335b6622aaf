package peer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// This file finds and copies what the peer must have to itself, since a write through a link would reach the real thing.

// takeFolder has a folder copied with all that is in it.
func (m *mirror) takeFolder(folder string) {
	if m.private[folder] {
		return
	}
	m.private[folder] = true
	m.makeUpTo(folder)
	entries, _ := os.ReadDir(folder) // build reports that, where it matters
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case m.leavesOut(path):
		case entry.IsDir():
			m.takeFolder(path)
		case entry.Type()&fs.ModeSymlink != 0:
			m.links = append(m.links, path)
		}
	}
}

// followLinks has all copied that the private links lead to.
func (m *mirror) followLinks() {
	for len(m.links) > 0 {
		link := m.links[0]
		m.links = m.links[1:]
		m.takeTarget(link)
	}
}

// takeTarget has what a link leads to copied. A folder above the root is in the mirror already. Only a module's own
// links are followed to folders, or a chain of them could take in the whole disk.
func (m *mirror) takeTarget(link string) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || isAbove(target, m.root) {
		return
	}
	info, err := os.Stat(target)
	switch {
	case err != nil:
	case info.IsDir() && m.inModule(link):
		m.takeFolder(target)
	case info.Mode().IsRegular():
		m.takeFile(target)
	}
}

func (m *mirror) inModule(path string) bool {
	for !m.made[path] && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return m.made[path]
}

// takeFile has a file copied if it exists, and a write to its name stay in the mirror either way.
func (m *mirror) takeFile(path string) {
	m.private[path] = true
	m.makeUpTo(filepath.Dir(path))
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		m.links = append(m.links, path)
	}
}

// isAbove reports whether a path is a folder or leads to it.
func isAbove(path, folder string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(folder+separator, strings.TrimSuffix(path, separator)+separator)
}

// addPrivate copies an entry. One that cannot be read, or has just gone, is left out.
func (m *mirror) addPrivate(path string, entry fs.DirEntry) error {
	if entry.Type()&fs.ModeSymlink != 0 {
		if _, err := os.Stat(path); err != nil {
			return nil
		}
		return os.Symlink(m.linkTarget(path, entry), m.place(path))
	}
	if !entry.Type().IsRegular() {
		return nil
	}
	err := copyFile(path, m.place(path))
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // it was only read
	f, err := createPrivate(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, source)
	return errors.Join(err, f.Close(), copyStamps(from, to))
}

// copyStamps carries over the mode and the time, which archives record and scripts go by.
func copyStamps(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return errors.Join(os.Chtimes(to, info.ModTime(), info.ModTime()), os.Chmod(to, info.Mode().Perm()))
}
