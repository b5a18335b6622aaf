package mock

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider"
)

// Source keeps an object a made-up one when it moves to another type. A shared provider does that, with no stand-in before it.
type Source struct{ provider.Source }

// Shared gives the provider that is not configured.
func (s Source) Shared(ctx context.Context, a addr.Provider) (provider.Provider, error) {
	p, err := s.Source.Shared(ctx, a)
	if err != nil {
		return nil, err
	}
	return mover{p}, nil
}

type mover struct{ provider.Provider }

func (m mover) Move(ctx context.Context, from addr.Provider, stored provider.Stored, typeName string) (provider.Snapshot, hcl.Diagnostics) {
	moved, diags := m.Provider.Move(ctx, from, stored, typeName)
	if MadeUp(stored.Private) {
		moved.Private = stored.Private
	}
	return moved, diags
}

func (m mover) Unwrap() provider.Provider { return m.Provider }
