package store

import (
	"context"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
)

// worker is a goroutine with an owner.
type worker struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
	// crashed is set once work that panicked has been stopped.
	crashed hcl.Diagnostics
}

// start does nothing if the worker is running.
func (w *worker) start(ctx context.Context, work func(context.Context)) {
	if w.cancel == nil {
		ctx, w.cancel = context.WithCancel(ctx)
		w.running.Go(func() {
			w.crashed = append(w.crashed, diag.Guard("the state", func() hcl.Diagnostics {
				work(ctx)
				return nil
			})...)
		})
	}
}

func (w *worker) stop() {
	if w.cancel != nil {
		w.cancel()
		w.running.Wait()
		w.cancel = nil
	}
}

// turn is a mutex that is held across calls to a backend. Unlike with sync.Mutex, a simulated clock runs on while
// goroutines wait for it.
type turn struct {
	once  sync.Once
	taken chan struct{}
}

func (t *turn) Lock() {
	t.once.Do(func() { t.taken = make(chan struct{}, 1) })
	t.taken <- struct{}{}
}

func (t *turn) Unlock() { <-t.taken }
