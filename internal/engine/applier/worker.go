package applier

import (
	"runtime/debug"
	"time"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// crew is the workers of one apply: as many as there are slots, and one more for each step that only waits.
type crew struct {
	*applier
	queue         *queue
	announcements map[int32]func()
	workers       spawn.Group
}

// worker runs one step after another.
type worker struct {
	crew *crew
	task *eval.Task
	// relieved is set once another has its slot.
	relieved bool
}

func (c *crew) hire() {
	w := &worker{crew: c, task: c.ev.Task()}
	c.workers.Go(func() {
		for !w.relieved {
			step, ok := c.queue.take()
			if !ok {
				return
			}
			w.work(step)
		}
	})
}

// giveUpSlot has another worker go on with the queue. This one ends with its step.
func (w *worker) giveUpSlot() {
	w.relieved = true
	w.crew.hire()
}

func (w *worker) work(step int32) {
	c := w.crew
	q := c.queue
	started := time.Now()
	// Even after a panic, or the other workers would wait for the step for ever.
	defer func() {
		ended := q.finish(step, q.outcomes[step] == done, time.Since(started), w.relieved)
		if ended != nil {
			c.workers.Go(func() { c.Retire(ended.server) })
		}
	}()
	c.inTurn(q.rooms[step], func() {
		if c.Interrupted() || c.halted.Load() {
			return
		}
		announce := c.announcements[step]
		if announce != nil {
			announce()
		}
		q.outcomes[step] = failed
		if c.perform(w, q.steps[step]) {
			q.outcomes[step] = done
		}
	})
}

func (a *applier) perform(w *worker, step plan.Step) (succeeded bool) {
	defer func() {
		if problem := recover(); problem != nil {
			subject := "an action"
			if step.Change != nil {
				subject = step.Change.Addr.String()
			}
			a.ev.Report(diag.Panic(problem, debug.Stack(), subject))
		}
	}()
	switch {
	case step.Kind == plan.RemoveStep:
		return a.remove(w.task, step)
	case step.Kind == plan.InvokeStep:
		return a.invoke(w.task, step.After)
	case step.Kind == plan.RecheckStep:
		return a.recheck(w.task, step.Change)
	case step.Change.Action == plan.Read:
		return a.read(w.task, step.Change)
	}
	return a.make(w, step)
}
