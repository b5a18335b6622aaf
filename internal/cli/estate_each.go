package cli

import (
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/report"
)

func initEstate(a *app) {
	overrides := a.cmd.StringSlice("backend-config")
	p, ok := pickRoots(a, a.cmd.StringSlice("root"), overrides)
	if ok && a.cmd.Bool("backend") {
		p, ok = p.withBehind(a, (*rollout.Rollout).BehindOrUnread)
	}
	if !ok {
		return
	}
	roots := p.reachable()
	if a.cmd.IsSet("handoff") || a.cmd.Bool("last-pass") {
		job, ok := jobOf(a, p, plan.Options{})
		if !ok {
			return
		}
		if a.cmd.Bool("last-pass") {
			roots = job.LastPassRoots()
		}
	}
	p.noteStrays(a)
	failed := eachRoot(a, p.Estate, roots, func(sub *app, root *estate.Root) {
		if !sub.cmd.Bool("backend") || sub.report(root.Sharing) {
			initialize(sub, p.OverridesFor(sub.env, overrides), p.FilesFor(sub.env, a.cmd.StringSlice("plugin-dir")))
		}
	})
	if failed != nil {
		a.refuse("Some roots are not initialized", "Of %s, these are not:%s", paint.Count(len(roots), "root"), diag.List(failed))
	} else {
		a.ui.Note("loam has been successfully initialized! Ready: " + paint.Count(len(roots), "root") + ".")
	}
}

func validateEstate(a *app) {
	if a.cmd.NArg() > 0 {
		a.misuse("With several roots, choose them with -root and name no folder.")
		return
	}
	p, ok := pickRoots(a, a.cmd.StringSlice("root"), nil)
	if !ok {
		return
	}
	a.inText(func() { p.noteStrays(a) })
	var mu sync.Mutex
	found := map[string]hcl.Diagnostics{}
	roots := p.reachable()
	rollout.New(a.ctx, rollout.Settings{AtOnce: a.cmd.Int("roots-at-once")}).Each(roots, func(root *estate.Root) {
		dir, diags := p.Open(root.Path)
		sub := a.within(root.Path, dir)
		if !diags.HasErrors() {
			diags = validateRoot(sub)
		}
		diags = view.FromEstate(root.Path, sub.wanted(diag.Tidy(append(diags, root.Sharing...))))
		mu.Lock()
		defer mu.Unlock()
		found[root.Path] = diags
		a.lend(diags, view.SourceFromEstate(root.Path, sub.source))
	})
	var all hcl.Diagnostics
	for _, root := range roots {
		all = append(all, found[root.Path]...)
	}
	a.ui.Validated(all)
	if all.HasErrors() {
		a.status = statusFailed
	}
}

// lend keeps the files that some diagnostics name, which the app's own parser has not read.
func (a *app) lend(diags hcl.Diagnostics, source func(string) []byte) {
	for _, d := range diags {
		if d.Subject == nil {
			continue
		}
		if a.lent == nil {
			a.lent = map[string][]byte{}
		}
		a.lent[d.Subject.Filename] = source(d.Subject.Filename)
	}
}

func outputEstate(a *app) {
	if a.cmd.NArg() > 0 {
		a.misuse("The name of an output is for one root. Run the command in that root's folder, or leave the name out.")
		return
	}
	p, ok := pickRoots(a, a.cmd.StringSlice("root"), nil)
	if !ok {
		return
	}
	var mu sync.Mutex
	outputs := map[string]map[string]state.Output{}
	exposed := &secret.Set{}
	failed := eachRoot(a, p.Estate, p.reachable(), func(sub *app, root *estate.Root) {
		_, s, ok := sub.openState(workdir.Access{})
		if !ok {
			return
		}
		current := s.State()
		sub.report(s.Close())
		exposed.Add(secret.InState(current))
		mu.Lock()
		defer mu.Unlock()
		outputs[root.Path] = current.Outputs
	})
	if a.wantsJSON() && failed == nil { // a program must not take a root that could not be read for one with no outputs
		a.write(a.jsonStream(), jsonplan.EstateOutputs(outputs))
	}
	if !a.cmd.Bool("json") {
		a.print(report.EstateOutputs(outputs, exposed, a.cmd.Bool("show-sensitive")))
	}
}
