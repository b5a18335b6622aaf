// Package view shows a run as it goes, to people or as a stream of JSON. Its subpackages write the documents:
// report (text and Markdown), jsonplan, page (HTML) and why.
package view

import (
	"io"
	"os"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/term"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/query"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/report"
)

// UI is what a command reports to. Its methods may be called concurrently.
type UI interface {
	// Event reports progress. It is the Report of an event.Observer.
	Event(event.Event)
	Diagnostics(hcl.Diagnostics)
	// Validated is the whole answer of validate, diagnostics included.
	Validated(hcl.Diagnostics)
	// Note says something that has no form of its own.
	Note(text string)
	// Plan shows a plan. The configuration, which may be nil, tells which drift matters.
	Plan(*plan.Plan, *config.Tree)
	// Applying says that a plan is about to be applied. Each round of an apply calls it.
	Applying(*plan.Plan)
	// Estate and ApplyingEstate are Plan and Applying for several roots. Each root's Applying is still to be called, Within it.
	Estate(*rollout.Plan)
	ApplyingEstate(*rollout.Plan)
	// Within is the same view, for what one root of several reports. Source takes names from that root.
	Within(root string, source func(filename string) []byte) UI
	// Applied sums up an apply that succeeded, from the events since the first Applying. It takes the critical path.
	Applied(critical []event.Timing)
	Outputs(map[string]state.Output)
	// Listed shows what a query found.
	Listed([]query.Result)
	// Flush writes all that is pending, and reports the first write that failed. It must be called before anything else
	// writes to the same streams, such as a prompt, and at the end. The UI can be used again afterwards.
	Flush() error
}

// Options say where and how to show a run.
type Options struct {
	// Out takes everything but the errors of the human view, which go to Err.
	Out, Err io.Writer
	// Source gives the content of a file that a diagnostic names, or nil. It may be nil itself.
	Source func(filename string) []byte
	// Version is loam's own, for the first message of the JSON view.
	Version string

	Color bool
	// Columns is the width that messages are wrapped to. Zero is the default.
	Columns int
	// Live replaces the lines for work that starts and goes on with a display at the foot of a terminal.
	Live bool
	// Concise leaves out progress, except for failures and what provisioners and actions print.
	Concise                                 bool
	CompactWarnings, ShowSensitive, Summary bool
	// EveryWarning and EveryError keep similar ones from being folded.
	EveryWarning, EveryError bool
	// Secrets are masked in all that is shown. It may be nil, and may grow as the run goes.
	Secrets *secret.Set
	// Peer is as in report.Options.
	Peer string
}

// Report is the options for the text of a plan or state.
func (o Options) Report() report.Options {
	return report.Options{Color: o.Color, ShowSensitive: o.ShowSensitive, Summary: o.Summary, Peer: o.Peer}
}

func (o Options) masked(e event.Event) event.Event {
	e.ID, e.Text = o.Secrets.Mask(e.ID), o.Secrets.Mask(e.Text)
	return e
}

// shown is where a view writes, by way of out.
func (o Options) shown(out io.Writer) io.Writer {
	if o.ShowSensitive {
		return out
	}
	return o.Secrets.MaskingKeys(out)
}

// WantsColor follows the -no-color flag and the NO_COLOR variable.
func WantsColor(env sys.Env, noColor bool) bool { return !noColor && env.Get("NO_COLOR") == "" }

// IsTerminal reports whether w is a terminal whose cursor can be moved.
func IsTerminal(env sys.Env, w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && env.Get("TERM") != "dumb"
}

const (
	// defaultColumns is the peers' width off a terminal. Providers' acceptance tests match errors across its line breaks.
	defaultColumns = 78
	// widestProse keeps lines readable on a wide terminal.
	widestProse = 101
)

// Columns is the width for messages to w: that of the COLUMNS variable, else of the terminal, else the default.
func Columns(env sys.Env, w io.Writer) int {
	if n, err := strconv.Atoi(env.Get("COLUMNS")); err == nil && n > 1 {
		return n
	}
	if file, ok := w.(*os.File); ok {
		if n, _, err := term.GetSize(int(file.Fd())); err == nil && n > 1 {
			return min(n, widestProse)
		}
	}
	return defaultColumns
}
