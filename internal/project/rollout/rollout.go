// Package rollout plans and applies several roots as one. A reader is planned on the planned outputs of the roots that it
// reads, and planned again once they are applied.
package rollout

import (
	"cmp"
	"context"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/sync/semaphore"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/state/history"
)

// Settings say how each root is run.
type Settings struct {
	// Run gives a root's options, with the access that an apply needs.
	Run func(root string) project.Options
	// AtOnce is the most roots that are open together. Zero leaves it to memory.
	AtOnce   int
	Progress Progress
}

// Progress follows a rollout. The methods for one root are called concurrently.
type Progress interface {
	// Planned gets the plan of each round before it is approved, and Applying after.
	Planned(*Plan)
	Applying(*Plan)
	// RootApplying gets what is really applied, which may be less than was approved.
	RootApplying(*Part, *plan.Plan)
	RootApplied(*Part, applier.Result, hcl.Diagnostics)
	Note(text string)
}

// Rollout is one command over several roots.
type Rollout struct {
	Settings
	ctx  context.Context
	room *semaphore.Weighted
	// budget is the size of room.
	budget int64
	held   holdings
	others others
	// job is set while one job of a pipeline is applied.
	job *Job

	mu   sync.Mutex
	open map[*project.Run]bool
	// carried has, by root, what its next round needs.
	carried map[string]carried
}

// carried is what one round of a root leaves for the next. The run is nil unless it has to stay open.
type carried struct {
	*session.Carry
	run *project.Run
}

// New starts nothing. The caller closes the result.
func New(ctx context.Context, s Settings) *Rollout {
	budget := memoryBudget()
	return &Rollout{
		Settings: s, ctx: ctx, budget: budget, room: semaphore.NewWeighted(budget),
		open: map[*project.Run]bool{}, carried: map[string]carried{}, held: holdings{roots: map[string]*holding{}},
		others: others{planned: map[string]bool{}, warned: map[string]bool{}},
	}
}

// Abort ends the providers of every open root, for a process that is about to end.
func (r *Rollout) Abort() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for run := range r.open {
		_ = run.Providers.Close() // the process ends next, whatever comes of this
	}
}

// Close ends the roots that were kept open for a further round, or that a panic has left open.
func (r *Rollout) Close() hcl.Diagnostics {
	outcome := history.Failed
	if r.ctx.Err() != nil {
		outcome = history.Cancelled
	}
	diags := r.giveUp(outcome)
	for run := range r.open {
		diags = append(diags, r.close(run)...)
	}
	return diags
}

// giveUp releases the roots whose further round will not come, and has their histories say why.
func (r *Rollout) giveUp(outcome history.Outcome) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for root, c := range r.carried {
		if c.run != nil {
			c.run.State.Conclude(outcome)
		}
		diags = append(diags, r.release(root)...)
	}
	return diags
}

// watch has Abort know of a run that was opened, or not, with some diagnostics.
func (r *Rollout) watch(run *project.Run, diags hcl.Diagnostics) (*project.Run, hcl.Diagnostics) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run != nil {
		r.open[run] = true
	}
	return run, diags
}

func (r *Rollout) close(run *project.Run) hcl.Diagnostics {
	diags := run.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, run)
	return diags
}

func (r *Rollout) carriedBy(root string) carried {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.carried[root]
}

func (r *Rollout) carry(root string, c carried) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.carried[root] = c
}

// release forgets what a root's rounds have carried, and closes all that they kept open.
func (r *Rollout) release(root string) hcl.Diagnostics {
	c := r.carriedBy(root)
	r.mu.Lock()
	delete(r.carried, root)
	r.mu.Unlock()
	if c.run == nil {
		return nil
	}
	return r.closeCarried(c)
}

// closeCarried closes a run, after what its rounds have kept open.
func (r *Rollout) closeCarried(c carried) hcl.Diagnostics {
	diags := c.Close()
	if diags.HasErrors() {
		c.run.State.Conclude(history.Failed)
	}
	return append(diags, r.close(c.run)...)
}

// Each does some work for each of some roots, side by side as far as memory allows.
func (r *Rollout) Each(roots []*estate.Root, do func(*estate.Root)) {
	inOrder(make([][]int32, len(roots)), func(i int32) {
		defer r.enter(roots[i].Tree)()
		do(roots[i])
	})
}

// inOrder does some work for each vertex of a graph with no loop, once that of all it waits for has ended.
func inOrder(waits [][]int32, do func(int32)) {
	ended := make([]chan struct{}, len(waits))
	for i := range ended {
		ended[i] = make(chan struct{})
	}
	var workers spawn.Group
	for i := range waits {
		workers.Go(func() {
			defer close(ended[i])
			for _, other := range waits[i] {
				<-ended[other]
			}
			do(int32(i))
		})
	}
	workers.Wait()
}

func (r *Rollout) atOnce() int64 { return int64(cmp.Or(r.AtOnce, mostAtOnce)) }
