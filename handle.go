package loam

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/project/inputs"
)

// handle is what a Root and an Estate have in common: their options, and the rule of one call at a time.
type handle struct {
	options   Options
	env       sys.Env
	variables []inputs.Flag
	// unknown names the variables whose values are not wholly known.
	unknown []string
	// started is the program's working directory, which bounds the search for loam.hcl as it does for the command.
	started string
	newest  highWater

	mu      sync.Mutex
	closed  bool
	current *call
	// working counts the goroutines of calls. One can outlast its call, if that was interrupted in a long evaluation.
	working sync.WaitGroup
}

var errNoContext = errors.New("loam: the context is nil")

const invalidOptions = "Invalid options"

func newHandle(ctx context.Context, folder string, o Options) (*handle, error) {
	if ctx == nil {
		return nil, errNoContext
	}
	if ctx.Err() != nil {
		return nil, errorOf(notBegun(), ctx.Err())
	}
	env, envErr := o.environment(folder)
	variables, unknown, inputsErr := o.inputs()
	if err := errors.Join(o.check(), envErr, inputsErr); err != nil {
		return nil, errorOf(diag.Failure(invalidOptions, err), err)
	}
	// With no working directory, the search ends at the root's folder.
	started, _ := os.Getwd() //nolint:forbidigo // this is where a run's sys.Env is made, and the folder is named from here too
	started = env.In(started).Dir
	return &handle{options: o, env: env, variables: variables, unknown: unknown, started: started}, nil
}

func notBegun() hcl.Diagnostics {
	return diag.Error(nil, "Call was interrupted", "Nothing has been changed.")
}

// do runs the work of one call, and gives all the errors that it reports or returns.
func (h *handle) do(ctx context.Context, work func(*call) hcl.Diagnostics) error {
	c, err := h.begin(ctx)
	if err != nil {
		return err
	}
	defer h.end()
	go func() {
		defer h.working.Done()
		c.perform(work)
	}()
	return c.attend(ctx)
}

func (h *handle) begin(ctx context.Context) (*call, error) {
	if h == nil {
		return nil, ErrClosed
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return nil, ErrClosed
	case h.current != nil:
		return nil, ErrBusy
	case ctx == nil:
		return nil, errNoContext
	case ctx.Err() != nil:
		return nil, errorOf(notBegun(), ctx.Err())
	}
	h.current = newCall(ctx, h)
	h.working.Add(1)
	return h.current, nil
}

func (h *handle) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = nil
}

func (h *handle) close() {
	if h == nil {
		return
	}
	h.mu.Lock()
	h.closed = true
	if h.current != nil {
		// The work must not wait for a callback, which may be the one that is closing.
		h.current.abandon()
	}
	h.mu.Unlock()
	h.working.Wait()
}

// needKnown refuses to act on values that only a plan can do without.
func (h *handle) needKnown() hcl.Diagnostics {
	if h.unknown == nil {
		return nil
	}
	return diag.Error(nil, "Variables are not known",
		"With unknown values a plan can be read, but nothing can be applied, imported or saved. Open again with values for:%s",
		diag.List(h.unknown))
}
