package planner

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// stateAlone is the basis of a destroy from state. Of a configuration that may be broken, it reads only the providers'
// blocks and what protects an object.
type stateAlone struct{ p *planner }

func (stateAlone) walk([]*object) {}

func (s stateAlone) stand(in *eval.Instance) (cty.Value, bool) {
	if in.Addr.Mode == addr.Data && s.p.at[addr.Object{Instance: in.Addr}] == nil {
		return cty.NilVal, false
	}
	return s.p.Recorded(in, s.p.state), true
}

func (stateAlone) boundTo(o *object) addr.ProviderInstance { return o.record.Provider }

func (s stateAlone) reach(scope *eval.Scope, _ *object, at addr.ProviderInstance) eval.Served {
	block := s.p.Program.Tree.ProviderBlock(at.ProviderConfig)
	if block == nil {
		return refuseProvider(scope, at, providerGone(at))
	}
	served, _ := scope.Aside().StoredProvider(at)
	if served.Provider == nil {
		return refuseProvider(scope, at, diag.Error(&block.Range, "Provider cannot be configured",
			"The block for %s cannot be used as it stands, and without its settings the provider may reach another account or server. "+
				"Give the variables that it reads, or write its settings out.", at))
	}
	return served
}

func (stateAlone) triggers(*config.Resource) []*config.Trigger { return nil }

func (stateAlone) allows(*eval.Scope) bool { return true }

func (stateAlone) hasOutputs() bool { return false }

func (s stateAlone) conclude(*moves.Rules) {
	s.p.ev.Report(s.p.Salvaged())
	told := map[*config.Resource]bool{}
	for _, o := range s.p.objects {
		e := s.p.entries[o.addr]
		r := s.p.Program.Resource(o.addr.Instance)
		if e != nil && e.Action == plan.Delete && o.addr.Deposed == "" && r != nil && !told[r] {
			told[r] = true
			s.p.ev.Report(skippedActions(r, o.addr))
		}
	}
}

// skippedActions refuses to go on without a last step such as a backup. What would follow the delete can still be done by hand.
func skippedActions(r *config.Resource, at addr.Object) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, trigger := range r.Triggers {
		if slices.Contains(trigger.Events, config.BeforeDestroy) {
			diags = append(diags, diag.Error(&trigger.Range, "Destroy action would not run",
				"-from-state runs no actions, and these are to come before %s is deleted. Destroy it without that flag, or do "+
					"their work by hand and take the trigger out.", at)...)
		} else if slices.Contains(trigger.Events, config.AfterDestroy) {
			diags = append(diags, diag.Warning(&trigger.Range, "Destroy action will not run",
				"-from-state runs no actions, so nothing follows the delete of %s.", at)...)
		}
	}
	return diags
}
