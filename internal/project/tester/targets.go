package tester

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
)

// strayTargets refuses a target that matches nothing, since the run would pass without having tested it. The plan may be nil.
func (s *step) strayTargets(from *state.State, p *plan.Plan) hcl.Diagnostics {
	if len(s.run.Options.Targets) == 0 || p == nil {
		return nil
	}
	met := addr.TargetSet{}
	for _, objects := range []*state.State{from, p.Prior} {
		for a := range objects.Objects {
			met.AddAround(a.Instance)
		}
	}
	for _, c := range p.Changes {
		met.AddAround(c.Addr.Instance)
	}
	var diags hcl.Diagnostics
	for _, t := range s.run.Options.Targets {
		if !met[t] && (!s.declares(t) || p.Converges() && !p.Errored && s.keyNeedsObject(t)) {
			diags = append(diags, diag.Error(&s.run.Range, "Target matches nothing",
				"The run targets %s, which matches nothing in the configuration or in state. Check its spelling and its keys.", t)...)
		}
	}
	return diags
}

func (s *step) declares(t addr.Target) bool {
	if t.IsModule() {
		return s.scope.tree.Find(t.Module.Module()) != nil
	}
	return s.scope.tree.Block(t.Instance().Block()) != nil
}

// keyNeedsObject reports whether a target has a key that, if it were right, would have brought an object into the plan.
func (s *step) keyNeedsObject(t addr.Target) bool {
	for module := t.Module; !module.IsRoot(); module = module.Parent() {
		if s.findOverride(addr.Instance{Module: module}) != nil {
			return false
		}
	}
	moduleKeyed := t.Module != t.Module.Module().Unkeyed()
	if !t.IsModule() {
		return t.Mode == addr.Managed && (t.Key != addr.NoKey || moduleKeyed && single(s.scope.tree.Block(t.Instance().Block())))
	}
	for _, r := range s.scope.tree.Find(t.Module.Module()).Resources {
		if single(r) {
			return moduleKeyed
		}
	}
	return false
}

// single reports whether a block makes one object in every instance of its module.
func single(r *config.Resource) bool {
	return r.Addr.Mode == addr.Managed && r.Count == nil && r.ForEach == nil && r.Enabled == nil
}
