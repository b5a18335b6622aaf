package planner

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/genconfig"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// importObject finds an object, which from then on counts as part of the prior state.
func (p *planner) importObject(scope *eval.Scope, subject resource.Subject, im *eval.Import) (resource.Object, *plan.Import, bool) {
	how := &plan.Import{ID: im.ID, Identity: im.Identity}
	if im.Identity.Type() != cty.NilType {
		at := im.Config.Identity.Range().Ptr()
		if subject.Schema.Identity == nil {
			return resource.Object{}, nil, scope.Report(diag.Error(at, "Invalid import identity",
				"The type %s has no identity. Import it by id.", im.To.Type))
		}
		var err error
		how.Identity, err = subject.Schema.Identity.Coerce(im.Identity)
		if err != nil {
			return resource.Object{}, nil, scope.Report(diag.Error(at, "Invalid import identity",
				"This is not an identity of %s: %s.", im.To.Type, value.ErrorText(err)))
		}
	}
	o, diags := subject.Import(how.ID, how.Identity)
	if !p.Tell(scope, nil, im.Config.Range, diags) {
		return o, nil, false
	}
	record, diags := subject.Record(state.Record{ProviderSettings: p.SettingsOf(subject.Server.ProviderConfig)}, o)
	if record != nil {
		p.learn(im.To, record)
	}
	return o, how, p.Tell(scope, nil, im.Config.Range, diags)
}

// checkImports deals with the import blocks that name no instance of the configuration.
func (p *planner) checkImports() {
	// Evaluating imports can bring in resources, so a targeted run does that only for a target that has no block.
	unwritten := func(t addr.Target) bool {
		block := t.Instance().Block()
		return p.Program.Imports[block] != nil && p.Program.Tree.Block(block) == nil
	}
	if len(p.Targets) > 0 && !slices.ContainsFunc(p.Targets, unwritten) {
		return
	}
	imports := p.ev.Task().Imports()
	p.ev.Each(len(imports), func(t *eval.Task, i int) {
		im := imports[i]
		if len(p.Targets) > 0 && !p.targets.Contains(im.To) || p.excludes.Contains(im.To) {
			return
		}
		fate := t.Fate(im.To)
		place := fmt.Sprintf("%s:%d", im.Config.Range.Filename, im.Config.Range.Start.Line)
		canGenerate := fate == eval.NoBlock && im.To.Module.IsRoot() && im.To.Key == addr.NoKey
		switch {
		case !fate.Gone():
		case canGenerate && p.GenerateConfig && p.at[addr.Object{Instance: im.To}] == nil:
			p.generate(t.Blank(), im)
		case canGenerate:
			p.ev.Report(diag.Error(&im.Config.ToRange, "Import target has no configuration",
				"The import at %s needs a resource block for %s. Write one, or have it written with -generate-config-out=FILE.",
				place, im.To))
		default:
			p.ev.Report(diag.Error(&im.Config.ToRange, "Import target has no configuration",
				"The import at %s is into %s, which the configuration does not have.", place, im.To))
		}
	})
	p.ev.Wait()
}

// generate imports an object that has no block, and writes one that describes it.
func (p *planner) generate(scope *eval.Scope, im *eval.Import) {
	named := config.ProviderRef{ProviderName: config.ProviderName{Name: im.To.ImpliedProvider()}, Range: im.Config.Range}
	written := ""
	if im.Config.Provider != nil {
		named, written = *im.Config.Provider, im.Config.Provider.String()
	}
	binding, problem := p.Program.Tree.Bind(named)
	if problem != nil {
		scope.Report(hcl.Diagnostics{problem})
		return
	}
	at := addr.Object{Instance: im.To}
	served := p.Stored(scope, at, addr.ProviderInstance{ProviderConfig: binding.Addr})
	subject, ok := p.Subject(scope, im.To, served, im.Config.Range)
	if !ok || served.Provider == nil {
		return
	}
	if o, how, ok := p.importObject(scope, subject, im); ok {
		v := o.Marked()
		var faults hcl.Diagnostics
		to := genconfig.Target{Resource: im.To.Resource, Provider: written, Secrets: p.Observer.Secrets}
		how.Config, faults = genconfig.Resource(to, subject, o)
		p.ev.Report(diag.About(diag.Map(p.Locate(nil, im.Config.Range, faults), func(d *hcl.Diagnostic) {
			if d.Severity == hcl.DiagError {
				d.Detail += "\n\nThis is in the block that was generated. Complete it, and plan again."
			}
		}), im.To))
		p.enter(&entry{server: served.Handle, Change: plan.Change{
			Addr: at, PrevAddr: im.To, Provider: served.Addr, Importing: how, Private: o.Private,
			Before: v, After: v, BeforeIdentity: o.Identity, AfterIdentity: o.Identity,
		}})
	}
}
