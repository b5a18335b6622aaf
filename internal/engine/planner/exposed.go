package planner

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/state"
)

// exposed lists the secrets with no mark that a plan could show: those it finds, those it replaces, and those it brings.
func exposed(p *plan.Plan, stored *state.State) []secret.Text {
	texts := slices.Concat(secret.InState(stored), secret.InState(p.Prior))
	for a, read := range p.Prior.Objects {
		if ref.IsRemoteState(a.Resource) { // whose last read has no marks if a peer has written the state
			texts = append(texts, secret.Replaced(a.Block(), stored.Objects[a], read)...)
		}
	}
	for _, c := range p.Changes {
		if s := p.Schema(c); s != nil && c.Action.Makes() {
			after, sensitive, _ := value.Unmark(c.After)
			texts = append(texts, secret.At(c.Addr.Block(), after, secret.Copied(s.Block, after, sensitive))...)
		}
	}
	return texts
}
