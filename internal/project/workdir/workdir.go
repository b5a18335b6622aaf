// Package workdir is the folder that loam runs in: its configuration, workspace, backend and installed providers.
package workdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/engine/pace"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/install/cliconfig"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/project/provenance"
	"github.com/loam-iac/loam/internal/provider/plugin"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Dir is the working folder of a run.
type Dir struct {
	// Env has the folder's path, against which all others are resolved, and the run's variables.
	Env sys.Env
	// Root is the folder of the root module: ".", unless validate is given another.
	Root string
	// DataDir is .terraform, or TF_DATA_DIR.
	DataDir string
	// Cwd is the folder in which loam was started, before any -chdir.
	Cwd       string
	Workspace string
	Parser    *config.Parser
	Inputs    *inputs.Set
	// Declared is what loam.hcl says of the root. Env, Workspace and Inputs have taken it in.
	Declared loamfile.Settings
	// Turns and Windows are shared by the roots of one command.
	Turns   *session.Turns
	Windows *pace.Windows
	// Supplied, if set, keeps the state of a root that has no backend block.
	Supplied backend.Backend
	// StateFiles are the flags that redirect the local backend.
	StateFiles StateFiles
	// StampBackup has the local backend keep each backup under a name of its own.
	StampBackup bool
	// Settings is the user's CLI configuration, read on first use.
	Settings func() (*cliconfig.Config, error)
	// Describe gives what `show -json` prints, for a backend that keeps that beside the state. It may be nil.
	Describe func(context.Context, *state.State) ([]byte, error)

	early    *eval.Early
	catalogs *plugin.Catalogs
	// trees is nil for a root that is alone, which asks git anew for each run.
	trees *provenance.Trees
}

// StateFiles are the values of -state, -state-out and -backup.
type StateFiles struct {
	State, StateOut, Backup string
}

// WorkspaceVariable overrides the selected workspace.
const WorkspaceVariable = "TF_WORKSPACE"

// DataDir is the folder for what init installs and notes.
func DataDir(env sys.Env) string { return cmp.Or(env.Get("TF_DATA_DIR"), ".terraform") }

// Shared is what the roots of one command have in common.
type Shared struct {
	Files    *loamfile.Reader
	Catalogs plugin.Catalogs
	Turns    session.Turns
	Windows  pace.Windows
	trees    provenance.Trees
}

// Open reads loam.hcl, the selected workspace and the values of variables. The Dir is usable even with errors.
func Open(env sys.Env, cwd string, parser *config.Parser, variables []inputs.Flag) (*Dir, hcl.Diagnostics) {
	return openAlone(env, cwd, cwd, parser, variables)
}

// OpenBelow is Open as if loam had been started in the folder itself, but for loam.hcl: with no repository, that is looked for up to top.
func OpenBelow(env sys.Env, top string, parser *config.Parser, variables []inputs.Flag) (*Dir, hcl.Diagnostics) {
	return openAlone(env, env.Dir, top, parser, variables)
}

func openAlone(env sys.Env, cwd, top string, parser *config.Parser, variables []inputs.Flag) (*Dir, hcl.Diagnostics) {
	shared := &Shared{Files: loamfile.NewReader(env, top)}
	d, diags := shared.Open(env, cwd, parser, variables)
	d.trees = nil
	return d, diags
}

// Open is the function of that name, for one root of several.
func (s *Shared) Open(env sys.Env, cwd string, parser *config.Parser, variables []inputs.Flag) (*Dir, hcl.Diagnostics) {
	declared, diags := s.Files.For(env)
	if forced := env.Get(WorkspaceVariable); forced != "" && declared.Workspace != "" && forced != declared.Workspace {
		diags = append(diags, diag.Error(nil, "Invalid workspace", "%s gives this root the workspace %q, and %s is %q. Unset that.",
			loamfile.Name, declared.Workspace, WorkspaceVariable, forced)...)
	}
	if len(declared.Env) > 0 {
		env = env.With(declared.Variables()...)
	}
	if declared.Workspace != "" {
		env = env.With(WorkspaceVariable + "=" + declared.Workspace)
	}
	d := &Dir{Env: env, Root: ".", DataDir: DataDir(env), Cwd: cwd, Parser: parser, Declared: declared, catalogs: &s.Catalogs}
	d.trees = &s.trees
	d.Turns = &s.Turns
	d.Windows = &s.Windows
	d.Settings = sync.OnceValues(func() (*cliconfig.Config, error) { return cliconfig.Load(env) })
	var flags []inputs.Flag
	for _, name := range declared.VarFiles {
		if _, err := env.Stat(name); err != nil {
			diags = append(diags, diag.Error(nil, "Variables file is missing",
				"%s gives this root the file %s, which is not there. Paths in var_files are from each root.", loamfile.Name, name)...)
			continue
		}
		flags = append(flags, inputs.Flag{File: true, Text: name})
	}
	var more hcl.Diagnostics
	d.Inputs, more = inputs.Collect(env, parser, append(flags, variables...), ".")
	diags = append(diags, more...)
	var err error
	d.Workspace, err = d.selectedWorkspace()
	if err != nil {
		diags = append(diags, diag.Failure("Invalid workspace", err)...)
	}
	return d, diags
}

func (d *Dir) makeDataDir() error {
	return sys.Named(d.DataDir, os.MkdirAll(d.Env.Path(d.DataDir), 0o755))
}

// WorkspaceFile is the file that names the selected workspace.
func WorkspaceFile(dataDir string) string { return filepath.Join(dataDir, "environment") }

func (d *Dir) selectedWorkspace() (string, error) {
	name := d.Env.Get(WorkspaceVariable)
	if name == "" {
		data, err := d.Env.ReadFile(WorkspaceFile(d.DataDir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return backend.DefaultWorkspace, err
		}
		name = cmp.Or(strings.TrimSpace(string(data)), backend.DefaultWorkspace)
	}
	if err := backend.CheckWorkspaceName(name); err != nil {
		return backend.DefaultWorkspace, err
	}
	return name, nil
}

// SelectWorkspace makes a workspace the one that later commands use.
func (d *Dir) SelectWorkspace(name string) error {
	err := d.makeDataDir()
	if err == nil {
		err = d.Env.WriteFile(WorkspaceFile(d.DataDir), []byte(name))
	}
	if err != nil {
		return fmt.Errorf("cannot select the workspace: %w", err)
	}
	d.Workspace = name
	d.early = nil
	return nil
}

// WithInputs is the same folder with other values for its variables.
func (d *Dir) WithInputs(values *inputs.Set) *Dir {
	other := *d
	other.Inputs = values
	other.early = nil
	return &other
}

// EvalEnv is what expressions can learn of the folder.
func (d *Dir) EvalEnv() eval.Env {
	return eval.Env{System: d.Env, Workspace: d.Workspace, Cwd: d.Cwd, Inputs: d.Inputs.For}
}

// Early evaluates what is needed before the configuration is whole.
func (d *Dir) Early() *eval.Early {
	if d.early == nil {
		d.early = eval.NewEarly(d.EvalEnv())
	}
	return d.early
}
