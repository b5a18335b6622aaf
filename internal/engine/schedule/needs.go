package schedule

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// orderNeeds has an object made after those that it cannot exist without, and deleted before them.
// Only the order of the configuration overrules that.
func (b *builder) orderNeeds() {
	var edges []digraph.Edge
	wait := func(step, awaited int32) {
		if step != 0 && awaited != 0 {
			edges = append(edges, digraph.Edge{From: step, To: awaited})
		}
	}
	for i, c := range b.plan.Changes {
		for _, need := range c.Needs {
			j, planned := b.placeOfChange(addr.Object{Instance: need})
			if planned {
				wait(b.makes[i], b.makes[j])
				wait(b.removes[j], b.removes[i])
			}
		}
	}
	b.addSoftly(edges)
}

func (b *builder) placeOfChange(a addr.Object) (int, bool) {
	return slices.BinarySearchFunc(b.plan.Changes, a, func(c *plan.Change, a addr.Object) int {
		return c.Addr.Compare(a)
	})
}
