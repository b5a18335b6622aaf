// Package outfile decides whether a file that a user names for output may be written. None may take the place of a state,
// of what is kept beside one, or of configuration.
package outfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// Kind is what is to be written.
type Kind int

// Other is a plan, a report, a log or generated configuration. State takes the place of the selected state, and Target
// is any state that objects are added to.
const (
	Other Kind = iota
	JSON
	Backup
	State
	Target
)

// Guard knows the files that some roots need. With only its Env, it goes by names and contents.
type Guard struct {
	Env  sys.Env
	Dirs []*workdir.Dir
	// States are files of state besides those that the Dirs were initialised for.
	States []string
	// Used are the files that the command has another use for. Any may be empty.
	Used []string
}

// Check refuses a path that must not be written, and says what to do.
func (g Guard) Check(path string, kind Kind) error {
	if info, err := g.Env.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // a device or a pipe
	}
	if why := g.objection(path, kind); why != "" {
		return fmt.Errorf("the path %s %s.\n\nName another file", path, why)
	}
	return nil
}

func (g Guard) objection(path string, kind Kind) string {
	f := g.locate(path)
	own, others := g.states()
	role, ofOthers := f.roleAmong(others)
	if !ofOthers {
		role, _ = f.roleAmong(own)
	}
	role = max(role, f.roleByName())
	switch {
	case slices.ContainsFunc(g.Used, f.is):
		return "has another use in this command"
	case slices.ContainsFunc(g.Dirs, f.isInDataOf):
		return "has another use in the data folder"
	case role == besideState:
		return "is kept for a state's history or lock, or for a state that a run has saved"
	case role == liveState && kind == State && ofOthers:
		return "belongs to another workspace, and only a run there may replace it"
	case role == liveState && kind != State && kind != Target:
		return "is the state of a workspace"
	case role == backupOfState && (kind != Backup || ofOthers):
		return "is kept for the backup of a state"
	case slices.ContainsFunc(g.Dirs, f.isSourceOf), f.named(configurationName) && holdsText(g.Env, path):
		return "is a part of the configuration"
	case kind == JSON && (f.named(configurationName) || f.named(stateOrPlanName)):
		return "is a name for state, a plan or configuration"
	case kind == JSON && !holdsOutput(g.Env, path):
		return "holds a state, a plan or something else that is no JSON output"
	case kind == Other && holdsState(g.Env, path):
		return "holds a state"
	}
	return ""
}

// states lists the local files of the selected workspaces, and of the others.
func (g Guard) states() (own, others []string) {
	own = slices.Clone(g.States)
	for _, dir := range g.Dirs {
		for workspace, path := range dir.LocalStates() {
			if workspace == dir.Workspace {
				own = append(own, path)
			} else {
				others = append(others, path)
			}
		}
		if named := dir.StateFiles.State; named != "" {
			own = append(own, dir.Env.Abs(named))
		}
	}
	return own, others
}

// file is a path as it was given, and where that leads.
type file struct {
	env         sys.Env
	given, real string
}

func (g Guard) locate(path string) file {
	return file{g.Env, g.Env.Abs(path), durable.RealPath(g.Env, path)}
}

func (f file) is(other string) bool {
	return other != "" && (durable.RealPath(f.env, other) == f.real || workdir.SameFile(f.env, other, f.real))
}

func (f file) isSourceOf(dir *workdir.Dir) bool {
	names := slices.Collect(maps.Keys(dir.Parser.Sources()))
	return slices.ContainsFunc(names, func(name string) bool { return workdir.SameFile(dir.Env, name, f.real) })
}

// isInDataOf leaves the rest of the data folder free, as it is a common place for plans.
func (f file) isInDataOf(dir *workdir.Dir) bool {
	data := dir.Env.Abs(dir.DataDir)
	notes := []string{workdir.WorkspaceFile(data), workdir.BackendFile(data), modules.ManifestPath(data)}
	return slices.ContainsFunc(notes, f.is) || filepath.Dir(f.real) == durable.RealPath(f.env, data) && f.named(journalName)
}

// CreatePrivate opens a file that only its owner can read, or a device or pipe.
func CreatePrivate(env sys.Env, path string) (*os.File, error) {
	file, err := os.OpenFile(env.Path(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, sys.Named(path, err)
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
		err = file.Chmod(0o600)
	}
	if err != nil {
		return nil, errors.Join(sys.Named(path, err), file.Close())
	}
	return file, nil
}
