package planner

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// checkRules refuses a slip in a rule, which would leave a team believing itself protected.
func (p *planner) checkRules() {
	if len(p.Rules) == 0 {
		return
	}
	var blocks []addr.Block
	for tree := range p.Program.Tree.All() {
		for r := range tree.Resources {
			blocks = append(blocks, addr.Block{Module: tree.Path, Resource: r})
		}
	}
	task := p.ev.Task()
	for i, r := range p.Rules {
		matched := slices.DeleteFunc(slices.Clone(blocks), func(b addr.Block) bool { return !r.Pattern.MatchesBlock(b) })
		p.ev.Report(p.checkIgnoredPaths(r, matched))
		declared := slices.ContainsFunc(matched, func(b addr.Block) bool { return p.mayHaveKeys(task, r, b) })
		held := func(o *object) bool { return r.Pattern.Matches(o.addr.Instance) }
		if declared || slices.ContainsFunc(p.objects, held) || slices.ContainsFunc(p.Carry.Removed(), r.Pattern.Matches) {
			continue
		}
		p.rulings[i].Unmatched = true
		hint := diag.Suggest(r.Label, blockNames(blocks))
		if i := slices.IndexFunc(p.objects, func(o *object) bool { return r.Pattern.Matches(o.from) }); i >= 0 {
			hint = " " + p.objects[i].from.String() + " moves to " + p.objects[i].addr.String() + ", and the rule must follow it."
		}
		if r.Inherited && hint != "" {
			p.ev.Report(diag.Warning(&r.Range, "Rule matches nothing in this root", "No object here matches %s.%s", r.Label, hint))
		} else if !r.Inherited {
			p.ev.Report(diag.Error(&r.Range, "Rule matches nothing",
				"Nothing in the configuration, or in state after any moves, matches %s.%s Mend its address and its keys, or remove it. "+
					"For a key that only some workspaces have, set enabled.", r.Label, hint))
		}
	}
}

func blockNames(blocks []addr.Block) []string {
	names := make([]string, len(blocks))
	for i, b := range blocks {
		names[i] = b.String()
	}
	return names
}

// mayHaveKeys reports whether a block may have an instance with the keys that a rule names.
func (p *planner) mayHaveKeys(task *eval.Task, r plan.Rule, b addr.Block) bool {
	if r.Disabled || !r.Pattern.Keyed() || len(p.objects) == 0 && !p.Converges() {
		return true
	}
	modules := task.Instances(b.Module)
	if len(modules) == 0 {
		return p.Partial() || len(p.ev.Deferrals()) > 0
	}
	return slices.ContainsFunc(modules, func(m addr.ModuleInstance) bool {
		in := addr.Instance{Module: m, Resource: b.Resource, Key: r.Pattern.Resource.Key}
		return r.Pattern.Matches(in) && (in.Key == addr.NoKey || !task.Fate(in).Gone())
	})
}

// checkIgnoredPaths takes a path that any of a rule's types has. A rule for many roots may name those of a type that is not here.
func (p *planner) checkIgnoredPaths(r plan.Rule, blocks []addr.Block) hcl.Diagnostics {
	if !p.Converges() || len(r.IgnoreChanges) == 0 || r.Inherited && !r.Pattern.NamesOneType() {
		return nil
	}
	var schemas []*schema.Resource
	for _, b := range blocks {
		tree := p.Program.Tree.Find(b.Module)
		if sch := p.Schema(tree.ProviderNamed(tree.Resources[b.Resource].Provider.Name), b.Resource); sch != nil {
			schemas = append(schemas, sch)
		}
	}
	var diags hcl.Diagnostics
	for _, t := range r.Ignored() {
		has := func(sch *schema.Resource) bool { return !sch.Block.CheckTraversal(t).HasErrors() }
		if len(schemas) > 0 && !slices.ContainsFunc(schemas, has) {
			diags = append(diags, diag.Errors(schemas[0].Block.CheckTraversal(t))...)
		}
	}
	return diags
}

// noteIgnored has the plan say where a rule keeps an object from following its configuration.
func (p *planner) noteIgnored(d *draft) {
	if !d.prior.Exists() || d.Action.Replaces() {
		return
	}
	for i, r := range p.Rules.For(d.in.Addr) {
		ignore := resource.Ignore{Paths: r.Ignored(), All: r.IgnoreAll}
		if (ignore.All || len(ignore.Paths) > 0) && ignore.Hides(d.Schema.Block, d.prior, d.Config) {
			p.mu.Lock()
			p.rulings[i].Ignored = append(p.rulings[i].Ignored, d.in.Addr)
			p.mu.Unlock()
		}
	}
}

// protector is plan.Plan.Protector for any object, also in a destroy, whose changes do not say where their objects were.
func (p *planner) protector(a addr.Object) (plan.Rule, bool) {
	r, protected := p.Rules.Protector(a.Instance)
	if o := p.at[a]; !protected && o != nil {
		return p.Rules.Protector(o.from)
	}
	return r, protected
}

func (p *planner) refuseProtectedByRule(result *plan.Plan) hcl.Diagnostics {
	if len(result.Rules) == 0 {
		return nil
	}
	lost := map[hcl.Range][]addr.Object{}
	hints := map[hcl.Range]string{}
	lose := func(a addr.Object, hint string) {
		if r, protected := p.protector(a); protected {
			lost[r.Range] = append(lost[r.Range], a)
			hints[r.Range] = cmp.Or(hints[r.Range], hint)
		}
	}
	overwritten := overwritten(result)
	for _, c := range result.Changes {
		if (c.Action.Deletes() || c.Action.Replaces()) && c.Addr.Deposed == "" {
			lose(c.Addr, taintHint(c))
			delete(overwritten, c.Addr)
		}
	}
	for _, a := range slices.SortedFunc(maps.Keys(overwritten), addr.Object.Compare) {
		lose(a, "\n\n"+overwritten[a].Addr.String()+" would be made in the place of "+a.String()+", so that is the change to leave out.")
	}
	contained := p.lostWithContainers(result, func(a addr.Object) bool {
		_, protected := p.protector(a)
		return protected
	})
	for _, a := range slices.SortedFunc(maps.Keys(contained), addr.Object.Compare) {
		fate := ", and would go with that."
		if !contained[a].Action.Deletes() {
			fate = ", and would not be found once that has another name."
		}
		lose(a, "\n\n"+a.String()+" is in "+contained[a].Addr.String()+fate)
	}
	files := p.overwrittenFiles(result)
	for _, a := range slices.SortedFunc(maps.Keys(files), addr.Object.Compare) {
		if overwritten[a] == nil {
			lose(a, "\n\n"+files[a].Addr.String()+" would be written over a file that has been edited, was there before, "+
				"or is a link to it. To have it written anew, move that away.")
		}
	}
	if len(lost) == 0 {
		return append(p.refusePartialOverwrites(result, files), p.refuseLosingTrack(result)...)
	}
	var diags hcl.Diagnostics
	for _, r := range result.Rules {
		if objects := lost[r.Range]; objects != nil {
			diags = append(diags, diag.Error(&r.Range, "Instance cannot be destroyed",
				"The rule at %s sets prevent_destroy, and the plan would destroy, replace or overwrite:%s\n\n"+
					"Undo that change, leave it out with -exclude, or lift the rule.%s",
				r.Place(), diag.List(objects), hints[r.Range])...)
		}
	}
	return diags
}
