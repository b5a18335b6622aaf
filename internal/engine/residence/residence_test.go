package residence_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/engine/residence"
)

// processes counts those that a house starts.
type processes struct {
	mu                     sync.Mutex
	running, most, started int
}

func (p *processes) start() (residence.Process, hcl.Diagnostics) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running++
	p.started++
	p.most = max(p.most, p.running)
	return residence.Process{Stop: func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running--
	}}, nil
}

func TestHowManyRunAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		stopsIdle, retires bool
		work               time.Duration
		most               int
	}{
		"quick work":                     {stopsIdle: true, work: 50 * time.Millisecond, most: residence.Few},
		"slow work gets every slot":      {stopsIdle: true, work: time.Minute, most: 10},
		"an apply retires what is done":  {retires: true, work: 50 * time.Millisecond, most: residence.Few},
		"an apply stops nothing unasked": {work: 50 * time.Millisecond, most: 20},
	} {
		synctest.Test(t, func(t *testing.T) {
			var all processes
			house := &residence.House{Options: residence.Options{Most: 10, StopsIdle: c.stopsIdle}}
			var users sync.WaitGroup
			for range 20 {
				r, _ := house.Admit(t.Context(), all.start)
				_ = r.Hold()
				users.Go(func() {
					time.Sleep(c.work)
					r.Release()
					if c.retires {
						r.Retire()
					}
				})
			}
			users.Wait()
			if all.most != c.most || all.started != 20 {
				t.Errorf("%s: %d ran at once and %d were started, want %d and 20", name, all.most, all.started, c.most)
			}
		})
	}
}

func TestAStoppedInstanceIsStartedAgainButNotForEver(t *testing.T) {
	var all processes
	r, _ := new(residence.House).Admit(t.Context(), all.start)
	for range 10 {
		r.Retire()
		_ = r.Hold()
		r.Retire()
		if all.running != 1 {
			t.Fatalf("%d processes run during a call", all.running)
		}
		r.Release()
	}
	_ = r.Close()
	if all.started != 3 || all.running != 0 {
		t.Errorf("%d were started and %d still run", all.started, all.running)
	}
}
