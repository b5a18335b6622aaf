package loam

import (
	"errors"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project"
)

// ticket is what the plans of a Root and of an Estate have in common: each is good for one apply, where it was made.
type ticket struct {
	owner *handle
	// chores and secrets are those of the call that made the plan, whose folders and keys it goes on using.
	chores  *sys.Chores
	secrets *secret.Set
	loaded  bool

	// reading keeps views out while an apply compiles the plan's configuration anew.
	reading sync.RWMutex
	// spent is guarded by the owner's rule of one call at a time.
	spent bool
}

var errNoPlan = errors.New("loam: the plan is nil, or did not come from Plan or LoadPlan")

const (
	cannotApply = "Plan cannot be applied"
	cannotSave  = "Plan cannot be saved"
)

func (c *call) ticket(loaded bool) *ticket {
	return &ticket{owner: c.handle, chores: c.env.Chores, secrets: c.secrets, loaded: loaded}
}

// redeem runs an apply, if the plan may have one. That sets spent once it has got as far as changing anything.
func (t *ticket) redeem(c *call, apply func() hcl.Diagnostics) hcl.Diagnostics {
	switch {
	case t == nil:
		return diag.Error(nil, cannotApply, "It is nil, or did not come from Plan or LoadPlan.")
	case t.owner != c.handle:
		return diag.Error(nil, cannotApply, "It comes from another call of Open. To take it over, save it and load it here.")
	case t.spent:
		spent := diag.Error(nil, "Saved plan is stale", "It has been applied already, in whole or in part. Plan again.")
		spent[0].Extra = project.Stale{}
		return spent
	case c.unknown != nil:
		return c.needKnown()
	}
	t.reading.Lock()
	defer t.reading.Unlock()
	c.env.Chores.Add(t.chores.Do)
	return apply()
}

// read runs a view of the plan.
func (t *ticket) read(view func() hcl.Diagnostics) error {
	if t == nil {
		return errNoPlan
	}
	if !t.reading.TryRLock() {
		return ErrBusy
	}
	defer t.reading.RUnlock()
	return errorOf(t.secrets.MaskDiagnostics(diag.Guard("a plan", view)))
}

// save is read, for a view that writes the plan's file.
func (t *ticket) save(write func() hcl.Diagnostics) error {
	return t.read(func() hcl.Diagnostics {
		if t.loaded {
			return diag.Error(nil, cannotSave, "It was loaded from a file. Copy that one.")
		}
		if diags := t.owner.needKnown(); diags != nil {
			return diags
		}
		defer t.chores.Do()
		return write()
	})
}
