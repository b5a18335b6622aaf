package peer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
// The folders of modules are copied whole, and those above them are made anew. All else is linked.
type mirror struct {
	top, root string
	// made has the folders to make, by their real paths. Those of modules are true.
	made map[string]bool
	// private has the files that are copied, and the folders whose entries are.
	private map[string]bool
	// links are those among the private files that followLinks has yet to take.
	links []string
	// configure puts a file of configuration in its place.
	configure func(path string, entry fs.DirEntry) error
}

func newMirror(dir *workdir.Dir, tree *config.Tree, top string) (*mirror, error) {
	root, err := filepath.EvalSymlinks(dir.Env.Dir)
	if err != nil {
		return nil, err
	}
	m := &mirror{top: top, root: root, made: map[string]bool{}, private: map[string]bool{}}
	m.configure = m.addPrivate
	for module := range tree.All() {
		if filepath.IsAbs(module.Dir) {
			continue // the peer reads it where it is
		}
		m.made[filepath.Join(root, module.Dir)] = true
	}
	for _, folder := range slices.Collect(maps.Keys(m.made)) {
		m.takeFolder(folder)
	}
	// The rest of the data folder would be linked once a module is in it, and a module may read the rest of its package.
	data := filepath.Join(root, ".terraform")
	if _, isMade := m.made[data]; isMade {
		m.takeFolder(data)
	}
	return m, nil
}

// makeUpTo has a folder made, and those above it.
func (m *mirror) makeUpTo(folder string) {
	for {
		if _, known := m.made[folder]; !known {
			m.made[folder] = false
		}
		if folder == filepath.Dir(folder) {
			return
		}
		folder = filepath.Dir(folder)
	}
}

// leavesOut reports whether a path is a private copy, is one that the peer writes in the root, or holds some root's
// providers, which are large.
func (m *mirror) leavesOut(path string) bool {
	folder := filepath.Dir(path)
	name := filepath.Base(path)
	if isCopyName(name) {
		return true
	}
	if folder == m.root {
		return slices.ContainsFunc(written, func(w string) bool { return strings.EqualFold(w, name) })
	}
	return name == "providers" && filepath.Base(folder) == ".terraform"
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
		// A folder on the way may let users through and not be listed, and that of an artefact may not exist.
		if err != nil && (isModule || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		crowded := !m.private[folder] && len(entries) > crowd && isShared(folder)
		for _, entry := range entries {
			if crowded && !m.private[filepath.Join(folder, entry.Name())] {
				continue
			}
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
	leftOut := m.leavesOut(path)
	switch {
	case isMade && leftOut && folder == m.root && name != ".terraform":
		return fmt.Errorf("%s holds a module, and the peer needs that name; move the module", path)
	case isMade || leftOut:
		return nil
	case m.made[folder] && config.IsFile(name) && name[0] != '.' && !entry.IsDir():
		return m.configure(path, entry)
	case m.private[folder] || m.private[path]:
		return m.addPrivate(path, entry)
	}
	return os.Symlink(m.linkTarget(path, entry), m.place(path))
}

// linkTarget is the real path, unless that is itself a link to something that the mirror has.
func (m *mirror) linkTarget(path string, entry fs.DirEntry) string {
	if entry.Type()&fs.ModeSymlink == 0 {
		return path
	}
	target, _ := filepath.EvalSymlinks(path) // one that leads nowhere is not in the mirror
	if _, isMade := m.made[target]; isMade || m.private[target] || m.private[filepath.Dir(target)] {
		return m.place(target)
	}
	return path
}

// configurePeer copies a file of configuration as the peer must see it.
func (m *mirror) configurePeer(path string, _ fs.DirEntry) error {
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
	err = writePrivate(m.place(path), text)
	if err != nil {
		return err
	}
	return copyStamps(path, m.place(path))
}
