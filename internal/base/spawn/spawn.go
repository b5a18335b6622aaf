// Package spawn runs goroutines whose panics reach whoever waits for them. A panic that stayed in its own goroutine
// would end the process, with the state still locked, and the process may be another program's.
package spawn

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Panic is what Wait panics with. Stack is that of the goroutine in which the trouble began.
type Panic struct {
	Problem any
	Stack   []byte
}

// Error is shown only if nothing recovers.
func (p *Panic) Error() string { return fmt.Sprintf("%v\n\n%s", p.Problem, p.Stack) }

// catcher keeps the first panic of several goroutines.
type catcher struct{ first atomic.Pointer[Panic] }

func (c *catcher) catch() {
	switch problem := recover().(type) {
	case nil:
	case *Panic:
		c.first.CompareAndSwap(nil, problem)
	default:
		c.first.CompareAndSwap(nil, &Panic{problem, debug.Stack()})
	}
}

func (c *catcher) raise() {
	if p := c.first.Swap(nil); p != nil {
		panic(p)
	}
}

// Trap is for code that runs on a goroutine which nobody can wait for, such as a library's.
type Trap struct{ catcher }

// Do runs some work on the caller's goroutine, and keeps its panic.
func (t *Trap) Do(work func()) {
	defer t.catch()
	work()
}

// Raise panics if any work has, since it was last called.
func (t *Trap) Raise() { t.raise() }

// Group is used as a sync.WaitGroup is.
type Group struct {
	running sync.WaitGroup
	catcher
}

// Go runs some work in a goroutine of its own.
func (g *Group) Go(work func()) {
	g.running.Go(func() {
		defer g.catch()
		work()
	})
}

// Wait returns once all work has ended, or then panics if any of it has.
func (g *Group) Wait() {
	g.running.Wait()
	g.raise()
}

// ErrGroup is used as an errgroup.Group is.
type ErrGroup struct {
	running errgroup.Group
	cancel  context.CancelCauseFunc
	failure atomic.Pointer[error]
	catcher
}

// WithContext also gives a context that ends at the first error, or when Wait returns.
func WithContext(ctx context.Context) (*ErrGroup, context.Context) {
	ctx, cancel := context.WithCancelCause(ctx)
	return &ErrGroup{cancel: cancel}, ctx
}

// SetLimit has Go wait while that many goroutines are running.
func (g *ErrGroup) SetLimit(n int) { g.running.SetLimit(n) }

// Go runs some work in a goroutine of its own.
func (g *ErrGroup) Go(work func() error) {
	g.running.Go(func() error {
		defer g.catch()
		err := work()
		if err != nil && g.failure.CompareAndSwap(nil, &err) && g.cancel != nil {
			g.cancel(err)
		}
		return nil
	})
}

// Wait gives the first error once all work has ended, or then panics if any of it has.
func (g *ErrGroup) Wait() error {
	_ = g.running.Wait() // errors are kept in failure, so that the first is known before it cancels the others
	if g.cancel != nil {
		g.cancel(nil)
	}
	g.raise()
	if err := g.failure.Load(); err != nil {
		return *err
	}
	return nil
}
