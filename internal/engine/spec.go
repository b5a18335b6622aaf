package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"k8s.io/client-go/rest"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/kubeconfig"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/schema"
	"github.com/loam-iac/loam/internal/secretstore"
	"github.com/loam-iac/loam/internal/settings"
	"github.com/loam-iac/loam/internal/spec"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/workdir"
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

// pinRecorded lets the providers of a state's Spec objects describe their types.
func pinRecorded(ctx context.Context, pool *workdir.Providers, s *state.State) {
	if spec.Holds(s) {
		// A provider that is left out for an error is reported when it is asked for.
		program, _ := new(spec.Document).Compile(&config.Tree{Module: config.NewModule(".")}, s)
		pin(ctx, pool, program, false)
	}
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

// pin says how each provider of a program is got and run. Unless it is to reach objects, no secret is read for it.
func pin(ctx context.Context, pool *workdir.Providers, program *spec.Program, reach bool) {
	pool.Pinned = map[addr.Provider]workdir.Pin{}
	for source, need := range program.Providers {
		if source == addr.BuiltinKube {
			pool.Kube.Secret = (&secretstore.Reader{Config: program.Secrets}).Read
			pool.Kube.Cluster = func(ctx context.Context) (*rest.Config, error) { return cluster(ctx, need.Context) }
			continue
		}
		pool.Pinned[source] = func() (found providers.Package, env []string, err error) {
			if reach {
				values, err := resolve(ctx, need.Context)
				if err != nil {
					return found, nil, err
				}
				for _, key := range slices.Sorted(maps.Keys(values)) {
					env = append(env, key+"="+values[key])
				}
			}
			found, err = pool.Store.Ensure(ctx, source, need.Version, providers.Options{})
			return found, env, err
		}
	}
}

// resolve gives the values of a context with their secrets read.
func resolve(ctx context.Context, c spec.Context) (map[string]string, error) {
	values, store := maps.Clone(c.Values), &secretstore.Reader{Config: c.Store}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if c.Secret(key) {
			secret, err := store.Read(ctx, values[key])
			if err != nil {
				return nil, fmt.Errorf("%s of the context cannot be read: %w", key, err)
			}
			values[key] = string(secret)
		}
	}
	return values, nil
}

// cluster looks for the kubeconfig in Kusion's order.
func cluster(ctx context.Context, c spec.Context) (*rest.Config, error) {
	values, err := resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	if content := values[spec.KubeConfigContent]; content != "" {
		return kubeconfig.FromContent([]byte(content))
	}
	expand := func(path string) string {
		return settings.ExpandHome(strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(path))
	}
	if paths := filepath.SplitList(os.Getenv("KUBECONFIG")); values[spec.KubeConfigPath] == "" && len(paths) > 0 {
		return kubeconfig.FromFiles(paths...)
	}
	return kubeconfig.FromFiles(expand(cmp.Or(values[spec.KubeConfigPath], c.KubeConfig, "~/.kube/config")))
}
