package view

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/report"
)

// FromEstate names the files of a root's diagnostics from the estate's folder, and the root itself where they do not show it.
func FromEstate(root string, diags hcl.Diagnostics) hcl.Diagnostics {
	if root == "" {
		return diags
	}
	moved := func(at *hcl.Range) *hcl.Range {
		if at == nil || strings.HasPrefix(at.Filename, "<") || filepath.IsAbs(at.Filename) {
			return at
		}
		return &hcl.Range{Filename: path.Join(root, at.Filename), Start: at.Start, End: at.End}
	}
	return diag.Map(diags, func(d *hcl.Diagnostic) {
		if d.Subject == nil || path.Dir(d.Subject.Filename) != "." || root == "." {
			d.Detail = strings.TrimSpace(d.Detail + "\n\nThis is in the root " + paint.Line(root) + ".")
		}
		d.Subject = moved(d.Subject)
		d.Context = moved(d.Context)
	})
}

// SourceFromEstate is a root's source, for the names that FromEstate gives.
func SourceFromEstate(root string, source func(string) []byte) func(string) []byte {
	return func(name string) []byte {
		fromRoot, err := filepath.Rel(filepath.FromSlash(root), filepath.FromSlash(name))
		if err != nil {
			return nil
		}
		return source(filepath.ToSlash(fromRoot))
	}
}

// rootLead is what goes before an address or a note.
func rootLead(root string) string {
	if root == "" {
		return ""
	}
	return "[" + paint.Line(root) + "] "
}

func (h *human) Within(root string, source func(string) []byte) UI {
	within := &human{terminal: h.terminal, Options: h.Options, root: root}
	within.Source = SourceFromEstate(root, source)
	return within
}

func (h *human) Estate(whole *rollout.Plan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range whole.Plans() {
		h.Secrets.Add(p.Exposed)
	}
	h.crowded = true
	if h.clear() == nil {
		h.err = report.Estate(h.shown(h.Out), whole, h.Report())
	}
}

func (h *human) ApplyingEstate(whole *rollout.Plan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.beginApply(whole.Unsettled())
	h.mode = whole.Mode()
	if h.live == nil {
		return
	}
	var plans []*plan.Plan
	for _, part := range whole.Parts {
		if part.Planned() {
			plans = append(plans, part.Plan())
		}
	}
	h.live.expect(plans...)
}

// Within adds the member "root" to each message.
func (m *Machine) Within(root string, source func(string) []byte) UI {
	within := m.in(root)
	within.options.Source = SourceFromEstate(root, source)
	return within
}

func (m *Machine) in(root string) *Machine {
	return &Machine{lines: m.lines, options: m.options, root: root}
}

// Estate gives the messages of each root's plan, and then one summary of all.
func (m *Machine) Estate(whole *rollout.Plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, part := range whole.Parts {
		within := m.in(part.Path)
		within.message("info", "root_planned", part.Path+": "+partSummary(part), func() {
			m.w.Key("root_planned").Object(func() { jsonplan.WritePart(&m.w, part) })
		})
		if part.Planned() {
			within.planDetails(part.Plan())
			within.plannedOutputs(part.Plan())
		}
	}
	if whole.LeftOut != nil {
		m.message("info", "roots_left_out", "Left out: "+paint.Count(len(whole.LeftOut), "root"), func() {
			m.w.Key("roots_left_out").Strings(whole.LeftOut)
		})
	}
	counts := report.CountAll(whole)
	m.changeSummary("plan", counts.Planned(), counts)
}

func partSummary(part *rollout.Part) string {
	if !part.Planned() {
		return "Not planned"
	}
	return strings.TrimPrefix(report.Count(part.Plan()).Planned(), "Plan: ")
}

// ApplyingEstate says nothing, since each root lists its changes when its turn comes.
func (m *Machine) ApplyingEstate(whole *rollout.Plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mode = whole.Mode()
}
