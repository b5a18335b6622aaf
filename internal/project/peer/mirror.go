package peer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/workdir"
)

const (
	stateFile        = "terraform.tfstate"
	workspacesFolder = "terraform.tfstate.d"
)

// written are the names in a root that a peer may write to. None of them may be a link to the real thing.
var written = []string{
	".terraform", lockfile.Name, stateFile, stateFile + ".backup", "." + stateFile + ".lock.info", workspacesFolder,
	"errored.tfstate", "crash.log",
}

// dropped are the blocks of the root's settings that the peer must not see.
var dropped = []string{"backend", "cloud"}

// mirror stands for the whole file system under another folder, so that every relative path leads to the same content.
// The folders of modules, and those above them, are made anew. Configuration files are copied, and all else is linked.
type mirror struct {
	top, root string
	// made has the folders to make, by their real paths. Those of modules are true.
	made map[string]bool
}

func newMirror(dir *workdir.Dir, tree *config.Tree, top string) (*mirror, error) {
	root, err := filepath.EvalSymlinks(dir.Env.Dir)
	if err != nil {
		return nil, err
	}
	m := &mirror{top: top, root: root, made: map[string]bool{}}
	for module := range tree.All() {
		if filepath.IsAbs(module.Dir) {
			continue // the peer reads it where it is
		}
		folder := filepath.Join(root, module.Dir)
		m.made[folder] = true
		for folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
			if _, known := m.made[folder]; !known {
				m.made[folder] = false
			}
		}
	}
	return m, nil
}

// place is where a real path is in the mirror.
func (m *mirror) place(path string) string {
	return filepath.Join(m.top, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

func (m *mirror) build() error {
	for folder, isModule := range m.made {
		err := os.MkdirAll(m.place(folder), 0o700)
		if err != nil {
			return err
		}
		entries, err := os.ReadDir(folder)
		// A folder on the way may let users through and not be listed.
		if err != nil && (isModule || !errors.Is(err, fs.ErrPermission)) {
			return err
		}
		if !isModule && len(entries) > crowd && isShared(folder) {
			continue
		}
		for _, entry := range entries {
			err = m.add(folder, entry)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// crowd is how many entries of a shared folder are worth linking. Those of a busy /tmp would take seconds, and are no part of a root.
const crowd = 1000

func isShared(folder string) bool {
	info, err := os.Stat(folder)
	return err == nil && info.Mode()&fs.ModeSticky != 0
}

func (m *mirror) add(folder string, entry fs.DirEntry) error {
	name := entry.Name()
	path := filepath.Join(folder, name)
	_, isMade := m.made[path]
	isWritten := folder == m.root && slices.ContainsFunc(written, func(w string) bool { return strings.EqualFold(w, name) })
	switch {
	case isMade && isWritten && name != ".terraform":
		return fmt.Errorf("%s holds a module, and the peer needs that name; move the module", path)
	case isMade || isWritten || path == filepath.Dir(m.top):
		return nil
	case m.made[folder] && config.IsFile(name) && name[0] != '.' && !entry.IsDir():
		return m.copyConfiguration(path)
	}
	return os.Symlink(path, m.place(path))
}

func (m *mirror) copyConfiguration(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if filepath.Dir(path) == m.root {
		text = withoutSettings(path, text, dropped)
	}
	if !isJSON(path) {
		text = withRealPaths(text, filepath.ToSlash(m.top), filepath.VolumeName(m.root))
	}
	return writePrivate(m.place(path), text)
}
