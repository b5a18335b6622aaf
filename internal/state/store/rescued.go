package store

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state"
)

// rescue saves the state of an interrupted run that cannot be stored. An earlier file with other objects is moved aside.
func (s *Store) rescue(result *state.State) error {
	sealed, err := s.opts.Encryption.Seal(state.Encode(result))
	if err != nil {
		return err
	}
	path := s.opts.Env.Path(s.paths.rescued)
	if earlier, err := os.ReadFile(path); err == nil && !s.supersedes(result, path) {
		err = os.Rename(path, s.opts.Env.Path(s.paths.stem+"."+hash(earlier)[:8]+rescuedSuffix))
		if err != nil {
			return err
		}
	}
	return durable.Replace(s.opts.Env, s.paths.rescued, sealed)
}

func (s *Store) rescuedFiles() (paths []string) {
	entries, _ := s.opts.Env.ReadDir(s.paths.dir) // what cannot be listed cannot be used either
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), filepath.Base(s.paths.stem)+".") && strings.HasSuffix(e.Name(), rescuedSuffix) {
			paths = append(paths, s.opts.Env.Path(filepath.Join(s.paths.dir, e.Name())))
		}
	}
	return paths
}

// retireRescued leaves each file that may be the only record of an object.
func (s *Store) retireRescued(stored *state.State) {
	for _, path := range s.rescuedFiles() {
		if s.supersedes(stored, path) {
			_ = os.Remove(path) // the next run tries again
		}
	}
}

// supersedes reports whether a state tracks every object of a file, at any address.
func (s *Store) supersedes(present *state.State, path string) bool {
	plain, _ := s.readBackup(path) // what cannot be read does not decode
	held, err := state.Decode(plain)
	if err != nil {
		return false
	}
	tracked := tally(present)
	for object, n := range tally(held) {
		if tracked[object] < n {
			return false
		}
	}
	return true
}

// realObject goes by the address only where there is no ID.
type realObject struct{ typeName, id, address string }

// tally counts, since some types give many objects the same ID.
func tally(s *state.State) map[realObject]int {
	counts := map[realObject]int{}
	for a, record := range s.Objects {
		if a.Mode != addr.Managed {
			continue
		}
		object := realObject{typeName: a.Type, id: record.RemoteID()}
		if object.id == "" {
			object.address = a.String()
		}
		counts[object]++
	}
	return counts
}
