package loam

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/view/report"
)

// EstatePlan is a [Plan] for the roots of an [Estate].
type EstatePlan struct {
	ticket *ticket
	whole  *rollout.Plan
	// estate is nil for a plan that was loaded.
	estate *estate.Estate
}

func (p *EstatePlan) held() *ticket {
	if p == nil {
		return nil
	}
	return p.ticket
}

// HasChanges is [Plan.HasChanges] for any root.
func (p *EstatePlan) HasChanges() bool { return p.held() != nil && p.whole.Unsettled() }

// JSON has [Plan.JSON] of each root, by its path.
func (p *EstatePlan) JSON() (map[string]*tfjson.Plan, error) {
	shown := map[string]*tfjson.Plan{}
	err := p.held().read(func() (diags hcl.Diagnostics) {
		for _, part := range p.whole.Parts {
			if part.Planned() && !diags.HasErrors() {
				shown[part.Path], diags = planJSON(part.Saved)
			}
		}
		return diags
	})
	return unlessFailed(shown, err)
}

// Text is [Plan.Text] for all roots, in the order that they are applied in.
func (p *EstatePlan) Text() (string, error) {
	var text strings.Builder
	err := p.held().read(func() hcl.Diagnostics {
		return diag.Failure(cannotShow, report.Estate(&text, p.whole, report.Options{}))
	})
	return unlessFailed(text.String(), err)
}

// Save writes the plan to a file for [Estate.LoadPlan] or `loam apply`, as [Plan.Save] does. The path is from the estate's folder.
func (p *EstatePlan) Save(path string) error {
	return p.held().save(func() hcl.Diagnostics { return p.whole.Save(p.estate, path, p.ticket.secrets.Mask) })
}
