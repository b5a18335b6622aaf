package project

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/provider"
)

// WorkIn has providers work, and expressions read their files, in a copy of the folder. Paths keep their values.
// admit is asked before a read writes the file that its output_path names. The run must have been opened Idle.
func (r *Run) WorkIn(folder string, admit func(path string) error) {
	r.Providers.Folder = folder
	r.admit = admit
}

// admitting is a source of providers whose reads ask before they write.
type admitting struct {
	provider.Source
	admit func(path string) error
}

func (s admitting) Open(ctx context.Context, a addr.Provider) (provider.Provider, error) {
	p, err := s.Source.Open(ctx, a)
	if err != nil {
		return nil, err
	}
	return admitted{p, s.admit}, nil
}

type admitted struct {
	provider.Provider
	admit func(path string) error
}

func (p admitted) Unwrap() provider.Provider { return p.Provider }

// Read is for an archive, which its provider builds anew whenever it is refreshed.
func (p admitted) Read(ctx context.Context, req provider.ReadRequest) (provider.Snapshot, hcl.Diagnostics) {
	if path := twin.Output(req.Prior.Value); path != "" {
		if err := p.admit(path); err != nil {
			return provider.Snapshot{}, diag.Error(nil, "Refresh would write a real file", "This %s is not read, as %s.", req.Type, err)
		}
	}
	return p.Provider.Read(ctx, req)
}

func (p admitted) ReadData(ctx context.Context, typeName string, config, meta cty.Value) (cty.Value, hcl.Diagnostics) {
	if path := twin.Output(config); path != "" {
		if err := p.admit(path); err != nil {
			return cty.NilVal, diag.Error(nil, "Data source would write a real file", "This %s is not read, as %s.", typeName, err)
		}
	}
	return p.Provider.ReadData(ctx, typeName, config, meta)
}
