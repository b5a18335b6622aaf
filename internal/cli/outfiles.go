package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/loam-iac/loam/internal/base/sys/logs"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/outfile"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// outputFlags are all that name a file to write.
var outputFlags = []struct {
	name string
	kind outfile.Kind
}{
	{"json-into", outfile.JSON}, {"out", outfile.Other}, {"junit-xml", outfile.Other},
	{"generate-config-out", outfile.Other}, {"generate-moved-out", outfile.Other},
	{"backup", outfile.Backup}, {"backup-out", outfile.Backup}, {"state-out", outfile.State},
}

// checkOutputs comes before a command does anything, and reports whether it may write the files that its flags name.
func (a *app) checkOutputs() bool {
	guard := outfile.Guard{Env: a.env}
	for _, flag := range outputFlags {
		path := a.cmd.String(flag.name)
		kind := flag.kind
		noFile := path == "" || path == "-" && (kind == outfile.Backup || kind == outfile.JSON)
		if noFile || kind == outfile.State && a.isSourceState(path) {
			continue
		}
		if strings.HasPrefix(flag.name, "generate-") && !a.isNew(path) {
			return false
		}
		if kind == outfile.State && a.cmd.Name == "mv" {
			kind = outfile.Target
		}
		if guard.Dirs == nil {
			// The command reports the faults. It alone reads each -var-file, which may be a pipe.
			dir, _ := workdir.Open(a.env, a.cwd, config.NewParser(a.env), nil)
			guard.Dirs = []*workdir.Dir{dir}
			guard.States = a.namedStates()
		}
		guard.Used = a.filesBeside(flag.name)
		if a.fail("File of -"+flag.name+" cannot be written", guard.Check(path, kind)) {
			return false
		}
	}
	return true
}

// isNew refuses a file for generated configuration that exists.
func (a *app) isNew(name string) bool {
	_, err := os.Lstat(a.env.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return true
	}
	a.refuse("File for generated configuration exists", "%s is in the way. Name a file that does not exist yet.", name)
	return false
}

func (a *app) isSourceState(path string) bool {
	source := a.cmd.String("state")
	return source != "" && (a.env.Abs(source) == a.env.Abs(path) || workdir.SameFile(a.env, source, path))
}

func (a *app) namedStates() (paths []string) {
	for _, flag := range []string{"state", "state-out"} {
		if path := a.cmd.String(flag); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// filesBeside are those that the command may read or write other than through a flag, whether or not they exist yet.
func (a *app) filesBeside(flag string) (paths []string) {
	if strings.Contains(a.cmd.ArgsUsage, "FILE") {
		paths = a.cmd.Args().Slice()
	}
	for _, other := range outputFlags {
		if path := a.cmd.String(other.name); other.name != flag && path != "-" {
			paths = append(paths, path)
		}
	}
	paths = append(paths, a.cmd.String("plan"), a.cmd.String("spec-file"))
	for _, list := range []string{"backend-config", "target-file", "exclude-file"} {
		paths = append(paths, a.cmd.StringSlice(list)...)
	}
	for _, v := range a.variables {
		if v.File {
			paths = append(paths, v.Text)
		}
	}
	return paths
}

// startLog drops the log, the providers' too, rather than add it to a file that must stay as it is.
func (a *app) startLog() error {
	var refusal error
	if path := a.env.Get("TF_LOG_PATH"); path != "" {
		refusal = outfile.Guard{Env: a.env}.Check(path, outfile.Other)
	}
	if refusal != nil {
		refusal = fmt.Errorf("TF_LOG_PATH cannot be used: %w", refusal)
		a.env = a.env.With("TF_LOG_PATH=" + os.DevNull)
	}
	return errors.Join(refusal, logs.Start(a.env))
}
