package tester

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// turn is one run of a batch on its way.
type turn struct {
	run *testfile.Run
	// begins says, once, whether the run is carried out. The result is set before ended is closed.
	begins chan bool
	ended  chan struct{}
	result Result
}

// runBatch overlaps runs as far as they allow, and reports them in written order. It gives the worst outcome, once all have ended.
func (f *fileRun) runBatch(ctx context.Context, runs []*testfile.Run, skip bool) Status {
	slots := make(chan struct{}, cmp.Or(f.Input.Parallelism, session.DefaultParallelism))
	turns := make([]*turn, len(runs))
	var running spawn.Group
	defer running.Wait()
	for i, run := range runs {
		t := &turn{run: run, begins: make(chan bool, 1), ended: make(chan struct{}), result: Result{Run: run}}
		turns[i] = t
		running.Go(func() {
			defer close(t.ended)
			defer close(t.begins)
			if skip || !f.await(run, turns[:i]) {
				return
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() == nil {
				t.begins <- true
				t.result = f.timed(ctx, run)
			}
		})
	}
	worst := Skip
	for _, t := range turns {
		if <-t.begins {
			f.Reporter.RunStarts(f.File, t.run)
		}
		<-t.ended
		worst = max(worst, t.result.Status)
		f.Reporter.Diagnostics(f.File, guard("the report of run "+t.run.Name, func() { f.Reporter.RunEnds(f.File, t.result) }))
	}
	return worst
}

// await waits for the earlier runs that one needs, and reports whether they have left it something to go on from.
func (f *fileRun) await(run *testfile.Run, earlier []*turn) bool {
	judges := f.judgesKeys(run)
	for _, t := range earlier {
		if !judges && !f.waitsFor(run, t.run) {
			continue
		}
		<-t.ended
		if t.result.Status == Error || t.result.Status == Skip {
			return false
		}
	}
	return true
}

func (f *fileRun) timed(ctx context.Context, run *testfile.Run) (result Result) {
	started := time.Now()
	panicked := guard("run "+run.Name, func() { result = f.run(ctx, run) })
	if panicked != nil {
		result = Result{Status: Error, Diags: panicked}
	}
	result.Run = run
	result.Started = started
	result.Elapsed = time.Since(started)
	result.Diags = diag.Tidy(result.Diags)
	return result
}

// askingInTurn keeps runs that overlap from putting their questions at once.
func askingInTurn(set *inputs.Set) *inputs.Set {
	if set.Ask == nil {
		return set
	}
	var mu sync.Mutex
	copied := set.Clone()
	copied.Ask = func(v *config.Variable) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		return set.Ask(v)
	}
	return copied
}
