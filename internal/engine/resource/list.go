package resource

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/provider"
)

// Search is what a list block asks for.
type Search struct {
	Config Config
	// Objects is a bool, and Limit a whole number.
	Objects, Limit cty.Value
}

// Known reports whether the search can be made.
func (q Search) Known() bool { return q.Config.Known() && q.Objects.IsKnown() && q.Limit.IsKnown() }

// ValidateList has the provider check a search as far as it is known.
func (s Subject) ValidateList(q Search) hcl.Diagnostics {
	return s.quietly(call{config: q.Config}, func(ctx context.Context) hcl.Diagnostics {
		return s.Provider.ValidateList(ctx, s.Addr.Type, q.Config.Value, q.Objects, q.Limit)
	})
}

// List validates a known search, and makes it. It gives up once interrupt is cancelled, as it has no result to lose.
func (s Subject) List(interrupt context.Context, q Search) (found []provider.Listed, diags hcl.Diagnostics) {
	// What is found by a secret is likely to bear it, with no mark.
	hidden := slices.Concat(q.Config.Sensitive, q.Config.Ephemeral)
	s.Door.observer.Secrets.Add(secret.At(s.Addr.Block(), q.Config.Value, hidden))
	limit, _ := q.Limit.AsBigFloat().Int64()
	diags = s.ValidateList(q)
	if diags.HasErrors() || limit == 0 {
		return nil, diags
	}
	more := s.quietly(call{config: q.Config}, func(ctx context.Context) (diags hcl.Diagnostics) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(interrupt, cancel)()
		request := provider.ListRequest{Type: s.Addr.Type, Config: q.Config.Value, Limit: limit, Objects: q.Objects.True()}
		found, diags = s.Provider.List(ctx, request)
		return diags
	})
	return found, append(diags, more...)
}

// Find is an Import that is not reported.
func (s Subject) Find(id string, identity cty.Value) (Object, hcl.Diagnostics) {
	return s.complete(call{}, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		return s.find(ctx, id, identity)
	})
}

// GenerateConfig gives the arguments that the provider would write for an object, or cty.NilVal if it cannot tell.
func (s Subject) GenerateConfig(o Object) (arguments cty.Value, diags hcl.Diagnostics) {
	if !s.Traits.GeneratesConfig {
		return cty.NilVal, nil
	}
	diags = s.quietly(call{prior: o}, func(ctx context.Context) (diags hcl.Diagnostics) {
		arguments, diags = s.Provider.GenerateConfig(ctx, s.Addr.Type, o.Value)
		return diags
	})
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	return arguments, diags
}
