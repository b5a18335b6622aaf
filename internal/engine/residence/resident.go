package residence

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/provider"
)

// Resident is a provider instance whose process may have been stopped. Calls are made between Hold and Release.
type Resident struct {
	provider.Provider
	house *House
	ctx   context.Context
	start Start
	// restarting is held while the process is started again.
	restarting sync.Mutex

	// stop is nil while no process runs.
	stop          func()
	calls, starts int
	idleSince     time.Time
	quiet         time.Duration
	// stays marks an instance that runs until it is closed.
	stays, closed bool
}

// Hold keeps the process running until Release. One that was stopped is started again.
// With errors, there is nothing to release.
func (r *Resident) Hold() hcl.Diagnostics {
	h := r.house
	r.restarting.Lock()
	defer r.restarting.Unlock()
	h.mu.Lock()
	r.calls++
	stopped := r.stop == nil && !r.closed
	h.mu.Unlock()
	if !stopped {
		return nil
	}
	diags := diag.Errors(h.lodge(r))
	if diags != nil {
		r.Release()
	}
	return diags
}

// Release ends a Hold.
func (r *Resident) Release() {
	r.house.mu.Lock()
	defer r.house.mu.Unlock()
	r.calls--
	r.idleSince = time.Now()
}

// Stay has the process run until it is closed, as it must once it holds something open. The caller has a Hold.
func (r *Resident) Stay() {
	r.house.mu.Lock()
	defer r.house.mu.Unlock()
	r.stays = true
	r.house.discount(r)
}

// ConfiguredFunctions has the process stay, since the functions call it.
func (r *Resident) ConfiguredFunctions(ctx context.Context) (map[string]function.Function, error) {
	diags := r.Hold()
	if diags.HasErrors() {
		return nil, diags
	}
	defer r.Release()
	r.Stay()
	return r.Provider.ConfiguredFunctions(ctx)
}

// Retire stops the process, unless it is in use or has to stay.
func (r *Resident) Retire() {
	r.house.mu.Lock()
	if r.calls > 0 || r.stays {
		r.house.mu.Unlock()
		return
	}
	stop := r.retire()
	r.house.mu.Unlock()
	stop()
}

// Close stops the process for good.
func (r *Resident) Close() error {
	r.restarting.Lock()
	defer r.restarting.Unlock()
	r.house.mu.Lock()
	r.closed = true
	stop := r.retire()
	r.house.mu.Unlock()
	stop()
	return nil
}

func (r *Resident) isIdle() bool { return r.calls == 0 && time.Since(r.idleSince) > r.quiet }

// retire gives what stops the process, which is to be called without the lock.
func (r *Resident) retire() func() {
	r.house.discount(r)
	stop := r.stop
	r.stop = nil
	if stop == nil {
		return func() {}
	}
	return stop
}
