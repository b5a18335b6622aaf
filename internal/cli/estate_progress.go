package cli

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/view/paint"
)

// estateProgress shows a rollout. It is a rollout.Progress.
type estateProgress struct {
	app     *app
	rollout *rollout.Rollout
	// roots are known before the rollout starts.
	roots map[string]*app
	// failed is set by any root.
	failed atomic.Bool

	mu     sync.Mutex
	warned map[rootWarning]bool
}

type rootWarning struct{ root, summary, detail, address string }

func newEstateProgress(a *app, access workdir.Access) *estateProgress {
	s := &estateProgress{app: a, roots: map[string]*app{}, warned: map[rootWarning]bool{}}
	s.rollout = rollout.New(a.ctx, rollout.Settings{
		AtOnce: a.cmd.Int("roots-at-once"), Progress: s,
		Run: func(root string) project.Options {
			sub := s.roots[root]
			own := access
			own.Waiting = func() { sub.ui.Note("Waiting for the state lock...") }
			return sub.runOptions(own)
		},
	})
	abort := s.rollout.Abort
	a.onAbort.Store(&abort)
	return s
}

func (s *estateProgress) know(e *estate.Estate) {
	for _, root := range e.Roots {
		s.knowRoot(root.Path, root.Dir)
	}
}

func (s *estateProgress) knowRoot(path string, dir *workdir.Dir) {
	s.roots[path] = s.app.within(path, dir)
}

func (s *estateProgress) Planned(whole *rollout.Plan) {
	s.app.ui.Estate(whole)
	s.reportFaults(whole)
}

func (s *estateProgress) reportFaults(whole *rollout.Plan) {
	for _, part := range whole.Parts {
		s.roots[part.Path].report(s.withoutRepeats(part.Path, part.Diags))
	}
	s.app.report(whole.Diags)
	if whole.Errored() {
		s.app.status = statusFailed
	}
}

// withoutRepeats drops the warnings about a root as a whole that it has had already. Each opening of its state gives them anew.
func (s *estateProgress) withoutRepeats(root string, diags hcl.Diagnostics) hcl.Diagnostics {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(diags), func(d *hcl.Diagnostic) bool {
		if d.Severity != hcl.DiagWarning || d.Subject != nil {
			return false
		}
		warning := rootWarning{root, d.Summary, d.Detail, diag.Address(d)}
		given := s.warned[warning]
		s.warned[warning] = true
		return given
	})
}

func (s *estateProgress) Applying(whole *rollout.Plan) { s.app.ui.ApplyingEstate(whole) }

func (s *estateProgress) RootApplying(part *rollout.Part, p *plan.Plan) {
	s.roots[part.Path].ui.Applying(p)
}

func (s *estateProgress) RootApplied(part *rollout.Part, result applier.Result, diags hcl.Diagnostics) {
	progress{app: s.roots[part.Path]}.Applied(result, s.withoutRepeats(part.Path, diags))
	if diags.HasErrors() {
		s.failed.Store(true)
	}
}

func (s *estateProgress) Note(text string) { s.app.ui.Note(text) }

// finish closes the rollout. It claims success only if every root was applied, and else says what has come of each.
func (s *estateProgress) finish(outcomes []rollout.Outcome, diags hcl.Diagnostics) {
	a := s.app
	a.report(append(diags, s.rollout.Close()...))
	var unapplied, waiting []string
	for _, o := range outcomes {
		if !o.Applied {
			unapplied = append(unapplied, o.Path+": "+o.WhyNotApplied())
		} else if o.Waiting > 0 {
			waiting = append(waiting, o.Path+": "+paint.Count(o.Waiting, "object"))
		}
	}
	if waiting != nil {
		a.ui.Note("These deletes wait until all readers are applied in full:" + diag.List(waiting))
	}
	switch {
	case unapplied != nil:
		a.refuse("Some roots were not applied", "%d of %s were, and these were not:%s",
			len(outcomes)-len(unapplied), paint.Count(len(outcomes), "root"), diag.List(unapplied))
	case s.failed.Load():
		a.status = statusFailed
		if outcomes == nil && !a.cmd.Bool("last-pass") {
			a.ui.Note("Nothing was changed in any root.")
		}
	case a.ctx.Err() != nil:
		a.refuse("Apply was interrupted", "What had been done is recorded. Plan again to see what is left.")
	case a.status == statusOK:
		a.ui.Applied(nil)
	}
}
