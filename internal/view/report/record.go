package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/paint"
)

// addressesNamed is how many of one option's addresses are spelled out.
const addressesNamed = 10

// Limit is an option by which a plan is other than a full one.
type Limit struct {
	// Option is spelled as on the command line; Effect follows it in a sentence.
	Option, Effect string
}

// Limits lists those of a plan.
func Limits(p *plan.Plan) []Limit {
	var limits []Limit
	flag := func(set bool, option, effect string) {
		if set {
			limits = append(limits, Limit{option, effect})
		}
	}
	list := func(values []string, option, effect string) {
		flag(len(values) > 0, option+" "+strings.Join(values, ", "), effect)
	}
	flag(p.Mode == plan.Destroy, "-destroy", "deletes rather than follows the configuration")
	flag(p.FromState, "-from-state", "goes by state, and not by the configuration")
	if len(p.Invoke) > 0 {
		list(diag.Clip(p.Targets, addressesNamed), "-target", "chooses the caller")
	} else {
		list(diag.Clip(p.Targets, addressesNamed), "-target", "leaves out all that this does not need")
	}
	list(diag.Clip(p.Excludes, addressesNamed), "-exclude", "leaves this out, with all that needs it")
	list(diag.Clip(p.Invoke, addressesNamed), "-invoke", "runs this, and plans nothing else")
	list(diag.Clip(p.Replace, addressesNamed), "-replace", "replaces this, changed or not")
	list(diag.Clip(p.IgnoreFields, addressesNamed), "-ignore-fields", "passes over objects that differ only there")
	flag(p.SkipRefresh, "-refresh=false", "reads no object, so changes made outside loam are not seen")
	flag(p.MinimalRefresh && !p.SkipRefresh, "-minimal-refresh", "reads only the objects that would change")
	return limits
}

// Group is the messages of one weight.
type Group struct {
	// Title counts them, as in "2 errors".
	Title string
	// Grave marks what a reviewer must not miss.
	Grave bool
	Texts []string
}

// Messages sorts what a plan's run said into errors, failed checks and warnings, and lists what is pending. Empty groups are left out.
func Messages(p *plan.Plan) []Group {
	all := newGroups()
	all.add("", p.Record.Messages, p.Pending())
	return all.finish()
}

type groups []Group

func newGroups() groups {
	return groups{
		{Title: "error", Grave: true}, {Title: "failed check", Grave: true}, {Title: "warning"}, {Title: "pending operation", Grave: true},
	}
}

func (all groups) add(lead string, messages []plan.Message, pending []state.Pending) {
	lead = paint.Line(lead)
	for _, p := range pending {
		all[3].Texts = append(all[3].Texts, lead+paint.Lines(p.Describe()+"\n"))
	}
	for _, m := range messages {
		g := &all[2]
		if m.Error {
			g = &all[0]
		} else if m.Condition {
			g = &all[1]
		}
		g.Texts = append(g.Texts, lead+messageText(m))
	}
}

func (all groups) finish() []Group {
	for i, g := range all {
		all[i].Title = paint.Count(len(g.Texts), g.Title)
	}
	return slices.DeleteFunc(all, func(g Group) bool { return g.Texts == nil })
}

func messageText(m plan.Message) string {
	text := m.Summary
	if m.Address != "" {
		text += ", with " + m.Address
	}
	if m.Range.Filename != "" {
		text += fmt.Sprintf(", on %s line %d", m.Range.Filename, m.Range.Start.Line)
	}
	text += "\n"
	for line := range strings.Lines(m.Detail) {
		text += "    " + strings.TrimRight(line, "\r\n") + "\n"
	}
	return paint.Lines(text)
}

// Record is what the run of a saved plan said, as text to follow the plan.
func Record(p *plan.Plan, o Options) []byte { return record(Limits(p), Messages(p), o) }

func record(limits []Limit, messages []Group, o Options) []byte {
	t := paint.Text{Color: o.Color}
	for _, l := range limits {
		t.Putln(paint.Plain, "Planned with ", l.Option, ", which ", l.Effect, ".")
	}
	for _, g := range messages {
		t.Add("\n")
		t.Putln(paint.Bold, "Planning gave ", g.Title, ":")
		t.Add(g.Texts...)
	}
	return t.Buf
}
