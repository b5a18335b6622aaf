package project

import (
	"cmp"
	"context"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// withSpec adds to the folder's configuration the run's document, and what state recalls of earlier ones. The state may be nil.
func (r *Run) withSpec(ctx context.Context, folder *config.Tree, stored *state.State) (*config.Tree, hcl.Diagnostics) {
	stored = cmp.Or(stored, state.New())
	if r.Spec == nil && !spec.Holds(stored) {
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
			diags = append(diags, diag.Map(diag.Failure("Provider is not available", err), func(d *hcl.Diagnostic) {
				d.Subject = need.At
			})...)
			continue
		}
		described[source] = schemas.Config()
	}
	program.Record(described)
	return program.Tree, diags
}

func (s *Saved) compileSpec() {
	var diags hcl.Diagnostics
	var program *spec.Program
	s.document, diags = spec.Parse(s.Spec.Name, s.Spec.Data)
	if !diags.HasErrors() {
		program, diags = s.document.Compile(settingsOf(s.folder), s.Plan.Prior)
	}
	if diags.HasErrors() {
		s.refusals = diag.Errors(diags)
		return
	}
	s.Tree = program.Tree
}

// checkAlone keeps a document and a configuration from sharing a state, where each would delete the other's objects.
func checkAlone(folder *config.Tree, stored *state.State) hcl.Diagnostics {
	if len(folder.Resources)+len(folder.Calls)+len(folder.Outputs) > 0 {
		return diag.Error(nil, "Folder has a configuration of its own",
			"Beside -spec-file, the .tf files of a folder can only say where state is kept. Run the Spec in a folder without "+
				"resources, modules or outputs.")
	}
	for _, a := range stored.Addrs() {
		if a.Mode == addr.Managed && spec.ID(a.Instance) == "" {
			return diag.Error(nil, "State belongs to a configuration",
				"It holds %s, which no Spec made, and which this run would delete. Use another folder or workspace.", a)
		}
	}
	return nil
}

// settingsOf is as much of a configuration as opens its state.
func settingsOf(folder *config.Tree) *config.Tree {
	m := config.NewModule(folder.Dir)
	m.Backend = folder.Backend
	m.Encryption = folder.Encryption
	m.Variables = folder.Variables
	m.Locals = folder.Locals
	return &config.Tree{Module: m, Host: folder.Host}
}

// checkSpec refuses a plan that goes against a document, or against what state recalls of one.
func (r *Run) checkSpec(p *plan.Plan) hcl.Diagnostics {
	if p == nil {
		return nil
	}
	if diags := r.checkSpecIsGiven(p); diags != nil {
		return diags
	}
	return cmp.Or(r.Spec, &spec.Document{}).CheckProtected(p)
}

// checkSpecIsGiven refuses a plan that removes a document's objects only because the flag was forgotten. Another tool
// that writes the state drops their origin, so an address will do, unless it could as well be that of a block named spec.
func (r *Run) checkSpecIsGiven(p *plan.Plan) hcl.Diagnostics {
	if r.Spec != nil || p.Mode != plan.Normal {
		return nil
	}
	tree := r.Program.Tree
	onlySettings := len(tree.Resources)+len(tree.Calls)+len(tree.Removed) == 0
	for _, c := range p.Changes {
		record := p.Prior.Objects[c.Addr]
		id := spec.ID(c.Addr.Instance)
		if record == nil || id == "" || c.Reason != plan.DeleteNoConfig {
			continue
		}
		const colonsInID = 2
		bySpec := record.Origin != nil || onlySettings || strings.Count(id, ":") >= colonsInID
		if bySpec && (c.Action == plan.Delete || onlySettings) {
			return diag.Error(nil, "Spec is missing",
				"%s came from a Spec. Give that with -spec-file or, to delete this object, name it in \"loam destroy -target\".", c.Addr)
		}
	}
	return nil
}

// Locator gives the addresses of Spec IDs, by the run's document or else by its state.
func (r *Run) Locator() func(id string) (addr.Instance, bool) {
	found := spec.Addresses(r.State.State())
	return func(id string) (addr.Instance, bool) {
		if at, ok := cmp.Or(r.Spec, &spec.Document{}).Address(id); ok {
			return at, true
		}
		at, ok := found[id]
		return at, ok
	}
}

// Watch follows the run's Kubernetes objects, as kube.Watcher.Wait does. A resource with a healthPolicy fails at once,
// since the built-in rule might call it ready where its own would not.
func (r *Run) Watch(ctx context.Context, report func([]kube.Status)) []kube.Status {
	const reason = "its healthPolicy is KCL, which loam does not run; take that out, or do without -watch"
	var others []kube.Status
	unjudged := map[string]string{}
	stored := r.State.State()
	for _, a := range cmp.Or(r.Spec, &spec.Document{}).WithHealthPolicy() {
		switch record := stored.Objects[addr.Object{Instance: a}]; {
		case record == nil:
		case record.Provider.Provider == addr.BuiltinKube:
			unjudged[kube.StoredKey(record.Attrs)] = reason
		default:
			others = append(others, kube.Status{ID: spec.ID(a), Message: reason, Failed: true})
		}
	}
	secrets := kubeSecrets(stored)
	masked := func(statuses []kube.Status) []kube.Status {
		for i := range statuses {
			statuses[i].Message = secrets.Mask(statuses[i].Message)
		}
		return statuses
	}
	all := r.Watcher.Wait(ctx, unjudged, func(changed []kube.Status) { report(masked(changed)) })
	return append(masked(all), others...)
}

// kubeSecrets are the sensitive values of the Kubernetes objects, which their conditions may quote.
func kubeSecrets(stored *state.State) *secret.Set {
	secrets := &secret.Set{}
	for a, record := range stored.Objects {
		if record.Provider.Provider == addr.BuiltinKube && len(record.Sensitive) > 0 {
			secrets.Add(secret.At(a.Block(), kube.StoredValue(record.Attrs), record.Sensitive))
		}
	}
	return secrets
}
