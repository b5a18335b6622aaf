// Package residence bounds how many processes of one provider run at once. An instance whose work is done is stopped,
// and started again should it be needed after all, so that twenty regions do not hold twenty processes.
package residence

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/provider"
)

const (
	// Few is how many instances of a provider run at once while their work goes quickly.
	Few = 4
	// patience is how long those may all be busy, with none starting, before there is room for one more.
	patience = time.Second
	// maxStarts is how often an instance is started in one phase before it is left running.
	maxStarts = 3
	// minQuiet is the least time without a call after which an instance counts as idle.
	minQuiet = 20 * time.Millisecond
)

// Options say how a House treats its instances.
type Options struct {
	// Most is the number of busy instances up to which a House grows while their work goes slowly.
	Most int
	// StopsIdle has an idle instance stopped to make room. Without it, such a one runs on and is no longer counted.
	StopsIdle bool
}

// House has the instances of one provider in one phase.
type House struct {
	Options
	// door is held by the instance that is next to start.
	door sync.Mutex

	// mu also guards the fields of each Resident.
	mu      sync.Mutex
	counted []*Resident
	extra   int
	// starting counts the instances that are being started, and lastStart is when the last one was.
	starting  int
	lastStart time.Time
}

// Process is a running, configured instance.
type Process struct {
	provider.Provider
	Stop func()
}

// Start starts and configures an instance. With errors, nothing is left running.
type Start func() (Process, hcl.Diagnostics)

// Admit waits for room, unless ctx is cancelled, and starts an instance.
func (h *House) Admit(ctx context.Context, start Start) (*Resident, hcl.Diagnostics) {
	r := &Resident{house: h, ctx: ctx, start: start, calls: 1}
	diags := h.lodge(r)
	if diags.HasErrors() {
		return nil, diags
	}
	r.Release()
	return r, diags
}

// lodge starts the process of an instance that is held.
func (h *House) lodge(r *Resident) hcl.Diagnostics {
	h.enter(r)
	began := time.Now()
	process, diags := r.start()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.starting--
	h.lastStart = time.Now()
	if diags.HasErrors() {
		h.discount(r)
		return diags
	}
	r.Provider = process.Provider
	r.stop = process.Stop
	// The more a start costs, the surer it must be that the instance is not about to be called.
	r.quiet = max(minQuiet, time.Since(began)/4)
	r.starts++
	if r.starts == maxStarts {
		r.stays = true
		h.discount(r)
	}
	return diags
}

func (h *House) enter(r *Resident) {
	h.door.Lock()
	defer h.door.Unlock()
	for {
		stop, entered := h.tryEnter(r, r.ctx.Err() != nil)
		if entered {
			stop()
			return
		}
		time.Sleep(minQuiet / 4)
	}
}

// tryEnter gives what stops the instance, if any, that has made room.
func (h *House) tryEnter(r *Resident, cancelled bool) (stop func(), entered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	stop = func() {}
	idle := slices.IndexFunc(h.counted, (*Resident).isIdle)
	switch room := Few + h.extra; {
	case len(h.counted) < room, cancelled:
	case idle >= 0 && h.StopsIdle:
		stop = h.counted[idle].retire()
	case idle >= 0:
		h.discount(h.counted[idle])
	case h.starting == 0 && time.Since(h.lastStart) > patience && room < h.Most:
		h.extra++
	default:
		return nil, false
	}
	h.counted = append(h.counted, r)
	h.starting++
	return stop, true
}

func (h *House) discount(r *Resident) {
	h.counted = slices.DeleteFunc(h.counted, func(other *Resident) bool { return other == r })
}
