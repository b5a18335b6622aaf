package applier

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// queue hands out the steps whose turn has come. A step that fails never releases those that wait for it.
type queue struct {
	steps   []plan.Step
	waiters digraph.Graph

	mu      sync.Mutex
	changed sync.Cond
	waits   []int
	ready   ready
	running map[int32]bool
	rooms   map[int32][]*room
	lanes   lanes
	left    int
	// elapsed is how long each step took, and releasedBy the last one that it waited for.
	elapsed    []time.Duration
	releasedBy []int32
	last       int32
	// outcomes are each written by the worker that has the step.
	outcomes []outcome
}

type outcome uint8

const (
	notBegun outcome = iota
	failed
	done
)

// run runs the steps, and reports whether all succeeded.
func (a *applier) run(s *plan.Schedule) (complete bool, _ Result) {
	size := len(s.Steps)
	q := &queue{
		steps: s.Steps, waiters: s.Waits.Reversed(), left: size,
		waits: make([]int, size), elapsed: make([]time.Duration, size), releasedBy: make([]int32, size),
		outcomes: make([]outcome, size), running: map[int32]bool{}, rooms: roomsOf(s.Steps, a.plan.Rules),
	}
	q.ready = newReady(s, q.waiters)
	q.lanes = lanesOf(s.Steps)
	q.changed.L = &q.mu
	for step, waits := range s.Waits {
		q.waits[step] = len(waits)
	}
	for step, waits := range s.Waits {
		if len(waits) == 0 {
			q.release(int32(step), 0)
		}
	}
	if shared, ok := a.recorder.(Shared); ok {
		shared.Foresee(func(limit int) []state.Pending { return a.upcoming(q, limit) })
		defer shared.Foresee(nil)
	}
	c := &crew{applier: a, queue: q, announcements: a.announcements(s.Rolls)}
	q.lanes.start = c.startLane
	for range min(a.Parallelism, q.left) {
		c.hire()
	}
	c.workers.Wait()
	return q.left == 0, Result{CriticalPath: q.criticalPath(), Tally: q.tally()}
}

func (q *queue) take() (step int32, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		q.lanes.advance(q.ready.Len() == 0)
		if q.ready.Len() == 0 && len(q.running)+q.lanes.opening > 0 {
			q.changed.Wait()
			continue
		}
		if q.ready.Len() == 0 {
			return 0, false
		}
		step = q.ready.take()
		if q.lanes.admit(step) && q.admit(step) {
			q.running[step] = true
			return step, true
		}
	}
}

func (q *queue) next() iter.Seq[int32] {
	q.mu.Lock()
	defer q.mu.Unlock()
	running := slices.Sorted(maps.Keys(q.running))
	waiting := q.ready.inOrder()
	return func(yield func(int32) bool) {
		for _, step := range running {
			if !yield(step) {
				return
			}
		}
		waiting(yield)
	}
}

// finish gives the lane that has ended with the step, if any has and others go on.
func (q *queue) finish(step int32, succeeded bool, elapsed time.Duration, leaving bool) *lane {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, step)
	q.vacate(step)
	if succeeded {
		q.elapsed[step] = elapsed
		q.last = step
		q.done(step, step)
	}
	// A worker that stays takes the next step itself.
	if leaving || q.ready.Len() > 1 || q.ready.Len()+len(q.running) == 0 {
		q.changed.Broadcast()
	}
	if q.left == 0 {
		return nil
	}
	return q.lanes.leave(step)
}

// done counts a step off. By is the step itself or, for a join, the one that released it.
func (q *queue) done(step, by int32) {
	q.left--
	for _, waiter := range q.waiters[step] {
		q.waits[waiter]--
		if q.waits[waiter] == 0 {
			q.release(waiter, by)
		}
	}
}

func (q *queue) release(step, by int32) {
	q.releasedBy[step] = by
	if q.steps[step].Kind == plan.JoinStep {
		q.done(step, by)
	} else {
		q.ready.add(step)
	}
}

func (q *queue) tally() Tally {
	var counts [done + 1]int
	for i, step := range q.steps {
		if step.Kind == plan.RemoveStep || step.Kind == plan.MakeStep && step.Change.Action != plan.Read {
			counts[q.outcomes[i]]++
		}
	}
	return Tally{Done: counts[done], Failed: counts[failed], NotBegun: counts[notBegun]}
}

func (q *queue) criticalPath() []event.Timing {
	var path []event.Timing
	for at := q.last; at != 0; at = q.releasedBy[at] {
		if step := q.steps[at]; step.Kind == plan.InvokeStep {
			t := event.Timing{Op: event.Invoke, Elapsed: q.elapsed[at]}
			t.Addr.Instance = step.After[0].Action
			path = append(path, t)
		} else if step.Kind != plan.RecheckStep {
			path = append(path, event.Timing{Op: operation(step), Addr: step.Change.Addr, Elapsed: q.elapsed[at]})
		}
	}
	slices.Reverse(path)
	return path
}

func operation(step plan.Step) event.Op {
	switch action := step.Change.Action; {
	case action == plan.Forget:
		return event.Forget
	case step.Kind == plan.RemoveStep:
		return event.Delete
	case action == plan.Read:
		return event.Read
	case action == plan.Update:
		return event.Update
	}
	return event.Create
}
