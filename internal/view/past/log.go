// Package past shows a state's history: its runs, its versions, and what a restore would do.
package past

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/why"
)

// Log is the runs of one state, oldest first.
type Log struct {
	// Root is set for one of several.
	Root string
	Runs []history.Run
	// Absent says why there is no history, if there is none.
	Absent string
}

// Options say how to show a log.
type Options struct {
	Color bool
	// Limit, unless it is zero, is how many of the newest runs are shown.
	Limit int
	// Whole lists every change with its causes. Otherwise a run has its first few, and a count.
	Whole bool
}

// changesListed is how many changes a run has in a log that is not Whole.
const changesListed = 10

type entry struct {
	root string
	*history.Run
}

// newestFirst keeps each root's runs in the order in which they were made, whatever the clocks of their machines said.
func newestFirst(logs []Log, limit int) []entry {
	type timed struct {
		entry
		at time.Time
	}
	var all []timed
	for _, log := range logs {
		var latest time.Time
		for i := range log.Runs {
			if began := log.Runs[i].Began; began.After(latest) {
				latest = began
			}
			all = append(all, timed{entry{log.Root, &log.Runs[i]}, latest})
		}
	}
	slices.SortStableFunc(all, func(a, b timed) int { return a.at.Compare(b.at) })
	var entries []entry
	for _, t := range slices.Backward(all) {
		if limit == 0 || len(entries) < limit {
			entries = append(entries, t.entry)
		}
	}
	return entries
}

// Text lists the runs of one or more roots, newest first.
func Text(logs []Log, o Options) []byte {
	t := &paint.Text{Color: o.Color}
	for i, e := range newestFirst(logs, o.Limit) {
		if i > 0 {
			t.Add("\n")
		}
		headline(t, e)
		details(t, e.Run)
		changes(t, e.Run, o.Whole)
	}
	return t.Buf
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func headline(t *paint.Text, e entry) {
	t.Put(paint.Bold, moment(e.Began), "  ")
	if e.root != "" {
		t.Put(paint.Cyan, e.root, "  ")
	}
	if e.Command != "" {
		t.Put(paint.Bold, strings.Join(append([]string{e.Command}, e.Options...), " "), "  ")
	}
	style := paint.BoldRed
	if e.Outcome == history.Succeeded {
		style = paint.Green
	}
	t.Put(style, string(e.Outcome))
	t.Putln(paint.Plain, "  ", serials(e.Before, e.After))
}

func serials(before, after history.Mark) string {
	none := history.Mark{}
	switch {
	case before == none && after == none:
		return "no state"
	case before == after, before == none:
		return fmt.Sprintf("serial %d", after.Serial)
	case after == none:
		return fmt.Sprintf("serial %d -> no state", before.Serial)
	case before.Lineage != after.Lineage:
		return fmt.Sprintf("serial %d -> %d of another lineage", before.Serial, after.Serial)
	}
	return fmt.Sprintf("serial %d -> %d", before.Serial, after.Serial)
}

func details(t *paint.Text, run *history.Run) {
	line := func(label, text string) {
		if text != "" {
			t.Put(paint.Dim, fmt.Sprintf("  %-8s", label))
			t.Putln(paint.Plain, text)
		}
	}
	switch run.Outcome {
	case history.Gap:
		t.Add("  The state was written with no record, as by Terraform or OpenTofu, before this time.\n")
	case history.Unfinished:
		t.Add("  This run is still going on, or was killed.\n")
	case history.Interrupted:
		t.Add("  This run was killed, or could not store its result. These changes are those that a later run found.\n")
	}
	user := run.User
	if run.Actor != "" {
		user = run.Actor + ", as " + user
	}
	line("user", user)
	commit := run.Commit
	if run.Dirty != nil && *run.Dirty {
		commit += ", with uncommitted changes"
	}
	line("commit", commit)
	line("job", run.Job)
	if run.Unknown {
		t.Add("  What changed is not known, as the version before it was not kept.\n")
	}
}

var actionWords = map[history.Action]string{
	history.Create: "created", history.Update: "updated", history.Replace: "replaced", history.Delete: "destroyed",
	history.Forget: "forgotten", history.Import: "imported", history.Refresh: "found changed", history.Gone: "found missing",
	history.Add: "added to state", history.Remove: "removed from state", history.Edit: "changed in state",
	history.Move: "moved", history.MoveIn: "moved in", history.MoveOut: "moved out",
	history.Taint: "tainted", history.Untaint: "untainted", history.Rehome: "given another provider",
}

func words(c history.Change) string {
	if c.Failed {
		return "failed to " + string(c.Action)
	}
	return cmp.Or(actionWords[c.Action], string(c.Action))
}

// weight puts first what one looks for after an incident.
func weight(c history.Change) int {
	switch c.Action {
	case history.Delete, history.Replace, history.Gone, history.Remove, history.Forget:
		return 0
	}
	return 1
}

func changes(t *paint.Text, run *history.Run, whole bool) {
	listed := run.Changes
	var rest []history.Change
	if !whole && len(listed) > changesListed {
		listed = slices.Clone(listed)
		slices.SortStableFunc(listed, func(a, b history.Change) int { return weight(a) - weight(b) })
		listed, rest = listed[:changesListed], listed[changesListed:]
	}
	for _, c := range listed {
		change(t, c)
	}
	if rest != nil {
		t.Putln(paint.Dim, "    and ", tally(rest))
	}
	if len(run.Outputs) > 0 {
		t.Putln(paint.Plain, "    outputs changed: ", strings.Join(run.Outputs, ", "))
	}
}

func tally(changes []history.Change) string {
	var order []string
	counts := map[string]int{}
	for _, c := range changes {
		what := words(c)
		if counts[what] == 0 {
			order = append(order, what)
		}
		counts[what]++
	}
	for i, what := range order {
		order[i] = fmt.Sprintf("%d more %s", counts[what], what)
	}
	return strings.Join(order, ", ")
}

func change(t *paint.Text, c history.Change) {
	t.Put(paint.Plain, "    ", c.Address)
	if c.Deposed != "" {
		t.Put(paint.Plain, " (deposed ", c.Deposed, ")")
	}
	t.Add(": ")
	style := paint.Plain
	if c.Failed || weight(c) == 0 {
		style = paint.Red
	}
	t.Put(style, words(c))
	switch {
	case c.Action == history.MoveIn:
		t.Put(paint.Plain, " from ", c.There, " in ", c.Root)
	case c.Action == history.MoveOut:
		t.Put(paint.Plain, " to ", c.There, " in ", c.Root)
	case c.Action == history.Move:
		t.Put(paint.Plain, " from ", c.From)
	case c.From != "":
		t.Put(paint.Plain, ", and moved from ", c.From)
	}
	if len(c.Arguments) > 0 {
		t.Put(paint.Plain, " (", strings.Join(c.Arguments, ", "), ")")
	}
	if c.Tainted && c.Action != history.Taint {
		t.Put(paint.Red, ", and left tainted")
	}
	t.Add("\n")
	for _, reason := range reasons(c) {
		t.Putln(paint.Dim, "      because ", reason)
	}
}

func reasons(c history.Change) (list []string) {
	if c.Reason != "" {
		in, _ := addr.ParseInstance(c.Address) // only the wording depends on it
		planned := &plan.Change{Addr: addr.Object{Instance: in, Deposed: c.Deposed}, Reason: plan.Reason(c.Reason)}
		if reason := why.Reason(planned); reason != "" {
			list = append(list, reason)
		}
	}
	for _, cause := range c.Causes {
		if cause.Kind != string(plan.CauseNew) {
			list = append(list, sentence(cause))
		}
	}
	return list
}

func sentence(c history.Cause) string {
	argument := c.Argument
	if c.File != "" {
		argument += fmt.Sprintf(" (%s:%d)", c.File, c.Line)
	}
	from := c.From
	if c.FromAttribute != "" {
		from = c.FromAttribute + " of " + from
	}
	text := argument + " differed from state"
	switch kind := plan.CauseKind(c.Kind); {
	case kind == plan.CauseEarlier, kind == plan.CauseUpstream && c.Argument == "":
		return "it followed " + from + ", which changed"
	case kind == plan.CauseUpstream:
		text = argument + " read " + from + ", which changed"
	case kind == plan.CauseDrift && c.Argument == "":
		return "the object had been deleted outside loam"
	case kind == plan.CauseDrift:
		text = argument + " had been changed outside loam"
	case kind == plan.CauseProvider:
		text = "the provider changed " + argument
	case kind == plan.CauseRoot:
		text = argument + " changed in the root " + c.Root
	}
	if c.Forces {
		text += ", and that forces a replacement"
	}
	return text
}
