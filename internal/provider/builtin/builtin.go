// Package builtin is the provider terraform.io/builtin/terraform: terraform_data, terraform_remote_state and a few functions.
package builtin

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

const (
	dataType        = "terraform_data"
	remoteStateType = "terraform_remote_state"
)

// RemoteState reads a stored state, and gives nil if there is none. Config is an object, empty if the user gave none.
type RemoteState func(ctx context.Context, backendType string, config cty.Value, workspace string) (*state.State, error)

type builtin struct {
	provider.Unsupported
	data   *schema.Block
	remote RemoteState
}

// New makes the provider's package. With a nil remote, reading terraform_remote_state is refused.
func New(remote RemoteState, functions func() map[string]function.Function) provider.Package {
	p := &builtin{data: dataSchema(), remote: remote}
	return provider.InProcess{
		New:   func() provider.Provider { return p },
		Funcs: functions,
		Schema: &provider.StaticSchemas{
			Resources: map[addr.Mode]map[string]*schema.Resource{
				addr.Managed: {dataType: {Block: p.data, Keeps: storeKeeping()}},
				addr.Data:    {remoteStateType: {Block: RemoteStateSchema()}},
			},
			Has: provider.Traits{StateOnly: true},
		},
	}
}

func (p *builtin) Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) hcl.Diagnostics {
	switch {
	case mode == addr.Managed && typeName == dataType:
		return nil // Decoding has checked all that there is.
	case mode == addr.Data && typeName == remoteStateType:
		return validateRemoteState(config)
	}
	return p.Unsupported.Validate(ctx, mode, typeName, config)
}
