package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/project/outfile"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// Save writes a plan of the run to a file, with all that applying it needs but the providers, and what the run has said.
func (r *Run) Save(p *plan.Plan, said hcl.Diagnostics, path string) hcl.Diagnostics {
	saved, diags := r.Keep(p, said)
	if diags.HasErrors() {
		return diags
	}
	return saved.Write(r.Dir, path)
}

// Write saves a plan that Keep gave in this folder.
func (s *Saved) Write(dir *workdir.Dir, path string) hcl.Diagnostics {
	guard := outfile.Guard{Env: dir.Env, Dirs: []*workdir.Dir{dir}}
	if err := guard.Check(path, outfile.Other); err != nil {
		return diag.Failure(cannotSave, err)
	}
	data, diags := s.Bytes()
	if diags.HasErrors() {
		return diags
	}
	return diag.Failure(cannotSave, planfile.Write(dir.Env, path, data))
}

const cannotSave = "Plan cannot be saved"

// Keep gives a plan that can be applied once the run is closed, as if it had been saved and read again.
func (r *Run) Keep(p *plan.Plan, said hcl.Diagnostics) (*Saved, hcl.Diagnostics) {
	p = new(*p)
	p.Record = plan.Record{Root: rootName(r.Dir.Env.Dir), Workspace: r.Dir.Workspace, Messages: plan.Messages(said)}
	place, err := r.backendToSave()
	if err != nil {
		return nil, diag.Failure(cannotSave, err)
	}
	f := &planfile.File{
		Plan: p, Sources: r.Dir.Parser.ModuleSources(), Modules: map[addr.Module]planfile.Module{}, Backend: place,
		EnvDigest: r.Dir.Declared.EnvDigest(),
	}
	if r.Spec != nil {
		f.Spec = &planfile.Spec{Name: r.Spec.Name, Data: r.Spec.Data}
	}
	if len(r.Providers.Store.Lock.Providers) > 0 {
		f.Lock = r.Providers.Store.Lock.Bytes()
	}
	for tree := range r.Program.Tree.All() {
		f.Modules[tree.Path] = planfile.Module{Dir: tree.Dir, Source: tree.Source, Version: tree.Version}
	}
	tree := r.Program.Tree
	return &Saved{File: f, Tree: tree, Parser: r.Dir.Parser, folder: tree, seal: r.State.Keys.Plan().Seal}, nil
}

// Bytes is the file of a plan that Keep gave, encrypted as its root asks.
func (s *Saved) Bytes() ([]byte, hcl.Diagnostics) {
	if diags := s.CheckAlone(cannotSave); diags != nil {
		return nil, diags
	}
	data, err := planfile.Encode(s.File)
	if err == nil {
		data, err = s.seal(data)
	}
	return data, diag.Failure(cannotSave, err)
}

// CheckAlone refuses, under a summary, a plan whose next round would need more of this one than state holds.
func (s *Saved) CheckAlone(summary string) hcl.Diagnostics {
	if len(s.Plan.Carried) == 0 {
		return nil
	}
	return diag.Error(nil, summary,
		"Its rounds must be applied by one command, with `loam apply -allow-deferral`, because:%s", diag.List(s.Plan.Carried))
}

// Following is the same configuration and options, for a run that is to find the state as another has left it.
func (s *Saved) Following(left *state.State) *Saved {
	next := *s
	next.File = new(*s.File)
	next.Plan = new(*s.Plan)
	next.Plan.Prior = left
	next.overtaken = "Another run has changed the state since the root was applied, so its waiting deletes were not made. Plan again."
	return &next
}

// rootName tells the working folder from the other roots of its repository, and says nothing of this machine.
func rootName(root string) string {
	for top := root; filepath.Dir(top) != top; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil && top != root {
			return filepath.ToSlash(root[len(top)+1:])
		} else if err == nil {
			break
		}
	}
	return filepath.Base(root)
}

// Saved is a plan file, with the configuration that it holds.
type Saved struct {
	*planfile.File
	Tree   *config.Tree
	Parser *config.Parser

	// folder and document are what Tree is made of.
	folder   *config.Tree
	document *spec.Document
	// refusals are the errors of a document that an earlier release took. Its plan can be shown, but not applied.
	refusals hcl.Diagnostics
	// plain marks a file that was not encrypted.
	plain bool
	// given are the values that the folder had for variables before the plan's took their place.
	given *inputs.Set
	// overtaken is set by Following, and says what it means that the state is not as expected.
	overtaken string
	// seal is set by Keep.
	seal func([]byte) ([]byte, error)
}

// ReadSaved opens the content of a plan file. The error wraps planfile.ErrNotPlan for a file of another kind.
func ReadSaved(ctx context.Context, dir *workdir.Dir, data []byte) (*Saved, error) {
	opened, err := dir.OpenPlan(ctx, data)
	if err != nil {
		return nil, err
	}
	f, err := planfile.Decode(opened)
	if err != nil {
		return nil, err
	}
	s := &Saved{File: f, plain: workdir.IsPlainPlan(data), Parser: config.NewSnapshotParser(f.Sources)}
	s.given = dir.Inputs.Clone()
	s.Parser.Shared = dir.Parser.Shared
	var diags hcl.Diagnostics
	s.Tree, diags = s.Parser.Load(rootOf(f.Plan), func(parent *config.Tree, call *config.Call) (config.Found, hcl.Diagnostics) {
		return config.Found(f.Modules[parent.Path.Child(call.Name)]), nil
	})
	if diags.HasErrors() && !f.Plan.FromState {
		return nil, fmt.Errorf("its configuration cannot be loaded: %s", diags.Error())
	}
	hosts := map[addr.Provider]string{}
	for p := range f.Plan.ProviderSchemas {
		if p.Host == addr.DefaultHost || p.Host == addr.TerraformHost {
			hosts[addr.Provider{Namespace: p.Namespace, Type: p.Type}] = p.Host
		}
	}
	s.Tree.Host = func(p addr.Provider) string { return cmp.Or(hosts[p], addr.DefaultHost) }
	s.folder = s.Tree
	if f.Spec != nil {
		s.compileSpec()
	}
	return s, nil
}

// rootOf is the folder of the module that a plan was made with.
func rootOf(p *plan.Plan) string {
	if p.FromState && p.Prior.Helper != nil {
		return p.Prior.Helper.Dir
	}
	return "."
}

// OpenSaved opens the run that applies a saved plan. It refuses a plan that no longer fits the folder or the state.
func OpenSaved(ctx context.Context, dir *workdir.Dir, saved *Saved, o Options) (*Run, hcl.Diagnostics) {
	if saved.Backend.Workspace != dir.Workspace {
		return nil, diag.Error(nil, "Saved plan is for another workspace",
			"The plan was made in the workspace %q, and %q is selected. Select that one to apply it.", saved.Backend.Workspace,
			dir.Workspace)
	}
	if saved.EnvDigest != dir.Declared.EnvDigest() {
		return nil, diag.Error(nil, "Saved plan is for another environment",
			"%s gave this root other env settings when the plan was made, so it may now reach another account. Plan again.", loamfile.Name)
	}
	if saved.refusals != nil {
		return nil, saved.refusals
	}
	if dir.StateFiles.State == "" && saved.Backend.StateFile != "" {
		dir.StateFiles.State = saved.Backend.StateFile
	}
	o.Salvage = saved.Plan.FromState
	o.Spec = saved.document
	r, diags := start(dir, o)
	if diags.HasErrors() {
		return nil, diags
	}
	defer r.closeOnPanic()
	r.prestart(saved.Plan.Workers())
	r.rules = func() (plan.Rules, hcl.Diagnostics) { return saved.Plan.Rules, nil }
	b, problems := saved.backendToApply(ctx, dir)
	diags = slices.Concat(diags, problems, r.checkLock(saved), r.restoreVariables(saved))
	if !diags.HasErrors() {
		keys, more := saved.keysToApply(ctx, dir)
		if saved.plain && !more.HasErrors() {
			more = append(more, dir.AdmitPlainPlan(ctx, keys)...)
		}
		diags = append(diags, more...)
		if !diags.HasErrors() {
			access := *o.State
			access.Plans = true
			r.State, more = dir.OpenStateAt(ctx, b, dir.Workspace, keys, access)
			diags = append(diags, more...)
		}
	}
	if !diags.HasErrors() {
		if isStale(saved.Plan.Prior, r.State.State()) {
			diags = append(diags, saved.Stale(cmp.Or(saved.overtaken,
				"The state has changed since the plan was made, or is another one. Plan again."))...)
		}
	}
	return r.compile(ctx, saved.folder, diags)
}

// Stale is the Extra of the error for a plan that no longer fits the state.
type Stale struct{}

// Stale is that error. It speaks of a saved plan only for one that has come from a file.
func (s *Saved) Stale(detail string) hcl.Diagnostics {
	summary := "Plan is stale"
	if s.seal == nil {
		summary = "Saved plan is stale"
	}
	stale := diag.Error(nil, summary, "%s", detail)
	stale[0].Extra = Stale{}
	return stale
}

// isStale does not go by the serial alone: a run can leave a pending operation, or be under way, and not have changed that.
func isStale(then, now *state.State) bool {
	return now.Lineage != then.Lineage || now.Serial != then.Serial || then.Run != nil || !now.Same(then.Unfinished)
}

func (r *Run) checkLock(saved *Saved) hcl.Diagnostics {
	then, err := lockfile.Parse(saved.Lock, lockfile.Name)
	if err != nil {
		return diag.Failure("Saved plan is damaged", err)
	}
	if !maps.EqualFunc(then.Providers, r.Providers.Store.Lock.Providers, func(a, b lockfile.Entry) bool { return a.Version == b.Version }) {
		return diag.Error(nil, "Inconsistent dependency lock file",
			"The plan was made with other provider versions than %s now has. Plan again.", lockfile.Name)
	}
	return nil
}

// restoreVariables gives the variables the values of the plan. Ephemeral ones are not in it, and must be given again.
func (r *Run) restoreVariables(saved *Saved) hcl.Diagnostics {
	var diags hcl.Diagnostics
	declared := saved.Tree.Variables
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		v := declared[name]
		planned, stored := saved.Plan.Variables[name]
		if given, flagged := r.Dir.Inputs.Flagged(v); flagged && stored && !sameInput(v, given, planned) {
			diags = append(diags, diag.Error(nil, "Variable differs from the saved plan",
				"The plan was made with another value of %q. Leave it out, or plan again with the new one.", name)...)
		}
		if stored {
			r.Dir.Inputs.Fix(name, planned)
		} else if slices.Contains(saved.Plan.Ephemeral, name) {
			if _, given := r.Dir.Inputs.For(v); !given {
				diags = append(diags, diag.Error(&v.Range, "No value for required variable",
					"%q is ephemeral, so the plan does not hold the value that it was made with. Give it again with -var, "+
						"-var-file or TF_VAR_%[1]s.", name)...)
			}
		}
	}
	if r.Salvage {
		return diags
	}
	return append(diags, diag.Errors(r.Dir.Inputs.Check(declared, false))...)
}

func sameInput(v *config.Variable, a, b cty.Value) bool {
	convertedA, errA := value.Convert(a, v.Type)
	convertedB, errB := value.Convert(b, v.Type)
	return errA == nil && errB == nil && value.Equal(convertedA, convertedB)
}
