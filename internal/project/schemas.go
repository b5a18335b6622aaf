package project

import (
	"context"

	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// StateSchemas describes the types in a state. It starts no provider whose schemas are cached.
func StateSchemas(ctx context.Context, dir *workdir.Dir, s *state.State) (map[plan.Type]*schema.Resource, error) {
	providers, err := dir.Providers()
	if err != nil {
		return nil, err
	}
	defer func() { _ = providers.Close() }() // a process that will not end is killed
	pinRecorded(ctx, providers, s)
	types := map[plan.Type]*schema.Resource{}
	for a, record := range s.Objects {
		t := plan.Type{Provider: record.Provider.Provider, Mode: a.Mode, Name: a.Type}
		if _, seen := types[t]; seen {
			continue
		}
		schemas, err := providers.Schemas(ctx, providers.AsLocked(t.Provider))
		if err != nil {
			return nil, err
		}
		types[t] = schemas.Resource(t.Mode, t.Name)
	}
	return types, nil
}

// ConfigSchemas describes the types and the providers that the configuration uses.
func (r *Run) ConfigSchemas(ctx context.Context) (map[plan.Type]*schema.Resource, map[addr.Provider]*schema.Block, error) {
	types := map[plan.Type]*schema.Resource{}
	providers := map[addr.Provider]*schema.Block{}
	described := map[addr.Provider]provider.Schemas{}
	for p := range r.Program.Tree.RequiredProviders() {
		schemas, err := r.Providers.Schemas(ctx, p)
		if err != nil {
			return nil, nil, err
		}
		described[p], providers[p] = schemas, schemas.Config()
	}
	for tree := range r.Program.Tree.All() {
		for at, block := range tree.Resources {
			p := tree.ProviderNamed(block.Provider.Name)
			types[plan.Type{Provider: p, Mode: at.Mode, Name: at.Type}] = described[p].Resource(at.Mode, at.Type)
		}
	}
	return types, providers, nil
}

// Description is all that a provider says of itself.
type Description struct {
	Schemas   provider.Schemas
	Functions map[string]function.Function
}

// Described has each provider that the configuration or the state needs.
func (r *Run) Described(ctx context.Context) (map[addr.Provider]Description, error) {
	all := map[addr.Provider]Description{}
	for p := range r.Providers.Required(r.Program.Tree, r.State.State()) {
		schemas, err := r.Providers.Schemas(ctx, p)
		if err != nil {
			return nil, err
		}
		functions, err := r.Providers.Functions(ctx, p)
		if err != nil {
			return nil, err
		}
		all[p] = Description{schemas, functions}
	}
	return all, nil
}
