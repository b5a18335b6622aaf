package rollout

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// Plan is one round of several roots.
type Plan struct {
	// Parts are in an order that they can be applied in.
	Parts []*Part
	// LeftOut are the roots that were not picked. What reads them has their stored outputs.
	LeftOut []string
	// Unchecked are the roots with no plan whose states could not be searched for objects that this plan makes.
	Unchecked []string
	// Diags are about the estate as a whole.
	Diags hcl.Diagnostics
	// Messages is what a saved plan has of Diags.
	Messages []plan.Message

	opener *estate.Opener
	// estate is nil for a plan from a file.
	estate *estate.Estate
}

// Part is one root in a plan.
type Part struct {
	planfile.Root
	Dir *workdir.Dir
	// Saved is nil unless the root is Planned.
	Saved *project.Saved
	// Diags are what planning said. A saved plan has none.
	Diags hcl.Diagnostics
	// Late are the deletes that wait for a last pass, after the root's readers have applied.
	Late []addr.Object
	// YieldsTo are applied before it only because they free a name that it may take.
	YieldsTo []string

	// others is set for a root with a reader that is about to change, or may be. It has what the other roots make.
	others claims
	// spell gives a name as others has it. It is nil if that has them plain.
	spell func(name string) string
}

// Plan is the root's own, or nil.
func (p *Part) Plan() *plan.Plan {
	if p.Saved == nil {
		return nil
	}
	return p.Saved.Plan
}

// Unsettled reports whether a root's plan has anything to do, now or in a later round.
func (p *Part) Unsettled() bool {
	own := p.Plan()
	return own != nil && (own.HasChanges() || len(own.Deferred) > 0)
}

// fail takes the root's plan away.
func (p *Part) fail(diags hcl.Diagnostics) {
	p.Saved = nil
	p.Diags = append(p.Diags, diags...)
	p.Errors = plan.Messages(diag.Errors(p.Diags))
}

func (p *Part) block(by *Part) {
	p.Saved = nil
	p.BlockedBy = cmp.Or(by.BlockedBy, by.Path)
}

// Plans are those of the roots that have one.
func (p *Plan) Plans() []*plan.Plan {
	var plans []*plan.Plan
	for _, part := range p.Parts {
		if part.Planned() {
			plans = append(plans, part.Plan())
		}
	}
	return plans
}

func (p *Plan) part(path string) *Part {
	return p.Parts[slices.IndexFunc(p.Parts, func(part *Part) bool { return part.Path == path })]
}

// Mode is that of the roots' plans.
func (p *Plan) Mode() plan.Mode {
	for _, part := range p.Parts {
		if part.Planned() {
			return part.Plan().Mode
		}
	}
	return plan.Normal
}

// Errored reports whether any root has no plan.
func (p *Plan) Errored() bool {
	return slices.ContainsFunc(p.Parts, func(part *Part) bool { return !part.Planned() })
}

// Unsettled decides -detailed-exitcode.
func (p *Plan) Unsettled() bool { return slices.ContainsFunc(p.Parts, (*Part).Unsettled) }

// NeedsApproval reports whether the plan of any root does.
func (p *Plan) NeedsApproval() bool {
	return slices.ContainsFunc(p.Parts, func(part *Part) bool { return part.Planned() && part.Plan().NeedsApproval() })
}

// graph has an edge from each part to those of the plan that it names.
func (p *Plan) graph(names func(*Part) []string) digraph.Graph {
	numbers := map[string]int32{}
	for i, part := range p.Parts {
		numbers[part.Path] = int32(i)
	}
	g := make(digraph.Graph, len(p.Parts))
	for i, part := range p.Parts {
		for _, path := range names(part) {
			if number, found := numbers[path]; found {
				g[i] = append(g[i], number)
			}
		}
	}
	return g
}

func (p *Plan) waits() digraph.Graph { return p.graph(func(part *Part) []string { return part.After }) }
func (p *Plan) reads() digraph.Graph { return p.graph(func(part *Part) []string { return part.Reads }) }

// readBy marks the parts that any which pick accepts reads, directly or not.
func (p *Plan) readBy(pick func(i int) bool) []bool {
	var starts []int32
	for i := range p.Parts {
		if pick(i) {
			starts = append(starts, int32(i))
		}
	}
	return p.reads().Reach(starts)
}

// blockFollowers takes the plan from each root that waits for one which has none.
func (p *Plan) blockFollowers() {
	for i, waits := range p.waits() {
		for _, other := range waits {
			if part := p.Parts[i]; part.Planned() && !p.Parts[other].Planned() {
				part.block(p.Parts[other])
			}
		}
	}
}

// findLateDeletes goes by whole roots: once an object's block is gone, nothing says which outputs it fed.
func (p *Plan) findLateDeletes() {
	if p.Mode() != plan.Normal {
		return
	}
	busy := p.readBy(func(i int) bool { return !p.Parts[i].Planned() || p.Parts[i].Unsettled() })
	all := p.claims()
	for i, part := range p.Parts {
		if part.Planned() && busy[i] {
			part.holdDeletes(all)
		}
	}
}

func (p *Plan) claims() claims {
	all := claims{}
	for _, part := range p.Parts {
		if part.Planned() {
			all.addPart(part)
		}
	}
	return all
}

func (p *Part) holdDeletes(others claims) {
	p.others = others
	p.Late = p.lateIn(p.Plan())
}

// lateIn gives the deletes that wait in a plan of the root.
func (p *Part) lateIn(own *plan.Plan) []addr.Object {
	if p.others == nil {
		return nil
	}
	return approval.LateDeletes(own, p.others.contest(p.Path, own, p.spell))
}

// Early lists the deletes that cannot wait for the root's readers, though those change. It leaves out replacements that delete first.
func (p *Part) Early() []addr.Object {
	if p.others == nil || !p.Planned() {
		return nil
	}
	var early []addr.Object
	for _, c := range p.Plan().Changes {
		_, waits := slices.BinarySearchFunc(p.Late, c.Addr, addr.Object.Compare)
		if !waits && (c.Action == plan.Delete || c.Action == plan.CreateThenDelete && !c.KeepsOld) {
			early = append(early, c.Addr)
		}
	}
	return early
}
