package loam

import (
	"bytes"
	"context"
	"errors"
	"runtime/debug"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonplan"
)

// call is one method of a Root or an Estate, under way. Its work has a goroutine of its own, while the caller's runs the callbacks.
// All that reaches the program goes through report and observer, which mask secrets.
type call struct {
	*handle
	// ctx does not end with the call, since a plan's keys are used when it is saved.
	ctx       context.Context
	interrupt context.CancelCauseFunc
	// env is the handle's, with the chores of this call.
	env     sys.Env
	secrets *secret.Set

	notices chan notice
	// listening ends when no more callbacks are made, and done is closed when the work has ended.
	listening     context.Context
	stopListening func()
	done          chan struct{}

	reporting sync.Mutex
	failure   Error
	// storeErr is the latest error of the program's Store. The work may yet succeed, by trying again.
	storeErr error
	panicked bool
}

// notice is a callback that some work waits for.
type notice struct {
	deliver func()
	heard   chan struct{}
}

func newCall(ctx context.Context, h *handle) *call {
	c := &call{handle: h, env: h.env, secrets: &secret.Set{}, notices: make(chan notice), done: make(chan struct{})}
	c.env.Chores = &sys.Chores{}
	c.ctx, c.interrupt = context.WithCancelCause(context.WithoutCancel(ctx))
	c.listening, c.stopListening = context.WithCancel(context.Background())
	return c
}

func (c *call) perform(work func(*call) hcl.Diagnostics) {
	defer func() {
		// After an interrupt, a chore may be to wait for an evaluation that nothing can cut short. Only Close waits for that.
		if c.ctx.Err() != nil {
			defer c.env.Chores.Do()
		} else {
			c.env.Chores.Do()
		}
		close(c.done)
	}()
	c.report("", diag.Guard("the root", func() hcl.Diagnostics { return work(c) }))
}

// attend runs the callbacks until the work has ended, and gives its error.
func (c *call) attend(ctx context.Context) error {
	passOn := func() { c.interrupt(context.Cause(ctx)) }
	defer context.AfterFunc(ctx, passOn)()
	defer c.leave()
	for {
		select {
		case <-c.done:
			return c.err(ctx)
		case n := <-c.notices:
			if c.listening.Err() == nil && c.shield("A callback", n.deliver) != nil {
				c.stopListening()
			}
			if ctx.Err() != nil {
				passOn() // at once, so that a callback which cancels lets nothing more begin
			}
			close(n.heard)
		}
	}
}

// leave winds the work up if a callback has ended the caller's goroutine, as testing.T.Fatal does.
func (c *call) leave() {
	select {
	case <-c.done:
		c.stopListening()
	default:
		c.abandon()
		<-c.done
	}
}

func (c *call) abandon() {
	c.interrupt(ErrClosed)
	c.stopListening()
}

// shield runs code of the program's. A panic there interrupts the call and fails it.
func (c *call) shield(what string, code func()) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = c.blame(what, problem)
		}
	}()
	code()
	return nil
}

var errGoexit = errors.New("runtime.Goexit was called")

// isolate is shield for a goroutine of loam's, which must go on even if the code ends its own, as testing.T.Fatal does.
func (c *call) isolate(what string, code func()) (err error) {
	var running sync.WaitGroup
	running.Go(func() {
		returned := false
		defer func() {
			if !returned {
				err = c.blame(what, errGoexit)
			}
		}()
		err = c.shield(what, code)
		returned = true
	})
	running.Wait()
	return err
}

func (c *call) blame(what string, problem any) error {
	err := &PanicError{Value: problem, Stack: debug.Stack()}
	c.interrupt(err)
	c.reporting.Lock()
	defer c.reporting.Unlock()
	if !c.panicked {
		c.panicked = true
		c.failure.add("", diag.Error(nil, "The calling program has panicked", "%s met a %s.", what, err))
		c.failure.causes = append(c.failure.causes, err)
	}
	return err
}

// tell has the caller's goroutine make a callback, and waits for that.
func (c *call) tell(deliver func()) {
	n := notice{deliver, make(chan struct{})}
	select {
	case c.notices <- n:
	case <-c.listening.Done():
		return
	}
	select {
	case <-n.heard:
	case <-c.listening.Done():
	}
}

// report takes diagnostics of a root, or with an empty path of the whole, and reports whether they were free of errors.
func (c *call) report(root string, diags hcl.Diagnostics) bool {
	diags = c.secrets.MaskDiagnostics(diags)
	for _, d := range diags {
		if d.Severity == hcl.DiagWarning && c.options.OnWarning != nil {
			c.tell(func() { c.options.OnWarning(diagnosticOf(root, d)) })
		}
	}
	c.reporting.Lock()
	defer c.reporting.Unlock()
	c.failure.add(root, diags)
	return !diags.HasErrors()
}

func (c *call) noteStoreError(err error) {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	c.storeErr = err
}

func (c *call) err(ctx context.Context) error {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	if c.failure.Diagnostics == nil {
		return nil
	}
	failure := c.failure
	for _, cause := range []error{c.storeErr, ctx.Err(), context.Cause(c.ctx)} {
		if cause != nil {
			failure.causes = append(failure.causes, cause)
		}
	}
	return &failure
}

func (c *call) observer(root string) event.Observer {
	o := event.Observer{Secrets: c.secrets}
	if c.options.OnEvent != nil {
		o.Report = func(e event.Event) {
			c.tell(func() { c.options.OnEvent(eventOf(root, e, c.secrets)) })
		}
	}
	return o
}

// access is that of a run which changes the state.
func (c *call) access(operation string) workdir.Access {
	return workdir.Access{Operation: operation, Lock: true, Write: true, LockTimeout: c.options.LockTimeout}
}

func (c *call) runOptions(root string, access workdir.Access) project.Options {
	return project.Options{State: &access, Observer: c.observer(root), Parallelism: c.options.Parallelism}
}

// openDir reads a Root's folder as it now is.
func (c *call) openDir() (*workdir.Dir, bool) {
	dir, diags := workdir.OpenBelow(c.env, c.started, config.NewParser(c.env), c.variables)
	describeStates(dir)
	if c.options.Store != nil {
		supplied, more := c.supply(c.options.Store)
		dir.Supplied = supplied
		diags = append(diags, more...)
	}
	return dir, c.report("", diags)
}

// openRun loads a Root's configuration, has some work done on it, and closes it.
func (c *call) openRun(o project.Options, work func(*project.Run) hcl.Diagnostics) {
	if dir, ok := c.openDir(); ok {
		run, diags := project.Open(c.ctx, dir, o)
		c.within(run, diags, work)
	}
}

// within takes a run as it was opened, or not. The state is stored and unlocked even if the work panics.
func (c *call) within(run *project.Run, opening hcl.Diagnostics, work func(*project.Run) hcl.Diagnostics) {
	c.report("", opening)
	if run == nil {
		return
	}
	defer func() { c.report("", run.Close()) }()
	c.report("", work(run))
}

// describeStates serves a backend that keeps the JSON form beside the state.
func describeStates(dir *workdir.Dir) {
	dir.Describe = func(ctx context.Context, s *state.State) ([]byte, error) { return describeState(ctx, dir, s) }
}

func describeState(ctx context.Context, dir *workdir.Dir, s *state.State) ([]byte, error) {
	schemas, err := project.StateSchemas(ctx, dir, s)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = jsonplan.State(&text, s, schemas, config.TofuVersion)
	return text.Bytes(), err
}
