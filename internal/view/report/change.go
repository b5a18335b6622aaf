package report

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/why"
)

func (w *Writer) note(parts ...string) {
	w.Add("  # (")
	w.Put(paint.Plain, parts...)
	w.Add(")\n")
}

// Change writes one object's headline, reasons and diff.
func (w *Writer) Change(c *plan.Change) {
	w.headline(c)
	if c.Moved() && KindOf(c) != Move {
		w.note("moved from ", c.PrevAddr.String())
	}
	if i := c.Importing; i != nil {
		w.importNotes(c, i)
	}
	if c.Adopted {
		w.note("it exists already, but is not in state")
	}
	if c.Action == plan.Forget || c.Action == plan.ForgetThenCreate {
		w.note("the existing object leaves state, and is not destroyed")
	}
	if reason := why.Reason(c); reason != "" {
		w.note("because ", reason)
	}
	if c.Action.Replaces() && c.Reason != plan.ReplaceTainted && c.Reason != plan.ReplaceRequested || c.Action == plan.Read {
		for _, line := range w.why.Brief(c) {
			w.note(line)
		}
	}
	if len(c.TakesAlong) > 0 {
		w.Putln(paint.BoldRed, "  # Warning: these are not in state, and are destroyed with it:")
		for _, name := range c.TakesAlong {
			w.Putln(paint.Plain, "  #   ", name)
		}
	}
	w.Diff(c)
	if c.Importing != nil && c.Importing.Config != "" {
		w.Add("\n    # Generated configuration:\n")
		for line := range strings.Lines(c.Importing.Config) {
			w.Putln(paint.Dim, "    # ", strings.TrimRight(line, "\r\n"))
		}
	}
}

func (w *Writer) headline(c *plan.Change) {
	switch kind := KindOf(c); kind {
	case Move:
		w.Putln(paint.Bold, "  # ", c.PrevAddr.String(), " has moved to ", c.Addr.String())
	case Destroy, Replace, Forget:
		w.Put(paint.Bold, "  # ", c.Addr.String())
		w.Putln(paint.BoldRed, " ", why.Outcome(c))
	default:
		w.Put(paint.Bold, "  # ", c.Addr.String())
		w.Add(" ", why.Outcome(c), "\n")
	}
}

func (w *Writer) importNotes(c *plan.Change, i *plan.Import) {
	if i.ID != "" {
		w.note("imported from ", addr.Quote(w.secrets.Mask(i.ID)))
	} else if i.Identity != cty.NilVal {
		var parts []string
		for _, e := range value.AppendEntries(nil, i.Identity) {
			if !e.Value.IsNull() {
				parts = append(parts, e.Key+" = "+diff.Literal(e.Value))
			}
		}
		w.note("imported by identity: ", strings.Join(parts, ", "))
	}
	if c.Action.Deletes() {
		w.Putln(paint.BoldRed, "  # Warning: the imported object will be destroyed")
	}
}

// Diff writes one object's block alone.
func (w *Writer) Diff(c *plan.Change) {
	before := c.Overwritten()
	after := plan.WithDrafts(c.After, c.Drafts, w.secrets)
	d := diff.Change{
		Before: secret.Echoed(c.Addr.Resource, before, after), After: secret.Echoed(c.Addr.Resource, after, before),
		Forces: c.ReplacePaths, Whole: c.Importing != nil, Replaced: c.Action.Replaces(),
	}
	if !w.secrets.Empty() {
		from := w.sourcesOf(c)
		// What takes the place of a secret is most likely the next one.
		paths := slices.Concat(w.secrets.Paths(d.Before, from), w.secrets.Paths(d.After, from))
		if prior := w.plan.Prior; prior != nil && prior.Objects[c.Addr] != nil {
			paths = append(paths, prior.Objects[c.Addr].Exposed...)
		}
		d.Before = value.MarkPaths(d.Before, paths, value.Sensitive)
		d.After = value.MarkPaths(d.After, paths, value.Sensitive)
	}
	if s := w.plan.Schema(c); s != nil {
		d.Schema = s.Block
		d.Before = diff.WithoutLive(s.Block, d.Before)
		d.After = diff.WithoutLive(s.Block, d.After)
	}
	if c.Action == plan.Forget {
		d.After = d.Before
	}
	w.Put(symbols[c.Action].style, symbols[c.Action].text)
	w.Add(" ")
	blockHeader(&w.Text, c.Addr.Resource)
	w.Body(4, d)
}

func (w *Writer) sourcesOf(c *plan.Change) []addr.Block {
	var recorded []addr.Block
	if w.plan.Prior != nil && w.plan.Prior.Objects[c.Addr] != nil {
		recorded = w.plan.Prior.Objects[c.Addr].Dependencies
	} else if c.Action == plan.Delete {
		return nil // it is gone, and so is the record of what it depended on
	}
	return sources(c.Addr, slices.Concat(c.Dependencies, recorded, []addr.Block{c.PrevAddr.Block()}))
}

// sources are the blocks whose secrets an object can hold. Nothing records that for a data source, which so gets nil: any.
func sources(a addr.Object, dependencies []addr.Block) []addr.Block {
	if a.Mode != addr.Managed {
		return nil
	}
	return append(slices.Clip(dependencies), a.Block())
}

func blockHeader(t *paint.Text, r addr.Resource) {
	keyword := "resource"
	if r.Mode != addr.Managed {
		keyword = r.Mode.String()
	}
	t.Put(paint.Plain, keyword, ` "`, r.Type, `" "`, r.Name, `" `)
}

// DriftOutcome says what refresh found, in words that follow an address.
func DriftOutcome(c *plan.Change) string {
	switch c.Action {
	case plan.Delete:
		return "has been deleted"
	case plan.NoOp:
		return "has moved from " + c.PrevAddr.String()
	}
	return "has changed"
}

// Drift writes what refresh found of one object.
func (w *Writer) Drift(c *plan.Change) {
	w.Put(paint.Bold, "  # ", c.Addr.String())
	w.Putln(paint.Plain, " ", DriftOutcome(c))
	w.Diff(c)
}

// InvocationOutcome says when an action runs, in words that follow its address.
func InvocationOutcome(in *plan.Invocation) string {
	switch {
	case in.Trigger == addr.Instance{}:
		return "will be invoked"
	case in.Event == "":
		return "will be invoked for " + in.Trigger.String()
	case in.Taints():
		return "will be invoked on " + in.Event + " of " + in.Trigger.String() + ", and taints that if it fails"
	}
	return "will be invoked on " + in.Event + " of " + in.Object().String()
}

// Invocation writes one run of an action, with its arguments.
func (w *Writer) Invocation(in *plan.Invocation) {
	w.Put(paint.Bold, "  # ", in.Action.String())
	w.Putln(paint.Plain, " ", InvocationOutcome(in))
	d := diff.Change{After: w.secrets.Mark(in.Config, nil)}
	if s := w.plan.Schemas[plan.Type{Provider: in.Provider.Provider, Mode: addr.Action, Name: in.Action.Type}]; s != nil {
		d.Schema = s.Block
	}
	w.Pad(4)
	blockHeader(&w.Text, in.Action.Resource)
	w.Body(4, d)
}

// Because is why a change happens, and what else it costs, in a few lines.
func (w *Writer) Because(c *plan.Change) []string {
	if len(c.TakesAlong) == 0 {
		return w.causes(c)
	}
	const shown = 3
	return append(w.causes(c), "it takes with it "+strings.Join(diag.Clip(c.TakesAlong, shown), ", "))
}

func (w *Writer) causes(c *plan.Change) []string {
	if reason := why.Reason(c); reason != "" {
		if c.Reason == plan.ReplaceTainted || c.Reason == plan.ReplaceRequested {
			return []string{"because " + reason}
		}
		return append([]string{"because " + reason}, w.why.Brief(c)...)
	}
	return w.why.Brief(c)
}
