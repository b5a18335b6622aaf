// Package report writes plans and states as text for people.
package report

import (
	"io"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/value"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/relevant"
	"github.com/loam-iac/loam/internal/view/why"
)

// Options shape the text.
type Options struct {
	Color, ShowSensitive bool
	// Summary has a table by module and action in place of the diffs.
	Summary bool
}

// spillAt is how much text is gathered between writes.
const spillAt = 64 << 10

// Writer writes the parts of one plan.
type Writer struct {
	diff.Printer
	plan *plan.Plan
	why  *why.Index
	out  io.Writer
	err  error
}

// NewWriter gathers text in its Buf.
func NewWriter(p *plan.Plan, o Options) *Writer {
	w := &Writer{plan: p, why: why.New(p)}
	w.Color, w.ShowSensitive = o.Color, o.ShowSensitive
	return w
}

// Take gives the text gathered so far, and forgets it.
func (w *Writer) Take() string {
	text := string(w.Buf)
	w.Buf = w.Buf[:0]
	return text
}

func (w *Writer) spill(least int) {
	if w.out != nil && len(w.Buf) >= least {
		if w.err == nil {
			_, w.err = w.out.Write(w.Buf)
		}
		w.Buf = w.Buf[:0]
	}
}

// Plan writes a whole plan. The configuration, which may be nil, tells which drift matters.
func Plan(out io.Writer, p *plan.Plan, root *config.Tree, o Options) error {
	w := NewWriter(p, o)
	w.out = out
	if drift := relevant.Drift(p, root); len(drift) > 0 {
		w.Add("\n")
		w.Putln(paint.Bold, "Changed outside loam since the last apply:")
		for _, c := range drift {
			w.Add("\n")
			w.Drift(c)
			w.spill(spillAt)
		}
	}
	resources := len(p.Invocations) > 0 || slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return KindOf(c) != Unchanged })
	if resources && o.Summary {
		w.summary()
	} else if resources {
		w.changes()
	}
	if len(p.Deferred) > 0 {
		w.Add("\n")
		w.Putln(paint.Bold, "Deferred to a later round:")
		w.Deferrals()
	}
	if w.Add("\n"); resources {
		line := Count(p).Planned()
		w.Put(paint.Bold, line[:len("Plan:")])
		w.Add(line[len("Plan:"):], "\n")
	}
	if slices.ContainsFunc(p.Outputs, func(o plan.OutputChange) bool { return o.Action != plan.NoOp }) {
		if resources {
			w.Add("\n")
		}
		w.Putln(paint.Bold, "Changes to Outputs:")
		if w.Outputs(); Verdict(p) != "" {
			w.Add("\n")
		}
	}
	w.verdict()
	w.spill(0)
	return w.err
}

// Verdict is what must be said of a plan beside its counts, if anything.
func Verdict(p *plan.Plan) string {
	switch changes := p.HasChanges(); {
	case p.Errored:
		return "Planning failed. This plan is incomplete and cannot be applied."
	case p.Mode == plan.RefreshOnly && changes && len(p.Invocations) == 0:
		return "This plan only refreshes. Applying it records the above in state, and changes no object."
	case changes:
		return ""
	case len(p.Deferred) > 0:
		return "Nothing to do in this round. All that remains is deferred."
	case p.Mode == plan.Destroy:
		return "No changes. No objects need to be destroyed."
	case p.Mode == plan.RefreshOnly:
		return "No changes. State already matches what exists."
	}
	return "No changes. Your infrastructure matches the configuration."
}

func (w *Writer) verdict() {
	first, rest, ok := strings.Cut(Verdict(w.plan), ". ")
	if !ok {
		return
	}
	style := paint.BoldGreen
	if w.plan.Errored {
		style = paint.BoldRed
	}
	w.Put(style, first, ".")
	w.Add(" ", rest, "\n")
}

var symbols = [...]struct {
	text, meaning string
	style         paint.Style
}{
	plan.NoOp:             {"   ", "", paint.Plain},
	plan.Create:           {"  +", "create", paint.Green},
	plan.Read:             {" <=", "read during apply", paint.Cyan},
	plan.Update:           {"  ~", "update in-place", paint.Yellow},
	plan.DeleteThenCreate: {"-/+", "destroy, then create", paint.Red},
	plan.CreateThenDelete: {"+/-", "create, then destroy", paint.Red},
	plan.Delete:           {"  -", "destroy", paint.Red},
	plan.Forget:           {"  .", "forget", paint.Red},
	plan.ForgetThenCreate: {"./+", "forget, then create", paint.Red},
}

func (w *Writer) changes() {
	var used [len(symbols)]bool
	for _, c := range w.plan.Changes {
		used[c.Action] = used[c.Action] || KindOf(c) != Unchanged
	}
	w.Add("\n")
	w.Putln(paint.Bold, "loam will perform the following actions:")
	for action, s := range symbols {
		if used[action] && s.meaning != "" {
			w.Put(s.style, s.text)
			w.Add(" ", s.meaning, "\n")
		}
	}
	for _, c := range w.plan.Changes {
		if KindOf(c) != Unchanged {
			w.Add("\n")
			w.Change(c)
			w.spill(spillAt)
		}
	}
	for _, in := range w.plan.Invocations {
		w.Add("\n")
		w.Invocation(in)
		w.spill(spillAt)
	}
}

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
		w.note("imported from ", addr.Quote(i.ID))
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
	d := diff.Change{
		Before: diff.Echoed(c.Addr.Resource, c.Before, c.After), After: diff.Echoed(c.Addr.Resource, c.After, c.Before),
		Forces: c.ReplacePaths, Whole: c.Importing != nil, Replaced: c.Action.Replaces(),
	}
	if s := w.plan.Schema(c); s != nil {
		d.Schema = s.Block
	}
	switch c.Action {
	case plan.Forget:
		d.After = d.Before
	case plan.Read:
		d.Before = cty.NilVal
	}
	w.Put(symbols[c.Action].style, symbols[c.Action].text)
	w.Add(" ")
	blockHeader(&w.Text, c.Addr.Resource)
	w.Body(4, d)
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
	if in.Event == "" {
		return "will be invoked"
	}
	return "will be invoked on " + in.Event + " of " + in.Trigger.String()
}

// Invocation writes one run of an action, with its arguments.
func (w *Writer) Invocation(in *plan.Invocation) {
	w.Put(paint.Bold, "  # ", in.Action.String())
	w.Putln(paint.Plain, " ", InvocationOutcome(in))
	d := diff.Change{After: in.Config}
	if s := w.plan.Schemas[plan.Type{Provider: in.Provider.Provider, Mode: addr.Action, Name: in.Action.Type}]; s != nil {
		d.Schema = s.Block
	}
	w.Pad(4)
	blockHeader(&w.Text, in.Action.Resource)
	w.Body(4, d)
}

// Deferrals writes a line for each part that is left for later.
func (w *Writer) Deferrals() {
	for _, d := range w.plan.Deferred {
		w.Put(paint.Bold, "  # ", d.Addr.String())
		w.Putln(paint.Plain, " is deferred, because ", d.Cause)
		w.spill(spillAt)
	}
}

// Outputs writes the outputs that change.
func (w *Writer) Outputs() {
	side := func(v cty.Value, exists, sensitive bool) cty.Value {
		switch {
		case !exists || v == cty.NilVal:
			return cty.NilVal
		case sensitive:
			return v.Mark(value.Sensitive)
		}
		return v
	}
	var list []diff.Named
	for _, o := range w.plan.Outputs {
		if o.Action != plan.NoOp {
			list = append(list, diff.Named{
				Name:   o.Name,
				Before: side(o.Before, o.Action != plan.Create, o.BeforeSensitive),
				After:  side(o.After, o.Action != plan.Delete, o.AfterSensitive),
			})
		}
	}
	w.Assignments(4, slices.DeleteFunc(list, func(n diff.Named) bool { return n.Before == cty.NilVal && n.After == cty.NilVal }))
}
