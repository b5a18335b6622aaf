package project

import (
	"bytes"
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
)

// backendToSave says where the run's state lives. Plan files are passed around, so it has no credentials.
func (r *Run) backendToSave() (planfile.Backend, error) {
	b := r.State.Backend
	path := r.Dir.StateFiles.State
	if path != "" {
		b = workdir.Backend{Type: "local", Config: fmt.Appendf(nil, `{"path":%s}`, value.AppendSimpleJSON(nil, cty.StringVal(path)))}
	}
	saved, err := withoutCredentials(b, r.Dir.Workspace)
	saved.StateFile = path
	return saved, err
}

func withoutCredentials(b workdir.Backend, workspace string) (planfile.Backend, error) {
	saved := planfile.Backend{Type: b.Type, Workspace: workspace}
	if b.Type == workdir.SuppliedType {
		saved.Config = b.Config
	}
	if b.Type == "" || b.Type == workdir.SuppliedType {
		return saved, nil
	}
	t, err := catalog.Lookup(b.Type)
	if err != nil {
		return saved, err
	}
	settings, err := t.FromJSON(b.Config)
	if err != nil {
		return saved, err
	}
	open := backend.WithoutCredentials(settings)
	saved.Config, saved.Withheld = backend.ToJSON(open), open.LengthInt() < settings.LengthInt()
	return saved, nil
}

// backendToApply is where a saved plan records what it does.
func (s *Saved) backendToApply(ctx context.Context, dir *workdir.Dir) (workdir.Backend, hcl.Diagnostics) {
	planned := workdir.Backend{Type: s.Backend.Type, Config: s.Backend.Config}
	// Plans of earlier releases tell of -state only by a local backend that their configuration lacks.
	named := s.Backend.StateFile != "" || planned.Type == "local" && s.folder.Backend == nil
	switch {
	case s.Backend.Withheld:
		return withCredentials(dir, s.Backend)
	case named, dir.Supplied != nil, planned.Type == workdir.SuppliedType:
		return planned, nil
	}
	own, known, err := dir.InitialisedBackend()
	if err != nil || !known {
		return planned, diag.Failure("Backend initialization required", err)
	}
	switch dir.Relate(ctx, planned, own) {
	case workdir.SamePlace:
		return planned, nil
	case workdir.OtherAddress:
		// One server can go by two addresses. The folder's is safe if it has the very state that was planned on.
		if s.Plan.Prior.Lineage != "" {
			return own, nil
		}
	case workdir.OtherPlace:
	}
	return own, diag.Error(nil, "Saved plan is for another backend",
		"This folder has been set up to keep its state elsewhere than the plan was made for, so it would not know what the plan does. "+
			`Plan again, or run "loam init" as it was run for the plan.`)
}

// withCredentials takes withheld credentials from the folder. All else must agree, or they could go to another server.
func withCredentials(dir *workdir.Dir, planned planfile.Backend) (workdir.Backend, hcl.Diagnostics) {
	const summary = "Backend initialization required"
	own, err := dir.SavedBackend()
	if err != nil {
		return own, diag.Failure(summary, err)
	}
	open, err := withoutCredentials(own, planned.Workspace)
	if err != nil {
		return own, diag.Failure(summary, err)
	}
	if open.Type != planned.Type || !bytes.Equal(open.Config, planned.Config) {
		return own, diag.Error(nil, summary,
			"A saved plan does not hold the credentials of its %s backend, and this folder is not set up for that backend "+
				"with the same settings. "+`Run "loam init" as it was run for the plan; the credentials may differ.`, planned.Type)
	}
	return own, nil
}

// CheckOrigin refuses a plan that another root has made, as far as that shows, even in a folder that has not been initialised.
func (s *Saved) CheckOrigin(dir *workdir.Dir) hcl.Diagnostics {
	if dir.Supplied != nil || s.Backend.Type == workdir.SuppliedType {
		return diag.Failure("Backend cannot be used", dir.CheckSupplied(workdir.Backend{Type: s.Backend.Type, Config: s.Backend.Config}))
	}
	own, err := dir.SavedBackend()
	if err != nil {
		return diag.Failure("Backend initialization required", err)
	}
	open, err := withoutCredentials(own, dir.Workspace)
	if err != nil {
		return diag.Failure("Backend initialization required", err)
	}
	const summary = "Saved plan is for another root"
	if open.Type != s.Backend.Type || !bytes.Equal(open.Config, s.Backend.Config) {
		return diag.Error(nil, summary, "This folder is not set up for the backend that the plan was made with.")
	}
	// A local state that has been written is told by its lineage. Before that, there is only the folder's name.
	unwritten := (own.Type == "" || own.Type == "local") && s.Plan.Prior.Lineage == ""
	if made := s.Plan.Record.Root; unwritten && made != "" && made != rootName(dir.Env.Dir) {
		return diag.Error(nil, summary, "The plan was made in %s, and this is %s.", made, rootName(dir.Env.Dir))
	}
	return nil
}
