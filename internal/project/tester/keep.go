package tester

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
)

// Keeper has a file for each state that holds real objects, for the case that the process is killed outright.
type Keeper struct {
	Env  sys.Env
	Dir  string
	Seal func(plain []byte) ([]byte, error)
}

const keptPrefix, keptSuffix = "test-", ".tfstate"

// Kept lists the files of tests that were killed, or are still running.
func Kept(env sys.Env, dir string) []string {
	entries, _ := env.ReadDir(dir) // with no folder there are none
	var names []string
	for _, e := range entries {
		if matches, _ := filepath.Match(keptPrefix+"*"+keptSuffix, e.Name()); matches {
			names = append(names, filepath.Join(dir, e.Name()))
		}
	}
	return names
}

func makesRealObjects(p addr.Provider) bool { return p != addr.BuiltinTerraform }

func hasDestroyProvisioner(tree *config.Tree) bool {
	for module := range tree.All() {
		for _, r := range module.Resources {
			if slices.ContainsFunc(r.Provisioners, func(p *config.Provisioner) bool { return p.OnDestroy }) {
				return true
			}
		}
	}
	return false
}

// restPerWrite keeps writing to a tenth of the time, however large the state.
const restPerWrite = 9

// keptFile is the file of one state.
type keptFile struct {
	*Keeper
	memory *memory
	path   string

	mu sync.Mutex
	// edits is how many of the memory's it has.
	edits     int64
	discarded bool
}

// flush lets one write serve all who have waited for it.
func (f *keptFile) flush(wanted int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.discarded || f.edits >= wanted {
		return
	}
	f.edits = f.memory.edits.Load()
	s, _ := f.memory.remains()
	if f.memory.provisions.Load() || len(s.Pending) > 0 || slices.ContainsFunc(s.Providers(), makesRealObjects) {
		_ = f.write(f.path, s) // a test must run in a folder that cannot be written, too
	} else {
		_ = os.Remove(f.Env.Path(f.path)) // there may be none
	}
}

func (f *keptFile) discard() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.discarded = true
	_ = os.Remove(f.Env.Path(f.path)) // there may be none
}

// follow keeps a state's file up to date in the background, and at once on flush. discard ends that, and removes the file.
func (k *Keeper) follow(m *memory) (flush func(edits int64), discard func()) {
	file := &keptFile{Keeper: k, memory: m, path: filepath.Join(k.Dir, keptPrefix+m.snapshot().Lineage+keptSuffix)}
	stop := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-m.changed:
			}
			started := time.Now()
			file.flush(m.edits.Load())
			select {
			case <-stop:
				return
			case <-time.After(restPerWrite * min(time.Since(started), time.Second)):
			}
		}
	})
	return file.flush, sync.OnceFunc(func() {
		close(stop)
		writer.Wait()
		file.discard()
	})
}

func (k *Keeper) write(path string, s *state.State) error {
	data, err := k.Seal(state.Encode(s))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(k.Env.Path(k.Dir), 0o755); err != nil {
		return err
	}
	return durable.ReplaceLazily(k.Env, path, data)
}
