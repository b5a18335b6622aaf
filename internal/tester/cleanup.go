package tester

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/applier"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/eval"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/planner"
	"github.com/loam-iac/loam/internal/state"
)

// cleanUp destroys each state, the last changed first. It reports false if that met errors or left anything behind.
func (f *fileRun) cleanUp(ctx context.Context) bool {
	clean := true
	for _, m := range slices.Backward(f.states) {
		var diags hcl.Diagnostics
		panicked := guard("the clean-up", func() { diags = f.destroy(ctx, m) })
		diags = append(diags, panicked...)
		f.Reporter.Diagnostics(f.File, diag.Tidy(diags))
		f.mu.Lock()
		clean = !f.abandon(m) && !diags.HasErrors() && clean
		f.states = f.states[:len(f.states)-1]
		f.mu.Unlock()
	}
	return clean
}

// destroy uses the settings of the last run that applied. Where those give no plan, or mock the provider of a real object,
// it goes back to earlier runs.
func (f *fileRun) destroy(ctx context.Context, m *memory) hcl.Diagnostics {
	var first hcl.Diagnostics
	for _, s := range slices.Backward(m.steps) {
		diags, applied := s.destroy(ctx, m)
		switch {
		case !diags.HasErrors() && first != nil:
			return append(diags, diag.Warning(&s.run.Range, "Clean-up used an earlier run",
				"The settings of the last run could not destroy all objects (%s), so those of this one were used.", first[0].Summary)...)
		case !diags.HasErrors() || applied && !s.mocksProviders():
			return diags
		case first == nil:
			first = diags
		}
	}
	return first
}

func (s *step) destroy(ctx context.Context, m *memory) (_ hcl.Diagnostics, applied bool) {
	from, in := m.snapshot(), s.in
	if len(from.Objects) == 0 {
		return nil, true
	}
	// prevent_destroy is meant for lasting objects, and those are in a test's state only if it imported them.
	if !m.imported {
		in.Program, _ = eval.Compile(rebuild(in.Program.Tree, nil, unprotect)) // it has compiled before
	}
	p, diags := planner.Plan(ctx, in, from, plan.Options{Mode: plan.Destroy})
	if diags = diag.Errors(diags); len(diags) > 0 {
		return diags, false
	}
	_, diags = applier.Apply(ctx, in, p, from, m)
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
		if c.Action == plan.Forget {
			addrs = append(addrs, c.Addr)
		}
	}
	if addrs == nil {
		return nil
	}
	return diag.Warning(nil, "Test objects were not destroyed", "The configuration says to forget these rather than destroy them:\n%s", listed(addrs))
}

func listed(addrs []addr.Object) string {
	var text strings.Builder
	for _, a := range addrs {
		text.WriteString("\n  - " + a.String())
	}
	return text.String()
}

// Abort is for a process that is about to end with no clean-up. It may be called from any goroutine.
func (t *Tester) Abort() {
	f := t.current.Load()
	if f == nil {
		return
	}
	f.mu.Lock() // for good, so that no further run begins to apply
	for _, m := range slices.Backward(f.states) {
		f.abandon(m)
	}
}

// abandon lists what is left of a state and writes it to a file. It reports whether there was anything.
func (f *fileRun) abandon(m *memory) bool {
	s, addrs := m.remains()
	if len(addrs) == 0 {
		return false
	}
	run := m.steps[len(m.steps)-1].run
	f.Reporter.Left(f.File, Leftover{run.Name, addrs})
	where, err := f.save(s)
	remedy := fmt.Sprintf("Their state is in %s. Destroy them with \"loam destroy -from-state -state=%[1]s\", with the providers set up as the test has them.", where)
	if err != nil {
		remedy = fmt.Sprintf("Their state cannot be written (%s), so they must be destroyed by hand.", err)
	}
	if unrecorded := slices.DeleteFunc(slices.Clone(addrs), func(a addr.Object) bool { return s.Objects[a] != nil }); len(unrecorded) > 0 {
		remedy += "\n\nNo state has these, as their provider did not say whether it made them:\n" + listed(unrecorded)
	}
	f.Reporter.Diagnostics(f.File, diag.Error(&run.Range, "Test objects were left behind", "These may still exist:\n%s\n\n%s", listed(addrs), remedy))
	return true
}

// save never overwrites, since an earlier file may be the only record of other objects.
func (f *fileRun) save(s *state.State) (string, error) {
	data, err := f.Seal(state.Encode(s))
	if err != nil {
		return "", err
	}
	name := "errored_test.tfstate"
	for n := 2; ; n++ {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = file.Write(data)
			return name, errors.Join(err, file.Sync(), file.Close())
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		name = fmt.Sprintf("errored_test.%d.tfstate", n)
	}
}
