package kube

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// standing reads an object and judges it.
func (e *endpoint) standing(ctx context.Context, r rule) (standing, error) {
	live, err := e.get(ctx)
	switch {
	case err != nil:
		return standing{message: err.Error()}, err
	case live == nil:
		return r.judge(nil), nil
	}
	return r.judge(live.Object), nil
}

// Watcher collects the objects that a run has read or applied and not deleted. Its zero value is ready for use.
type Watcher struct {
	mu      sync.Mutex
	objects map[watched]followed
}

type followed struct {
	*endpoint
	rule rule
}

type watched struct {
	host string
	id   identity
}

func (w *Watcher) follow(at *endpoint, wait cty.Value) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.objects == nil {
		w.objects = map[watched]followed{}
	}
	r, _ := ruleOf(wait) // it has been validated
	w.objects[watched{at.host, at.id.object()}] = followed{at, r}
}

func (w *Watcher) drop(at *endpoint) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.objects, watched{at.host, at.id.object()})
	}
}

// Status is the latest word on an object.
type Status struct {
	ID, Message   string
	Ready, Failed bool
}

// Wait follows the objects until each is ready or has failed, or the context ends, and gives the last status of all,
// by ID. After each round, it reports those that have changed. Unjudged has, by ObjectKey, the reason why an object fails at once.
func (w *Watcher) Wait(ctx context.Context, unjudged map[string]string, report func([]Status)) []Status {
	w.mu.Lock()
	objects := slices.SortedFunc(maps.Values(w.objects), func(a, b followed) int { return strings.Compare(a.id.String(), b.id.String()) })
	w.mu.Unlock()
	all := make([]Status, len(objects))
	for i, at := range objects {
		all[i] = Status{ID: at.id.String(), Message: "time was up before the cluster answered"}
		if reason := unjudged[at.id.object().String()]; reason != "" {
			all[i].Message = reason
			all[i].Failed = true
		}
	}
	unsettled := func(s Status) bool { return !s.Ready && !s.Failed }
	_ = poll(ctx, func() (bool, error) { // the statuses say who was not ready in time
		before := slices.Clone(all)
		inParallel(len(objects), func(i int) {
			if !unsettled(all[i]) {
				return
			}
			now, _ := objects[i].standing(ctx, objects[i].rule) // its message has the error
			if ctx.Err() == nil {
				all[i].Ready = now.ready
				all[i].Failed = now.failed
				all[i].Message = objects[i].secrets.mask(now.message)
			}
		})
		var changed []Status
		for i, s := range all {
			if s != before[i] {
				changed = append(changed, s)
			}
		}
		if changed != nil {
			report(changed)
		}
		return !slices.ContainsFunc(all, unsettled), nil
	})
	return all
}
