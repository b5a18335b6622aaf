package project

import (
	"context"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/state/store"
)

// explain tells the state's history what a plan is about to do, and why.
func (r *Run) explain(p *plan.Plan) {
	if r.Dir.Declared.History.Off {
		return
	}
	r.State.Secrets.Add(p.Exposed)
	for name, v := range p.Variables {
		if declared := r.Program.Tree.Variables[name]; declared != nil && declared.Sensitive {
			plain, _ := v.UnmarkDeep()
			r.State.Secrets.Add(secret.At(addr.Block{}, plain, []cty.Path{nil}))
		}
	}
	command := [...]string{plan.Normal: "apply", plan.Destroy: "destroy", plan.RefreshOnly: "refresh"}[p.Mode]
	acts := p.NeedsApproval() || len(p.Held) > 0
	r.State.Explain(store.Purpose{Command: command, Options: r.optionsOf(p), Notes: notesOf(p), Acts: acts})
}

func (r *Run) optionsOf(p *plan.Plan) (options []string) {
	for _, option := range []struct {
		name  string
		given bool
	}{
		{"-spec-file", r.Spec != nil}, {"-from-state", p.FromState}, {"-target", len(p.Targets) > 0}, {"-exclude", len(p.Excludes) > 0},
		{"-replace", len(p.Replace) > 0}, {"-invoke", len(p.Invoke) > 0}, {"-refresh=false", p.SkipRefresh},
	} {
		if option.given {
			options = append(options, option.name)
		}
	}
	return options
}

func notesOf(p *plan.Plan) history.Notes {
	var drift, missing history.Notes
	for _, c := range p.Drift {
		switch c.Action {
		case plan.Update:
			drift = append(drift, &history.Note{Addr: c.Addr, Action: history.Refresh})
		case plan.Delete:
			drift = append(drift, &history.Note{Addr: c.Addr, Action: history.Gone})
		}
	}
	for _, a := range p.Missing {
		missing = append(missing, &history.Note{Addr: a, Action: history.Gone})
	}
	var notes history.Notes
	// The instances of a block follow each other, and mostly have all but their address in common.
	var last *plan.Change
	var causes []history.Cause
	var computed []string
	for _, c := range p.Changes {
		action := actionOf(c)
		if action == "" || c.Addr.Mode != addr.Managed {
			continue
		}
		if last == nil || last.Addr.Type != c.Addr.Type || last.Provider.Provider != c.Provider.Provider {
			computed = onlyComputed(p.Schema(c))
		}
		if last == nil || !slices.EqualFunc(last.Causes, c.Causes, sameCause) {
			causes = causesOf(c)
		}
		last = c
		note := &history.Note{Addr: c.Addr, Action: action, Reason: string(c.Reason), Causes: causes, Computed: computed}
		if c.Moved() {
			note.Was = c.PrevAddr
		}
		if action != history.Create {
			note.Prior = p.Prior.Objects[c.Addr]
		}
		notes = append(notes, note)
	}
	return drift.With(missing).With(notes)
}

func sameCause(a, b plan.Cause) bool {
	return a.Kind == b.Kind && a.Argument == b.Argument && a.Forces == b.Forces && a.Range == b.Range &&
		a.From == b.From && a.FromAttribute == b.FromAttribute && a.Root == b.Root
}

func actionOf(c *plan.Change) history.Action {
	switch {
	case c.Action.Replaces():
		return history.Replace
	case c.Importing != nil, c.Adopted:
		return history.Import
	case c.Action == plan.Create:
		return history.Create
	case c.Action == plan.Update:
		return history.Update
	case c.Action == plan.Delete:
		return history.Delete
	case c.Action == plan.Forget:
		return history.Forget
	case c.Moved():
		return history.Move
	}
	return ""
}

// causesOf leaves out the parts and fields of an argument, whose names are keys, and so values.
func causesOf(c *plan.Change) (causes []history.Cause) {
	for _, cause := range c.Causes {
		kept := history.Cause{
			Kind: string(cause.Kind), Argument: cause.Argument, Forces: cause.Forces, File: cause.Range.Filename,
			Line: cause.Range.Start.Line, FromAttribute: cause.FromAttribute, Root: cause.Root,
		}
		if cause.From != (addr.Instance{}) {
			kept.From = cause.From.String()
		}
		causes = append(causes, kept)
	}
	return causes
}

func onlyComputed(s *schema.Resource) (names []string) {
	if s == nil {
		return nil
	}
	for name, attr := range s.Block.Attributes {
		if attr.Computed && !attr.Optional {
			names = append(names, name)
		}
	}
	return names
}

// conclude tells the history how the run has gone, if it ends here.
func (r *Run) conclude(ctx context.Context, succeeded bool) {
	switch {
	case succeeded:
		r.State.Conclude(history.Succeeded)
	case ctx.Err() != nil:
		r.State.Conclude(history.Cancelled)
	default:
		r.State.Conclude(history.Failed)
	}
}

func (r *Run) explainImports(updates []state.Update) {
	var notes []*history.Note
	for _, u := range updates {
		if u.Object != nil && u.Addr.Deposed == "" {
			notes = append(notes, &history.Note{Addr: u.Addr, Action: history.Import})
		}
	}
	r.State.Explain(store.Purpose{Notes: history.Sorted(notes...)})
}
