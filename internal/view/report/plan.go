// Package report writes plans and states as text for people.
package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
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
	// Peer, if set, is "Terraform" or "OpenTofu": the headings are then those that tools such as tfcmt and Atlantis look for.
	Peer string
	// Secrets are masked in a state, beside those that it tells of itself.
	Secrets []secret.Text
}

// spillAt is how much text is gathered between writes.
const spillAt = 64 << 10

// Writer writes the parts of one plan.
type Writer struct {
	diff.Printer
	plan    *plan.Plan
	why     *why.Index
	secrets *secret.Set
	out     io.Writer
	err     error
}

// NewWriter gathers text in its Buf.
func NewWriter(p *plan.Plan, o Options) *Writer {
	w := &Writer{plan: p, why: why.New(p)}
	w.Color = o.Color
	w.ShowSensitive = o.ShowSensitive
	if !o.ShowSensitive {
		w.secrets = secret.NewSet(p.Exposed)
	}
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
	w.drift(relevant.Drift(p, root), o)
	resources := len(p.Invocations) > 0 || slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return KindOf(c) != Unchanged })
	if resources && (!o.Summary || o.Peer != "") {
		w.Add("\n")
		w.Putln(paint.Bold, cmp.Or(o.Peer, "loam"), " will perform the following actions:")
	}
	if resources && o.Summary {
		w.losses()
		w.table(Tabulate(p))
	} else if resources {
		w.changes()
	}
	w.deferred()
	w.notes()
	w.Add("\n")
	if resources {
		w.counts(Count(p))
	}
	if changesOutputs(p) {
		if resources {
			w.Add("\n")
		}
		w.Putln(paint.Bold, "Changes to Outputs:")
		w.Outputs()
		if Verdict(p) != "" {
			w.Add("\n")
		}
	}
	w.verdict(Verdict(p), p.Errored)
	w.spill(0)
	return w.err
}

func (w *Writer) drift(changes []*plan.Change, o Options) {
	if len(changes) == 0 {
		return
	}
	heading := "Changed outside loam since the last apply:"
	if o.Peer != "" {
		heading = "Note: Objects have changed outside of Terraform" // Atlantis knows no other spelling
	}
	w.Add("\n")
	w.Putln(paint.Bold, heading)
	for _, c := range changes {
		w.Add("\n")
		w.Drift(c)
		w.spill(spillAt)
	}
	if o.Peer != "" {
		// tfcmt takes the drift to end here, and fails on a heading without this line.
		w.Add("\nUnless you have made equivalent changes to your configuration, an apply may undo these.\n")
	}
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
	case len(p.Held) > 0:
		return "Nothing can be done until `loam recover` settles the creates that are held."
	case len(p.Deferred) > 0:
		return "Nothing to do in this round. All that remains is deferred."
	case len(p.Missing) > 0 && p.Mode == plan.Destroy:
		return "Nothing was found to destroy. Applying forgets the objects that state holds."
	case p.Mode == plan.Destroy:
		return "No changes. No objects need to be destroyed."
	case p.Mode == plan.RefreshOnly:
		return "No changes. State already matches what exists."
	}
	return "No changes. Your infrastructure matches the configuration."
}

func changesOutputs(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Outputs, func(o plan.OutputChange) bool { return o.Action != plan.NoOp })
}

func (w *Writer) counts(n Counts) {
	line := n.Planned()
	w.Put(paint.Bold, line[:len("Plan:")])
	w.Add(line[len("Plan:"):], "\n")
}

func (w *Writer) deferred() {
	if len(w.plan.Deferred) > 0 {
		w.Add("\n")
		w.Putln(paint.Bold, deferredHeading(w.plan))
		w.Deferrals()
	}
}

func (w *Writer) verdict(text string, errored bool) {
	first, rest, ok := strings.Cut(text, ". ")
	if !ok {
		return
	}
	style := paint.BoldGreen
	if errored {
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
	for action, s := range symbols {
		if used[action] && s.meaning != "" {
			w.Put(s.style, s.text)
			w.Add(" ", s.meaning, "\n")
		}
	}
	w.eachChange()
}

func (w *Writer) eachChange() {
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

// UndecidedOutcome follows the address of an object whose fate is deferred.
const UndecidedOutcome = "exists, and a later round may change or destroy it"

func deferredHeading(p *plan.Plan) string {
	if len(p.Held) > 0 && !p.AllowDeferral {
		return "Held back, until what an interrupted run left is settled:"
	}
	return "Deferred to a later round:"
}

// Deferrals writes a line for each part that is left for later, and for each existing object in those.
func (w *Writer) Deferrals() {
	for _, d := range w.plan.Deferred {
		w.Put(paint.Bold, "  # ", d.Addr.String())
		w.Putln(paint.Plain, " is deferred, because ", d.Cause)
		w.spill(spillAt)
	}
	for _, a := range w.plan.Undecided() {
		w.Put(paint.Bold, "  # ", a.String())
		w.Putln(paint.Plain, " ", UndecidedOutcome)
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
		return w.secrets.Mark(v, nil)
	}
	var list []diff.Named
	for _, o := range w.plan.Outputs {
		if o.Action != plan.NoOp {
			list = append(list, diff.Named{
				Name:   o.Name,
				Before: side(o.Before, o.Action != plan.Create, o.BeforeSensitive),
				After:  side(plan.WithDrafts(o.After, o.Drafts, w.secrets), o.Action != plan.Delete, o.AfterSensitive),
			})
		}
	}
	w.Assignments(4, slices.DeleteFunc(list, func(n diff.Named) bool { return n.Before == cty.NilVal && n.After == cty.NilVal }))
}
