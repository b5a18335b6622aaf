package eval

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/program"
)

// Task is one goroutine's part in an evaluation. It computes the cells that it is first to demand, and waits for others.
type Task struct {
	ev      *Evaluator
	pooled  bool
	waiting *cell
	// nesting counts the cells that the task is in the middle of.
	nesting int
}

// Task is for a goroutine of the caller's own. It must not be shared.
func (ev *Evaluator) Task() *Task { return &Task{ev: ev} }

// force returns c once it is done, or unreachable if c is itself waiting for this task.
func (t *Task) force(c *cell) *cell {
	if c.done.Load() {
		return c
	}
	ev := t.ev
	ev.mu.Lock()
	if c.owner == nil && !c.done.Load() {
		c.owner = t
		ev.mu.Unlock()
		t.computeNested(c)
		ev.mu.Lock()
		c.owner = nil
		c.done.Store(true)
		if c.finished != nil {
			close(c.finished)
		}
	}
	if c.done.Load() {
		ev.mu.Unlock()
		return c
	}
	for next := c; next != nil && next.owner != nil; next = next.owner.waiting {
		if next.owner == t {
			ev.looped = append(ev.looped, c)
			ev.mu.Unlock()
			return unreachable
		}
	}
	if c.finished == nil {
		c.finished = make(chan struct{})
	}
	t.waiting = c
	ev.mu.Unlock()
	t.await(c)
	return c
}

// yieldsBeforeIdle is enough for most cells that call no provider.
const yieldsBeforeIdle = 2

// await first lets others run. The cell's owner may only be waiting for a processor, and a worker hired in this task's
// place would go ahead of it, soon wait for it too, and hire the next.
func (t *Task) await(c *cell) {
	for range yieldsBeforeIdle {
		runtime.Gosched()
		if c.done.Load() {
			return
		}
	}
	t.Idle(func() { <-c.finished })
}

// Idle runs something that mostly waits, while other work goes on in the task's place.
func (t *Task) Idle(wait func()) {
	if t.pooled {
		defer t.ev.pool.standBy()()
	}
	wait()
}

// cellsPerStack keeps a long chain of instances from the limit on one goroutine's stack, past which Go ends the program.
const cellsPerStack = 500

func (t *Task) computeNested(c *cell) {
	t.nesting++
	if t.nesting%cellsPerStack == 0 {
		var fresh sync.WaitGroup
		fresh.Go(func() { t.compute(c) })
		fresh.Wait()
	} else {
		t.compute(c)
	}
	t.nesting--
}

func (t *Task) compute(c *cell) {
	s := &Scope{task: t, cell: c, quiet: t.ev.Reader.quiet()}
	c.value = cty.DynamicVal
	if c.role == keysRole {
		c.set = &keySet{}
	}
	defer s.Recover()
	if s.overridden() {
		return
	}
	switch c.role {
	case mainRole:
		s.computeMain()
	case givenRole:
		s.given()
	case keysRole:
		s.keys()
	case hubRole:
		s.hub()
	case instanceRole:
		s.instance()
	case moduleRole:
		s.wholeModule()
	case projectionRole:
		s.projection()
	}
	if c.upstream && c.role != instanceRole {
		s.noteOrigin()
	}
}

func (s *Scope) computeMain() {
	switch s.cell.decl.Kind {
	case program.VariableDecl:
		s.variable()
	case program.LocalDecl:
		s.local()
	case program.OutputDecl:
		s.output()
	case program.CheckDecl:
		s.checkBlock()
	case program.ImportDecl:
		s.imports()
	}
}

// Recover, when deferred, turns a panic into an error of the scope, so that the run can end in good order.
func (s *Scope) Recover() {
	if problem := recover(); problem != nil {
		s.Report(diag.Panic(problem, debug.Stack(), s.cell.String()))
	}
}

// demand makes the scope's cell depend on another, and gives that one's result.
func (s *Scope) demand(target *cell, u *program.Use) *cell {
	c := s.cell
	c.deps = append(c.deps, dep{target, u})
	target = s.task.force(target)
	c.holdFor(target.hold)
	if s.task.ev.lapsed(target) {
		s.Abandon()
	}
	c.depth = max(c.depth, target.depth)
	c.upstream = c.upstream || target.changed || target.upstream
	c.linked = c.linked || target.linked && dep{target, u}.carriesLink()
	c.narrowed = c.narrowed || target.narrowed && !target.isManaged()
	return target
}

// isManaged reports whether the cell is one or more objects that state records with their own dependencies.
func (c *cell) isManaged() bool {
	return c.decl != nil && c.decl.HasMode(addr.Managed) && (c.role == instanceRole || c.role == hubRole && len(c.set.keys) > 0)
}

func (s *Scope) local() {
	c := s.cell
	s.passGate()
	s.read(c.module, c.decl.Reads, nil)
	c.value, _ = s.evalDeclared()
}
