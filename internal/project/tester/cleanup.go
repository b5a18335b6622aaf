package tester

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/planner"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/provider/mock"
	"github.com/loam-iac/loam/internal/state"
)

// cleanUp destroys each state. It reports false if that met errors or left anything behind.
func (f *fileRun) cleanUp(ctx context.Context) bool {
	clean := true
	for len(f.states) > 0 {
		next := f.nextToDestroy()
		m := f.states[next]
		var diags hcl.Diagnostics
		panicked := guard("the clean-up", func() { diags = m.destroy(ctx) })
		diags = append(diags, panicked...)
		f.Reporter.Diagnostics(f.File, diag.Tidy(diags))
		f.mu.Lock()
		clean = !f.abandon(m) && !diags.HasErrors() && clean
		f.states = slices.Delete(f.states, next, next+1)
		f.mu.Unlock()
	}
	return clean
}

func (m *memory) destroy(ctx context.Context) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for owner := m.firstRound(); owner != nobody; owner = m.nextRound() {
		diags = append(diags, m.destroyRound(ctx, owner)...)
	}
	return diags
}

// destroyRound uses the settings of the run that owns the round's objects. Where those give no plan, it goes back to earlier runs.
func (m *memory) destroyRound(ctx context.Context, owner int) hcl.Diagnostics {
	var first hcl.Diagnostics
	for place, s := range slices.Backward(m.steps[:owner+1]) {
		if place < owner && s.standsInForAny(m.snapshot()) {
			continue
		}
		diags, applied := s.destroy(ctx, m)
		switch {
		case !diags.HasErrors() && first != nil:
			return append(diags, diag.Warning(&s.run.Range, "Clean-up used an earlier run",
				"The settings of the last run could not destroy all objects (%s), so those of this one were used.", first[0].Summary)...)
		case applied:
			return diags
		case first == nil:
			first = diags
		}
	}
	return first
}

// standsInForAny reports whether the run mocks or overrides a real object of a state.
func (s *step) standsInForAny(from *state.State) bool {
	destination := s.destinations(from)
	for a, record := range from.Objects {
		if a.Mode == addr.Managed && !mock.MadeUp(record.Private) && s.standsInFor(destination(a).Instance, record) {
			return true
		}
	}
	return false
}

func (s *step) destroy(ctx context.Context, m *memory) (_ hcl.Diagnostics, applied bool) {
	from := m.snapshot()
	in := s.in
	// prevent_destroy is meant for lasting objects, and those are spared anyway.
	in.Program, _ = program.Compile(rebuild(in.Program.Tree, nil, unprotect)) // it has compiled before
	p, diags := planner.Plan(ctx, in, from, plan.Options{Mode: plan.Destroy})
	diags = diag.Errors(diags)
	if len(diags) > 0 {
		return diags, false
	}
	m.spare(p, s.destinations(from))
	s.dropActions(p)
	_, diags = applier.Apply(ctx, in, p, from, recorder{m, s})
	return append(diag.Errors(diags), forgotten(p)...), true
}

func unprotect(t *config.Tree) {
	t.Resources = maps.Clone(t.Resources)
	for a, r := range t.Resources {
		if r.PreventDestroy != nil {
			free := *r
			free.PreventDestroy, t.Resources[a] = nil, &free
		}
	}
}

func forgotten(p *plan.Plan) hcl.Diagnostics {
	var addrs []addr.Object
	for _, c := range p.Changes {
		if c.Action == plan.Forget && !mock.MadeUp(p.Prior.Objects[c.Addr].Private) {
			addrs = append(addrs, c.Addr)
		}
	}
	if addrs == nil {
		return nil
	}
	return diag.Warning(nil, "Test objects were not destroyed",
		"These go on existing, as the test did not make them or the configuration says to forget them:\n%s", listed(addrs))
}

func listed(addrs []addr.Object) string {
	var text strings.Builder
	for _, a := range addrs {
		text.WriteString("\n  - " + a.String())
	}
	return text.String()
}
