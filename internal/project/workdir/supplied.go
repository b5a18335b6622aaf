package workdir

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state/backend"
)

// SuppliedType is the Backend.Type of a state that a program which imports loam keeps itself. Plan files hold it.
const SuppliedType = "(supplied)"

// supplied describes Dir.Supplied, and gives nothing of it away.
func (d *Dir) supplied() (Backend, error) {
	identity, err := identityIn(d.Supplied, d.Workspace)
	return Backend{Type: SuppliedType, Config: fmt.Appendf(nil, `{"identity":%q}`, identity)}, err
}

// suppliedFor refuses a root whose state is elsewhere, since a plan on another would make all its objects again.
func (d *Dir) suppliedFor(m *config.Module, saved Backend) (Backend, hcl.Diagnostics) {
	const summary = "State would be in two places"
	if m.Backend != nil {
		return saved, diag.Error(&m.Backend.Range, summary,
			"The program gives this root a store, and this block names a backend. Take one of the two away.")
	}
	if saved.Type != "" {
		return saved, diag.Error(nil, summary,
			"The program gives this root a store, and the folder is set up for the %s backend. "+
				"Once the store has that state, remove %s.", saved.Type, d.backendFile())
	}
	b, err := d.supplied()
	return b, diag.Failure("Backend cannot be used", err)
}

// connectSupplied is Connect where the folder or the backend, which may be a saved plan's, is one with a supplied state.
func (d *Dir) connectSupplied(b Backend) (backend.Backend, error) {
	if d.Supplied == nil {
		return nil, errors.New("the plan was made by a program that keeps the state in a store of its own, and needs that store")
	}
	own, err := d.supplied()
	if err != nil {
		return nil, err
	}
	if b.Type != own.Type || !bytes.Equal(b.Config, own.Config) {
		return nil, errors.New("the plan was made for another state than the one in this root's store")
	}
	return d.Supplied, nil
}
