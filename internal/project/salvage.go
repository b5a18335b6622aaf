package project

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// salvageSettings reads what opening state needs. A fault there only warns: the backend that init noted stands in.
func salvageSettings(dir *workdir.Dir) (*config.Module, hcl.Diagnostics) {
	settings, diags := dir.Parser.Settings(".")
	return settings, diag.Soften(diags)
}

func (r *Run) openState(ctx context.Context, m *config.Module) (*workdir.State, hcl.Diagnostics) {
	if file := r.Dir.StateFiles.State; r.Salvage && file != "" {
		if _, err := r.Dir.Env.Stat(file); errors.Is(err, fs.ErrNotExist) {
			return nil, diag.Error(nil, "State file not found",
				"There is no file %s, so -from-state has nothing to go by. Correct the name that -state gives.", file)
		}
	}
	if !r.Salvage || r.Dir.NamesTestState() {
		return r.Dir.OpenState(ctx, m, *r.Options.State)
	}
	b, err := r.Dir.SavedBackend()
	if err != nil || b.Type == "" {
		return r.Dir.OpenState(ctx, m, *r.Options.State)
	}
	// A block that can still be read and names another place means that the folder is not set up for the state that is meant.
	if m.Backend != nil {
		if t, settings, diags := r.Dir.BlockSettings(m); !diags.HasErrors() && !b.Describes(t, settings) {
			return r.Dir.OpenState(ctx, m, *r.Options.State)
		}
	}
	keys, diags := r.Dir.Keys(ctx, m)
	if diags.HasErrors() {
		return nil, diags
	}
	s, more := r.Dir.OpenStateAt(ctx, b, r.Dir.Workspace, keys, *r.Options.State)
	return s, append(diags, more...)
}

// testHelper is the module that stands in for the folder's own, if the state is that of a test's helper.
func (r *Run) testHelper() *state.Helper {
	if r.State == nil {
		return nil
	}
	return r.State.State().Helper
}

// skippedProvisioners tells a destroy from state of the clean-up that it leaves undone, as after a kill amid a provisioner.
func (r *Run) skippedProvisioners(p *plan.Plan) hcl.Diagnostics {
	if p == nil || !p.FromState {
		return nil
	}
	onDestroy := func(provisioner *config.Provisioner) bool { return provisioner.OnDestroy }
	var skipped []string
	for _, c := range p.Changes {
		if c.Action != plan.Delete || c.Addr.Deposed != "" || !p.Prior.Objects[c.Addr].Tainted {
			continue
		}
		if block := r.Program.Resource(c.Addr.Instance); block != nil && slices.ContainsFunc(block.Provisioners, onDestroy) {
			skipped = append(skipped, c.Addr.String())
		}
	}
	if skipped == nil {
		return nil
	}
	command := "loam untaint"
	if file := r.Dir.StateFiles.State; file != "" {
		command += " -state=" + file
	}
	return diag.Warning(nil, "Destroy provisioners will not run",
		"These are tainted, as their creation failed or was cut off. To have their destroy provisioners run, first give each to %q:%s",
		command, diag.List(skipped))
}
