package view

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/report"
)

type human struct {
	*terminal
	Options
	// root is set in the view of one root among several.
	root string
}

// terminal is what the views of all roots share.
type terminal struct {
	stream
	text paint.Text
	// crowded is set after a plan or a diagnostic, from which a note stands apart.
	crowded bool
	// applied is set once changes are being made. Their errors cannot be had again, so all are shown.
	applied bool
	// live is nil unless the foot of a terminal shows what is running.
	live *footer
}

// Human is the view for people.
func Human(o Options) UI {
	h := &human{Options: o, terminal: &terminal{text: paint.Text{Color: o.Color}}}
	h.out = o.shown(o.Out)
	h.tick = h.remind
	if o.Live {
		h.live = newFooter(o.Out, o.Color)
		h.out = o.shown(h.live)
		h.tick = h.redraw
	}
	return h
}

// emit moves what has been put in text to the stream.
func (h *human) emit() {
	_, _ = h.Write(h.text.Buf) // Flush reports a failure
	h.text.Buf = h.text.Buf[:0]
}

func (h *human) Event(e event.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e = h.masked(e)
	e.Root = h.root
	h.track(e)
	if h.live != nil {
		h.live.count(e)
		if e.Stage == event.Start && mayAsk(e) {
			_ = h.clear() // Flush reports a failure
		}
	}
	if h.worthALine(e) {
		describe(&h.text, e)
		h.text.Add("\n")
		h.emit()
	}
}

func (h *human) worthALine(e event.Event) bool {
	switch {
	case e.Stage == event.Output || e.Stage == event.Failed:
		return true
	case h.Concise:
		return false
	case e.Stage == event.Start:
		return h.live == nil
	}
	return e.Op != event.Refresh && e.Op != event.Provision
}

func (h *human) remind(now time.Time) {
	if h.Concise {
		return
	}
	for _, w := range h.overdue(now) {
		describeReminder(&h.text, w)
		h.text.Add("\n")
	}
	h.emit()
}

// mayAsk reports whether work can put a question of its own on the terminal, which the footer would be drawn over.
func mayAsk(e event.Event) bool { return e.Op == event.Provision && e.Provisioner == "local-exec" }

func (h *human) redraw(now time.Time) {
	shown := h.running
	for _, w := range h.running {
		if mayAsk(w.Event) {
			shown = nil
		}
	}
	h.live.compose(shown, now)
	if len(h.pending) == 0 && h.err == nil {
		_, h.err = h.live.Write(nil)
	}
}

func (h *human) Note(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.crowded {
		h.text.Add("\n")
	}
	h.crowded = false
	h.text.Add(rootLead(h.root), paint.Lines(text), "\n")
	h.emit()
}

func (h *human) Diagnostics(diags hcl.Diagnostics) {
	if len(diags) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.crowded = true
	var warnings, failures []folded
	for _, f := range fold(FromEstate(h.root, h.Secrets.MaskDiagnostics(diags)), h.Options) {
		if f.Severity == hcl.DiagWarning {
			warnings = append(warnings, f)
		} else {
			failures = append(failures, f)
		}
	}
	files := newSources(h.Options)
	if h.CompactWarnings && len(failures) == 0 {
		writeCompact(&h.text, warnings)
	} else {
		writeDiagnostics(&h.text, warnings, files, h.Columns)
	}
	h.emit()
	if len(failures) > 0 {
		_ = h.clear() // Flush reports a failure
		shown := len(failures)
		if !h.applied && !h.EveryError {
			shown = min(shown, errorsShown)
		}
		writeDiagnostics(&h.text, failures[:shown], files, h.Columns)
		if shown < len(failures) {
			h.text.Add("\n")
			h.text.Putln(paint.Dim, "(and ", paint.Count(len(failures)-shown, "more error"), "; -consolidate-errors=false shows all)")
		}
		_, err := h.shown(cmp.Or[io.Writer](h.Err, h.Out)).Write(h.text.Buf)
		h.err = cmp.Or(h.err, err)
		h.text.Buf = h.text.Buf[:0]
	}
}

func (h *human) Validated(diags hcl.Diagnostics) {
	h.Diagnostics(diags)
	if diags.HasErrors() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	ending := ".\n"
	if len(diags) > 0 {
		h.text.Add("\n")
		ending = ", with " + paint.Count(len(diags), "warning") + ".\n"
	}
	h.text.Put(paint.BoldGreen, "Success!")
	h.text.Add(" The configuration is valid", ending)
	h.emit()
}

func (h *human) Plan(p *plan.Plan, root *config.Tree) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.crowded = true
	if h.clear() == nil {
		h.err = report.Plan(h.shown(h.Out), p, root, h.Report())
	}
}

func (h *human) Applying(p *plan.Plan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Secrets.Add(p.Exposed)
	h.applying(p)
	if h.root != "" {
		return
	}
	h.beginApply(p.HasChanges())
	if h.live != nil {
		h.live.expect(p)
	}
}

func (h *human) beginApply(changes bool) {
	if h.crowded && changes && !h.Concise {
		h.text.Add("\n")
		h.emit()
	}
	h.crowded = false
	h.applied = true
}

const (
	slowestShown = 5
	// slowFrom is the least time that is worth a mention.
	slowFrom = time.Second
)

func (h *human) Applied(critical []event.Timing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var total time.Duration
	for _, t := range critical {
		total += t.Elapsed
	}
	slowest := slices.SortedStableFunc(slices.Values(critical), func(a, b event.Timing) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	tenths := func(d time.Duration) string { return d.Round(100 * time.Millisecond).String() }
	for i, t := range slowest[:min(len(slowest), slowestShown)] {
		if t.Elapsed < slowFrom || h.Concise {
			break
		}
		if i == 0 {
			h.text.Add("\nSlowest on the critical path (", tenths(total), " in ", paint.Count(len(critical), "step"), "):\n")
		}
		h.text.Pad(9 - len(tenths(t.Elapsed)))
		h.text.Putln(paint.Plain, tenths(t.Elapsed), "  ", string(t.Op), " ", t.Addr.String())
	}
	h.text.Add("\n")
	h.text.Putln(paint.BoldGreen, h.summary())
	h.emit()
}

func (h *human) Outputs(outputs map[string]state.Output) {
	if len(outputs) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.text.Add("\n")
	h.text.Putln(paint.BoldGreen, "Outputs:")
	h.text.Add("\n", string(report.Outputs(outputs, h.Secrets, h.ShowSensitive)))
	h.emit()
}

func (h *human) Flush() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.clear()
}

// clear leaves the terminal with all lines written and no footer. The footer comes back while work is running.
func (h *human) clear() error {
	if h.live != nil && h.err == nil {
		h.err = h.live.erase()
	}
	return h.settle()
}
