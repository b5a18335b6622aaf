package provider

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
)

// shared borrows an instance for each call, so it outlasts any one of them. It offers only the calls that need no configuration.
type shared struct {
	Unsupported
	entry *entry
}

func (s shared) with(ctx context.Context, call func(Provider) hcl.Diagnostics) hcl.Diagnostics {
	p, release, err := s.entry.borrow(ctx)
	if err != nil {
		return diag.Error(nil, "Cannot start the provider", "%s.", err)
	}
	defer release()
	return call(p)
}

func (s shared) Configure(context.Context, cty.Value) hcl.Diagnostics {
	return refuse("configure", "an instance that is shared")
}

func (s shared) ValidateProvider(ctx context.Context, config cty.Value) hcl.Diagnostics {
	return s.with(ctx, func(p Provider) hcl.Diagnostics { return p.ValidateProvider(ctx, config) })
}

func (s shared) Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) hcl.Diagnostics {
	return s.with(ctx, func(p Provider) hcl.Diagnostics { return p.Validate(ctx, mode, typeName, config) })
}

func (s shared) ValidateList(ctx context.Context, typeName string, config, objects, limit cty.Value) hcl.Diagnostics {
	return s.with(ctx, func(p Provider) hcl.Diagnostics { return p.ValidateList(ctx, typeName, config, objects, limit) })
}

func (s shared) Upgrade(ctx context.Context, stored Stored) (obj Snapshot, diags hcl.Diagnostics) {
	diags = s.with(ctx, func(p Provider) hcl.Diagnostics {
		obj, diags = p.Upgrade(ctx, stored)
		return diags
	})
	return obj, diags
}

func (s shared) Move(ctx context.Context, from addr.Provider, stored Stored, typeName string) (obj Snapshot, diags hcl.Diagnostics) {
	diags = s.with(ctx, func(p Provider) hcl.Diagnostics {
		obj, diags = p.Move(ctx, from, stored, typeName)
		return diags
	})
	return obj, diags
}
