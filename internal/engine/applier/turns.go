package applier

import (
	"fmt"
	"strings"
	"sync"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// room is what an at_once rule has left, and the steps that are ready but for that. They wait here, so as to hold up no worker.
type room struct {
	rule    plan.Rule
	free    int
	waiting []int32
}

// roomsOf gives, for each step that an at_once rule holds, its rooms in the order of the rules.
func roomsOf(steps []plan.Step, rules plan.Rules) map[int32][]*room {
	rooms := make([]room, len(rules))
	for i, r := range rules {
		rooms[i] = room{rule: r, free: r.AtOnce}
	}
	needs := map[int32][]*room{}
	for n, step := range steps {
		if step.Change == nil || step.Kind == plan.RecheckStep {
			continue
		}
		for i, r := range rules.For(step.Change.Addr.Instance) {
			if r.AtOnce > 0 {
				needs[int32(n)] = append(needs[int32(n)], &rooms[i])
			}
		}
	}
	return needs
}

// admit takes a place in each of a step's rooms, or has the step wait at one that is full.
func (q *queue) admit(step int32) bool {
	for _, r := range q.rooms[step] {
		if r.free == 0 {
			r.waiting = append(r.waiting, step)
			q.callNext(step) // it may have been called to a place in another room
			return false
		}
	}
	for _, r := range q.rooms[step] {
		r.free--
	}
	return true
}

func (q *queue) vacate(step int32) {
	for _, r := range q.rooms[step] {
		r.free++
	}
	q.callNext(step)
}

func (q *queue) callNext(step int32) {
	for _, r := range q.rooms[step] {
		if r.free > 0 && len(r.waiting) > 0 {
			q.ready.add(r.waiting[0])
			r.waiting = r.waiting[1:]
			q.changed.Broadcast()
		}
	}
}

// inTurn does some work once no other root has the places that it needs. After an interrupt, it does nothing.
func (a *applier) inTurn(rooms []*room, work func()) {
	for _, r := range rooms {
		release, ok := a.TakeTurn(r.rule)
		if !ok {
			return
		}
		defer release()
	}
	work()
}

// unitsNamed is how many units the report of a batch spells out.
const unitsNamed = 3

// announcements gives, for each step of a roll, what reports its batch the first time that it is called.
func (a *applier) announcements(rolls []plan.Roll) map[int32]func() {
	announce := map[int32]func(){}
	for _, roll := range rolls {
		if len(roll.Batches) < 2 || a.Observer.Report == nil {
			continue
		}
		for n, steps := range roll.Steps {
			once := sync.OnceFunc(func() {
				units := strings.Join(diag.Clip(roll.Batches[n].Units, unitsNamed), ", ")
				text := fmt.Sprintf("Rolling %s: batch %d of %d", a.plan.Rules[roll.Rule].Label, n+1, len(roll.Batches))
				a.Observer.Report(event.Event{Op: event.Roll, Stage: event.Output, Text: text + " (" + units + ")"})
			})
			for _, step := range steps {
				announce[step] = once
			}
		}
	}
	return announce
}
