package rollout

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// secretiveBlocks picks those that may hold something made from a secret with no mark. It goes by references, since such a
// secret cannot be known again once a function has reworked it.
func secretiveBlocks(compiled *program.Program, p *plan.Plan) func(addr.Block) bool {
	exposing := map[addr.Block]bool{}
	for _, text := range p.Exposed {
		if !ref.IsRemoteState(text.From.Resource) {
			exposing[text.From] = true
		}
	}
	uses := compiled.OutputUses()
	note := func(at addr.Object, sensitive []cty.Path) {
		for _, path := range sensitive {
			if !ref.IsRemoteState(at.Resource) || len(path) < 2 {
				continue
			}
			if key, _ := addr.StepKey(path[1]); uses[at.Block()].Reads(key.Str) {
				exposing[at.Block()] = true
			}
		}
	}
	for at, record := range p.Prior.Objects {
		note(at, record.Exposed)
	}
	for _, link := range p.Links {
		if c := p.Change(addr.Object{Instance: link.Addr}); c != nil {
			_, sensitive, _ := value.Unmark(c.After)
			note(c.Addr, sensitive)
		}
	}
	exposes := func(b addr.Block) bool { return exposing[b] }
	rested := map[addr.Block]bool{}
	for at, record := range p.Prior.Objects {
		if slices.ContainsFunc(record.Dependencies, exposes) {
			rested[at.Block()] = true
		}
	}
	return func(b addr.Block) bool {
		return exposing[b] || rested[b] || slices.ContainsFunc(compiled.Dependencies(b), exposes)
	}
}
