package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/schema"
	"github.com/loam-iac/loam/internal/spec"
	"github.com/loam-iac/loam/internal/state"
)

// withSpec adds to the folder's configuration the run's document, and what state recalls of earlier ones. The state may be nil.
func (r *Run) withSpec(ctx context.Context, folder *config.Tree, stored *state.State) (*config.Tree, hcl.Diagnostics) {
	if stored = cmp.Or(stored, state.New()); r.Spec == nil && !spec.Holds(stored) {
		return folder, nil
	}
	if r.Spec != nil {
		if diags := checkAlone(folder, stored); diags != nil {
			return folder, diags
		}
		folder = settingsOf(folder)
	}
	program, diags := cmp.Or(r.Spec, &spec.Document{}).Compile(folder, stored)
	if r.Idle {
		diags = diag.Errors(diags) // the warnings are about reaching objects
	}
	if diags.HasErrors() {
		return folder, diags
	}
	if r.Spec == nil {
		// Those that were started from the lock file have neither the recorded version nor the recorded context.
		fresh, err := r.Dir.Providers()
		if err != nil {
			return folder, diag.Failure("Providers cannot be found", err)
		}
		_ = r.Providers.Close() // a process that will not end is killed
		fresh.Keys, fresh.Kube, r.Providers = r.Providers.Keys, r.Providers.Kube, fresh
	}
	pin(ctx, r.Providers, program, r.State != nil && !r.Idle)
	described := map[addr.Provider]*schema.Block{}
	for source, need := range program.Providers {
		if need.At != nil && !r.Idle {
			r.Providers.Prestart(source)
		}
	}
	for source, need := range program.Providers {
		if need.At == nil {
			continue
		}
		schemas, err := r.Providers.Schemas(ctx, source)
		if err != nil {
			diags = append(diags, diag.Map(diag.Failure("Provider is not available", err), func(d *hcl.Diagnostic) { d.Subject = need.At })...)
			continue
		}
		described[source] = schemas.Config()
	}
	program.Record(described)
	return program.Tree, diags
}

func (s *Saved) compileSpec() error {
	var diags hcl.Diagnostics
	if s.document, diags = spec.Parse(s.Spec.Name, s.Spec.Data); !diags.HasErrors() {
		var program *spec.Program
		program, diags = s.document.Compile(settingsOf(s.folder), s.Plan.Prior)
		s.Tree = program.Tree
	}
	if diags.HasErrors() {
		return fmt.Errorf("the Spec in it cannot be loaded: %s", diags.Error())
	}
	return nil
}

// checkAlone keeps a document and a configuration from sharing a state, where each would delete the other's objects.
func checkAlone(folder *config.Tree, stored *state.State) hcl.Diagnostics {
	if len(folder.Resources)+len(folder.Calls)+len(folder.Outputs) > 0 {
		return diag.Error(nil, "Folder has a configuration of its own",
			"Beside -spec-file, the .tf files of a folder can only say where state is kept. Run the Spec in a folder without resources, modules or outputs.")
	}
	for _, a := range stored.Addrs() {
		if a.Mode == addr.Managed && spec.ID(a.Instance) == "" {
			return diag.Error(nil, "State belongs to a configuration", "It holds %s, which no Spec made, and which this run would delete. Use another folder or workspace.", a)
		}
	}
	return nil
}

// settingsOf is as much of a configuration as opens its state.
func settingsOf(folder *config.Tree) *config.Tree {
	m := config.NewModule(folder.Dir)
	m.Backend, m.Encryption, m.Variables, m.Locals = folder.Backend, folder.Encryption, folder.Variables, folder.Locals
	return &config.Tree{Module: m, Host: folder.Host}
}

// checkSpecIsGiven refuses a plan that deletes a document's objects only because the flag was forgotten.
func (r *Run) checkSpecIsGiven(p *plan.Plan) hcl.Diagnostics {
	if r.Spec != nil || p == nil || p.Mode != plan.Normal {
		return nil
	}
	for _, c := range p.Changes {
		if record := p.Prior.Objects[c.Addr]; c.Action == plan.Delete && record != nil && record.Origin != nil && c.Reason == plan.DeleteNoConfig {
			return diag.Error(nil, "Spec is missing", "%s came from a Spec. Give that with -spec-file or, to delete its objects, run \"loam destroy\".", c.Addr)
		}
	}
	return nil
}

// Locator gives the addresses of Spec IDs, by the run's document or else by its state.
func (r *Run) Locator() func(id string) (addr.Instance, bool) {
	found := map[string]addr.Instance{}
	for a := range r.State.State().Objects {
		found[spec.ID(a.Instance)] = a.Instance
	}
	return func(id string) (addr.Instance, bool) {
		if at, ok := cmp.Or(r.Spec, &spec.Document{}).Address(id); ok {
			return at, true
		}
		at, ok := found[id]
		return at, ok && id != ""
	}
}
