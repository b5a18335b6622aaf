package view

import (
	"errors"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/query"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/state"
)

// Both shows a run in two views. Each masks secrets for itself.
func Both(first, second UI) UI { return both{first, second} }

type both [2]UI

func (b both) each(show func(UI)) {
	show(b[0])
	show(b[1])
}

func (b both) Event(e event.Event)                  { b.each(func(ui UI) { ui.Event(e) }) }
func (b both) Diagnostics(d hcl.Diagnostics)        { b.each(func(ui UI) { ui.Diagnostics(d) }) }
func (b both) Validated(d hcl.Diagnostics)          { b.each(func(ui UI) { ui.Validated(d) }) }
func (b both) Note(text string)                     { b.each(func(ui UI) { ui.Note(text) }) }
func (b both) Plan(p *plan.Plan, root *config.Tree) { b.each(func(ui UI) { ui.Plan(p, root) }) }
func (b both) Applying(p *plan.Plan)                { b.each(func(ui UI) { ui.Applying(p) }) }
func (b both) Estate(p *rollout.Plan)               { b.each(func(ui UI) { ui.Estate(p) }) }
func (b both) ApplyingEstate(p *rollout.Plan)       { b.each(func(ui UI) { ui.ApplyingEstate(p) }) }
func (b both) Applied(critical []event.Timing)      { b.each(func(ui UI) { ui.Applied(critical) }) }
func (b both) Outputs(o map[string]state.Output)    { b.each(func(ui UI) { ui.Outputs(o) }) }
func (b both) Listed(r []query.Result)              { b.each(func(ui UI) { ui.Listed(r) }) }
func (b both) Flush() error                         { return errors.Join(b[0].Flush(), b[1].Flush()) }

func (b both) Within(root string, source func(string) []byte) UI {
	return both{b[0].Within(root, source), b[1].Within(root, source)}
}
