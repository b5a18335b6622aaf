package store

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/state/backend"
)

const (
	filePrefix    = "loam-"
	journalSuffix = ".journal"
	claimSuffix   = ".lock"
	rescuedSuffix = ".recovered.tfstate"
	damagedSuffix = ".damaged"
)

// paths are the files that the store keeps for one slot.
type paths struct{ dir, stem, journal, claim, rescued string }

func pathsOf(dir, name string) paths {
	stem := filepath.Join(dir, name)
	return paths{dir, stem, stem + journalSuffix, stem + claimSuffix, stem + rescuedSuffix}
}

// nameFor names a slot's files. A local state goes by the way to it from the data folder: that tells apart two working
// folders which share a data folder, and stays the same when a working folder is moved with its own.
func nameFor(env sys.Env, slot backend.Slot, dataDir string) string {
	identity := slot.Identity()
	if _, local := slot.(backend.File); local {
		if relative, err := filepath.Rel(durable.RealPath(env, dataDir), identity); err == nil {
			identity = filepath.ToSlash(relative)
		}
	}
	return filePrefix + hash([]byte("of " + identity))[:12]
}

// labelName is the name under which a journal of version 1 was stored.
func labelName(location string) string { return filePrefix + hash([]byte("at " + location))[:12] }

// refuges are where the files go, in order of choice, when the data folder cannot be written.
func refuges(env sys.Env, dataDir string) (dirs []string) {
	name := hash([]byte(durable.RealPath(env, dataDir)))[:12]
	if cache := env.CacheDir(); cache != "" {
		dirs = append(dirs, filepath.Join(cache, "journals", name))
	}
	return append(dirs, filepath.Join(env.TempDir(), filePrefix+strconv.Itoa(os.Geteuid())+"-"+name))
}

// kept lists the files with a suffix that any store of this data folder has left.
func (s *Store) kept(suffix string) (found []paths) {
	for i, dir := range append([]string{s.opts.DataDir}, refuges(s.opts.Env, s.opts.DataDir)...) {
		if i > 0 && !sys.IsPrivate(dir) {
			continue
		}
		entries, _ := s.opts.Env.ReadDir(dir) // what cannot be listed cannot be used either
		for _, e := range entries {
			if ours, _ := filepath.Match(filePrefix+"????????????"+suffix, e.Name()); ours {
				found = append(found, pathsOf(dir, e.Name()[:len(e.Name())-len(suffix)]))
			}
		}
	}
	return found
}
