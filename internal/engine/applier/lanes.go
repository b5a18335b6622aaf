package applier

import (
	"time"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/residence"
)

// lanePatience is how long a step gives way to those of provider instances that are running already.
const lanePatience = 30 * time.Second

// lane is the steps of one plugin instance. Where a provider has many instances, those that run go first, so that they
// finish and can be stopped. Another is started once a slot has nothing to do, and holds no slot while it waits for room.
type lane struct {
	server addr.ProviderInstance
	left   int
	open   bool
	// parked are ready but for the lane, the first of them since a time.
	parked []int32
	since  time.Time
}

// lanes belongs to the queue, whose lock guards it.
type lanes struct {
	of map[int32]*lane
	// waiting are the lanes with parked steps, the earliest first; opening counts those whose instances are being started.
	waiting []*lane
	opening int
	// start starts an instance in the background, and then has the lane opened.
	start func(*lane)
}

func lanesOf(steps []plan.Step) lanes {
	all := lanes{of: map[int32]*lane{}}
	byServer := map[addr.ProviderInstance]*lane{}
	instances := map[addr.Provider]int{}
	for i, step := range steps {
		server, served := serverOf(step)
		if !served || server.Provider.IsBuiltin() {
			continue
		}
		if byServer[server] == nil {
			byServer[server] = &lane{server: server}
			instances[server.Provider]++
		}
		byServer[server].left++
		all.of[int32(i)] = byServer[server]
	}
	for server, l := range byServer {
		l.open = instances[server.Provider] <= residence.Few
	}
	return all
}

func serverOf(step plan.Step) (addr.ProviderInstance, bool) {
	switch step.Kind {
	case plan.MakeStep:
		return step.Change.Provider, true
	case plan.RemoveStep:
		return step.Change.Holder(), step.Change.Action != plan.Forget
	case plan.InvokeStep:
		return step.After[0].Provider, true
	}
	return addr.ProviderInstance{}, false
}

// admit parks a step whose lane is not open.
func (ls *lanes) admit(step int32) bool {
	l := ls.of[step]
	if l == nil || l.open {
		return true
	}
	if l.parked == nil {
		l.since = time.Now()
		ls.waiting = append(ls.waiting, l)
	}
	l.parked = append(l.parked, step)
	return false
}

// advance starts the instances that have waited longest, if there is a slot with nothing to do or their patience is at an end.
func (ls *lanes) advance(idle bool) {
	for len(ls.waiting) > 0 && ls.opening < residence.Few && (idle || time.Since(ls.waiting[0].since) > lanePatience) {
		ls.opening++
		ls.start(ls.waiting[0])
		ls.waiting = ls.waiting[1:]
	}
}

// leave counts a step off, and gives its lane if that has no other.
func (ls *lanes) leave(step int32) *lane {
	l := ls.of[step]
	if l == nil {
		return nil
	}
	l.left--
	if l.left > 0 {
		return nil
	}
	return l
}

func (q *queue) openLane(l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lanes.opening--
	l.open = true
	for _, step := range l.parked {
		q.ready.add(step)
	}
	l.parked = nil
	q.changed.Broadcast()
}

// startLane leaves a failure to the provider's cell, which reports it and holds the steps back.
func (c *crew) startLane(l *lane) {
	c.workers.Go(func() {
		defer c.queue.openLane(l)
		if !c.Interrupted() && !c.halted.Load() {
			c.ev.Task().Blank().Aside().StoredProvider(l.server)
		}
	})
}
