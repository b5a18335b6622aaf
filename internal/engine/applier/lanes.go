package applier

import (
	"time"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/residence"
)

// lanePatience is how long a step gives way to those of provider instances that are running already.
const lanePatience = 5 * time.Second

// lane is the steps of one plugin instance. Where a provider has many instances, those that have begun go first,
// so that they finish and can be stopped. No slot stays empty for that.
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
	of   map[int32]*lane
	open map[addr.Provider]int
	// waiting are the lanes with parked steps, the earliest first.
	waiting []*lane
}

func lanesOf(steps []plan.Step) lanes {
	all := lanes{of: map[int32]*lane{}, open: map[addr.Provider]int{}}
	byServer := map[addr.ProviderInstance]*lane{}
	for i, step := range steps {
		server, served := serverOf(step)
		if !served || server.Provider.IsBuiltin() {
			continue
		}
		if byServer[server] == nil {
			byServer[server] = &lane{server: server}
		}
		byServer[server].left++
		all.of[int32(i)] = byServer[server]
	}
	return all
}

func serverOf(step plan.Step) (addr.ProviderInstance, bool) {
	switch step.Kind {
	case plan.MakeStep:
		return step.Change.Provider, true
	case plan.RemoveStep:
		return step.Change.Holder(), true
	case plan.InvokeStep:
		return step.After[0].Provider, true
	}
	return addr.ProviderInstance{}, false
}

// admit opens a step's lane if there is room, and else parks the step.
func (ls *lanes) admit(step int32) bool {
	l := ls.of[step]
	switch {
	case l == nil || l.open:
		return true
	case l.parked == nil && ls.open[l.server.Provider] < residence.Few:
		l.open = true
		ls.open[l.server.Provider]++
		return true
	case l.parked == nil:
		l.since = time.Now()
		ls.waiting = append(ls.waiting, l)
	}
	l.parked = append(l.parked, step)
	return false
}

// unpark opens the lane that has waited longest, if it is time for that or nothing else is ready.
func (ls *lanes) unpark(into *ready) bool {
	if len(ls.waiting) == 0 {
		return false
	}
	l := ls.waiting[0]
	if into.Len() > 0 && ls.open[l.server.Provider] >= residence.Few && time.Since(l.since) < lanePatience {
		return false
	}
	ls.waiting = ls.waiting[1:]
	l.open = true
	ls.open[l.server.Provider]++
	for _, step := range l.parked {
		into.add(step)
	}
	l.parked = nil
	return true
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
	ls.open[l.server.Provider]--
	return l
}
