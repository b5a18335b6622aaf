package loam

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/report"
)

// Plan is what applying will do to one root. It holds the configuration that it was made from, so later edits do not reach it.
// It can be applied once, by the [Root] that gave it. Its methods work after that is closed, but give [ErrBusy] while it is applied.
type Plan struct {
	ticket *ticket
	saved  *project.Saved
	// dir is nil for a plan that was loaded.
	dir *workdir.Dir
}

const cannotShow = "Plan cannot be shown"

func (p *Plan) held() *ticket {
	if p == nil {
		return nil
	}
	return p.ticket
}

// HasChanges reports whether anything is to be done, by this plan or by a later one for what it defers.
func (p *Plan) HasChanges() bool {
	return p.held() != nil && (p.saved.Plan.HasChanges() || len(p.saved.Plan.Deferred) > 0)
}

// JSON is the plan as `loam show -json` gives it. Numbers are json.Number.
// Sensitive values are there in full, beside a record of which they are.
func (p *Plan) JSON() (*tfjson.Plan, error) {
	var shown *tfjson.Plan
	err := p.held().read(func() (diags hcl.Diagnostics) {
		shown, diags = planJSON(p.saved)
		return diags
	})
	return unlessFailed(shown, err)
}

func planJSON(saved *project.Saved) (*tfjson.Plan, hcl.Diagnostics) {
	shown := &tfjson.Plan{}
	shown.UseJSONNumber(true)
	var text bytes.Buffer
	err := jsonplan.Plan(&text, saved.Plan, saved.Tree, config.TofuVersion)
	if err == nil {
		err = json.Unmarshal(text.Bytes(), shown)
	}
	return shown, diag.Failure(cannotShow, err)
}

// Text is the plan as the command shows it to people, with no colour and with sensitive values hidden.
func (p *Plan) Text() (string, error) {
	var text strings.Builder
	err := p.held().read(func() hcl.Diagnostics {
		return diag.Failure(cannotShow, report.Plan(&text, p.saved.Plan, p.saved.Tree, report.Options{}))
	})
	return unlessFailed(text.String(), err)
}

// Save writes the plan to a file for [Root.LoadPlan] or `loam apply`. The path is from the root's folder. The file holds the state
// and sensitive values, so only its owner can read it, and it is encrypted if the configuration says so.
func (p *Plan) Save(path string) error {
	return p.held().save(func() hcl.Diagnostics { return p.saved.Write(p.dir, path) })
}
