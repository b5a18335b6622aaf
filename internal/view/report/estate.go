package report

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/relevant"
	"github.com/loam-iac/loam/internal/view/why"
)

// Causes is the index by which causes cross the roots of a plan.
func Causes(whole *rollout.Plan) why.Estate {
	plans := map[string]*plan.Plan{}
	for _, part := range whole.Parts {
		if part.Planned() {
			plans[part.Path] = part.Plan()
		}
	}
	return why.NewEstate(plans)
}

// PartWriter is NewWriter for one root of a plan of several.
func PartWriter(part *rollout.Part, causes why.Estate, o Options) *Writer {
	w := NewWriter(part.Plan(), o)
	w.why = causes[part.Path]
	return w
}

// CountAll adds up the roots of a plan.
func CountAll(whole *rollout.Plan) Counts {
	var total Counts
	for _, part := range whole.Parts {
		if !part.Planned() {
			continue
		}
		n := Count(part.Plan())
		total.Import += n.Import
		total.Add += n.Add
		total.Change += n.Change
		total.Destroy += n.Destroy
		total.Forget += n.Forget
		total.Adopt += n.Adopt
		total.Invoke += n.Invoke
	}
	return total
}

// TabulateRoots has a row for each root with a change to an object.
func TabulateRoots(whole *rollout.Plan) Table {
	t := Table{Heading: "Root", Total: Row{Name: "Total"}}
	for _, part := range whole.Parts {
		if !part.Planned() {
			continue
		}
		if own := Tabulate(part.Plan()); len(own.Rows) > 0 {
			t.Rows = append(t.Rows, Row{Name: part.Path, Counts: own.Total.Counts})
			for kind, n := range own.Total.Counts {
				t.Total.Counts[kind] += n
			}
		}
	}
	t.arrange()
	return t
}

// EstateVerdict is what must be said of a plan of several roots beside its counts, if anything.
func EstateVerdict(whole *rollout.Plan) string {
	switch {
	case whole.Errored():
		return "Planning failed in some roots. Applying this plan leaves those as they are."
	case whole.Unsettled():
		return ""
	case len(whole.Parts) == 0:
		return "No changes. No root was picked."
	case whole.NeedsApproval():
		return "Nothing was found to destroy. Applying forgets the objects that the states hold."
	}
	return "No changes. Your infrastructure matches the configuration."
}

// Remarks are the sentences about a plan of several roots that no root's own plan has.
func Remarks(whole *rollout.Plan) []string {
	var remarks []string
	steady := 0
	workspaces := map[string][]string{}
	for _, part := range whole.Parts {
		switch {
		case part.BlockedBy != "":
			remarks = append(remarks, fmt.Sprintf("%s is not planned, as it waits for %s.", part.Path, part.BlockedBy))
		case !part.Planned():
			remarks = append(remarks, fmt.Sprintf("%s is not planned: %s.", part.Path, part.Errors[0].Summary))
		case !part.Unsettled():
			steady++
		}
		if part.YieldsTo != nil {
			remarks = append(remarks, fmt.Sprintf("%s is applied after %s, as it may take a name that a delete there frees.",
				part.Path, names(part.YieldsTo)))
		}
		if part.Planned() && part.Loops != nil {
			remarks = append(remarks, fmt.Sprintf("%s is in a loop, and is planned on the stored outputs of %s. If those change, it needs "+
				"another round.", part.Path, names(part.Loops)))
		}
		if remark := waitingDeletes(part); remark != "" {
			remarks = append(remarks, remark)
		}
		if early := part.Early(); early != nil {
			remarks = append(remarks, fmt.Sprintf("In %s, %s cannot wait for its readers, as other changes may need that done first: %s.",
				part.Path, paint.Count(len(early), "delete"), strings.Join(diag.Clip(early, mostDeletesNamed), ", ")))
		}
		if part.Planned() && part.Plan().Record.Workspace != "default" {
			workspace := part.Plan().Record.Workspace
			workspaces[workspace] = append(workspaces[workspace], part.Path)
		}
	}
	for _, workspace := range slices.Backward(slices.Sorted(maps.Keys(workspaces))) {
		remarks = slices.Insert(remarks, 0, fmt.Sprintf("The workspace is %s in %s.", workspace, names(workspaces[workspace])))
	}
	if steady > 0 && steady < len(whole.Parts) {
		remarks = append(remarks, fmt.Sprintf("Nothing changes in %s.", paint.Count(steady, "other root")))
	}
	stored := slices.DeleteFunc(slices.Clone(whole.LeftOut), func(path string) bool {
		_, unchecked := slices.BinarySearch(whole.Unchecked, path)
		return unchecked
	})
	if len(stored) > 0 {
		remarks = append(remarks, "Left out, and read as stored: "+names(stored)+".")
	}
	if whole.Unchecked != nil {
		remarks = append(remarks, "Not checked for objects that this plan would make again: "+names(whole.Unchecked)+".")
	}
	return remarks
}

// waitingDeletes says which readers a root's deletes wait for, if there is anything to say.
func waitingDeletes(part *rollout.Part) string {
	late := paint.Count(len(part.Late), "delete")
	switch {
	case !part.Planned() || len(part.Late)+len(part.ReadersLeftOut) == 0:
		return ""
	case len(part.ReadersLeftOut) == 0:
		return fmt.Sprintf("In %s, %s will wait until its readers are applied.", part.Path, late)
	case len(part.Late) == 0:
		return fmt.Sprintf("In %s, no delete waits for the readers that are left out: %s.", part.Path, names(part.ReadersLeftOut))
	}
	return fmt.Sprintf("In %s, %s will wait for the readers in this plan, but not for those that are left out: %s.",
		part.Path, late, names(part.ReadersLeftOut))
}

// mostRootsNamed keeps a sentence readable. The JSON plan has them all.
const mostRootsNamed = 40

const mostDeletesNamed = 10

func names(roots []string) string { return strings.Join(diag.Clip(roots, mostRootsNamed), ", ") }

// Worthwhile reports whether a root's plan has anything to show.
func Worthwhile(part *rollout.Part) bool {
	return part.Unsettled() || part.Planned() && len(relevant.Drift(part.Plan(), part.Saved.Tree)) > 0
}

// Estate writes a plan of several roots: each that changes, and then one table and one line of counts.
func Estate(out io.Writer, whole *rollout.Plan, o Options) error {
	causes := Causes(whole)
	end := &Writer{out: out}
	end.Color = o.Color
	if whole.Unsettled() && (!o.Summary || o.Peer != "") {
		end.Add("\n")
		end.Putln(paint.Bold, cmp.Or(o.Peer, "loam"), " will perform the following actions:")
		end.spill(0)
	}
	for _, part := range whole.Parts {
		if !Worthwhile(part) {
			continue
		}
		w := PartWriter(part, causes, o)
		w.out = out
		w.part(part, o)
		w.spill(0)
		end.err = cmp.Or(end.err, w.err)
	}
	end.table(TabulateRoots(whole))
	if remarks := Remarks(whole); remarks != nil {
		end.Add("\n", paint.Lines(strings.Join(remarks, "\n")), "\n")
	}
	end.Add("\n")
	if whole.Unsettled() {
		end.counts(CountAll(whole))
	}
	end.verdict(EstateVerdict(whole), whole.Errored())
	end.spill(0)
	return end.err
}

func (w *Writer) part(part *rollout.Part, o Options) {
	p := part.Plan()
	if o.Summary && len(p.Deferred) == 0 && !slices.ContainsFunc(p.Changes, func(c *plan.Change) bool { return KindOf(c) <= Replace }) {
		return
	}
	w.Add("\n")
	w.Put(paint.Bold, "Root ", part.Path)
	if workspace := p.Record.Workspace; workspace != "default" {
		w.Put(paint.Plain, ", workspace ", workspace)
	}
	w.Add("\n")
	if o.Summary {
		w.losses()
		w.deferred()
		w.notes()
		return
	}
	w.drift(relevant.Drift(p, part.Saved.Tree), Options{})
	w.eachChange()
	w.deferred()
	w.notes()
	if changesOutputs(p) {
		w.Add("\n")
		w.Putln(paint.Bold, "Changes to Outputs:")
		w.Outputs()
	}
}

// EstateMessages sorts what the roots' runs said, as Messages does. Each text starts with its root.
func EstateMessages(whole *rollout.Plan) []Group {
	groups := newGroups()
	groups.add("", whole.Messages, nil)
	for _, part := range whole.Parts {
		lead := "In " + part.Path + ": "
		if part.Planned() {
			groups.add(lead, part.Plan().Record.Messages, part.Plan().Pending())
		} else {
			groups.add(lead, part.Errors, nil)
		}
	}
	return groups.finish()
}

// EstateLimits are those of the roots' plans, which are made with the same options.
func EstateLimits(whole *rollout.Plan) []Limit {
	if i := slices.IndexFunc(whole.Parts, (*rollout.Part).Planned); i >= 0 {
		return Limits(whole.Parts[i].Plan())
	}
	return nil
}

// EstateRecord is Record for a plan of several roots.
func EstateRecord(whole *rollout.Plan, o Options) []byte {
	return record(EstateLimits(whole), EstateMessages(whole), o)
}

// EstateMarkdown writes one comment for all roots. What is destroyed anywhere comes before any diff.
func EstateMarkdown(out io.Writer, whole *rollout.Plan, o Options) error {
	m := &markdown{}
	fmt.Fprintf(m, "### %s\n", cmp.Or(EstateVerdict(whole), CountAll(whole).Planned()))
	if whole.Errored() && whole.Unsettled() {
		fmt.Fprintf(m, "\n%s\n", CountAll(whole).Planned())
	}
	m.messages(EstateLimits(whole), append(EstateMessages(whole), EstateNotes(whole)...))
	m.table(TabulateRoots(whole))
	m.remarks(Remarks(whole))
	causes := Causes(whole)
	parts := slices.DeleteFunc(slices.Clone(whole.Parts), func(part *rollout.Part) bool { return !Worthwhile(part) })
	writers := make([]*Writer, len(parts))
	var lost []loss
	for i, part := range parts {
		writers[i] = PartWriter(part, causes, Options{ShowSensitive: o.ShowSensitive})
		lost = append(lost, lossesOf(writers[i], code(part.Path)+": ")...)
	}
	m.losses(lost)
	for i, part := range parts {
		m.root(part, writers[i], o)
	}
	return m.finish(out)
}

func (m *markdown) remarks(remarks []string) {
	if remarks != nil {
		m.WriteString("\n")
	}
	limit := m.Len() + markdownBudget/12
	for i, remark := range remarks {
		if !m.add(limit, "- "+code(remark)+"\n") {
			fmt.Fprintf(m, "- and %d more\n", len(remarks)-i)
			break
		}
	}
}

// root is one section, with the root's diffs in the order of their weight.
func (m *markdown) root(part *rollout.Part, w *Writer, o Options) {
	p := part.Plan()
	var pieces []func()
	if !o.Summary {
		for _, c := range ByKind(p) {
			pieces = append(pieces, func() { w.Change(c) })
		}
		for _, in := range p.Invocations {
			pieces = append(pieces, func() { w.Invocation(in) })
		}
		for _, c := range relevant.Drift(p, part.Saved.Tree) {
			pieces = append(pieces, func() { w.Drift(c) })
		}
	}
	if len(p.Deferred) > 0 {
		pieces = append(pieces, w.Deferrals)
	}
	if changesOutputs(p) {
		pieces = append(pieces, func() {
			w.Add("Changes to Outputs:\n")
			w.Outputs()
		})
	}
	title := "<code>" + inertHTML(part.Path) + "</code>: " + strings.TrimPrefix(Count(p).Planned(), "Plan: ")
	m.fold(title, len(pieces), func(i int) string {
		pieces[i]()
		return w.Take()
	})
}

func inertHTML(text string) string { return html.EscapeString(paint.Line(text)) }

// EstateOutputs writes the outputs of several roots, which it takes by path.
func EstateOutputs(outputs map[string]map[string]state.Output, exposed *secret.Set, showSensitive bool) []byte {
	var t paint.Text
	for _, path := range slices.Sorted(maps.Keys(outputs)) {
		if len(t.Buf) > 0 {
			t.Add("\n")
		}
		t.Putln(paint.Plain, "# ", path)
		t.Add(string(Outputs(outputs[path], exposed, showSensitive)))
	}
	return t.Buf
}
