package planner

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// This file finds the writes that would take a protected file with no delete to show for it.

// overwrittenFiles has, for each address whose file is on disk though its provider or state says that it is not, the change that
// writes over that. A provider says that a file is gone once it has been edited. It also has the protected files that a write would
// reach through a link.
func (p *planner) overwrittenFiles(result *plan.Plan) map[addr.Object]*plan.Change {
	pathOf := func(c *plan.Change, v cty.Value) string { return result.Folder.Path(result.Schema(c), v) }
	writers := map[string]*plan.Change{}
	for _, c := range result.Changes {
		if c.Action == plan.Read || !result.Writes(c) {
			continue
		}
		if path := pathOf(c, c.After); path != "" && path != pathOf(c, c.Before) && twin.OnDisk(path) {
			writers[path] = c
		}
	}
	if len(writers) == 0 {
		return nil
	}
	for _, c := range result.Changes {
		if c.Action.Deletes() {
			delete(writers, pathOf(c, c.Before))
		}
	}
	found := map[addr.Object]*plan.Change{}
	for _, c := range writers {
		found[c.Addr] = c
	}
	for link, path := range twin.Linked(slices.Collect(maps.Keys(writers)), slices.Collect(maps.Keys(p.files()))) {
		found[p.files()[path]] = writers[link]
	}
	for _, drift := range result.Drift {
		if c := writers[pathOf(drift, drift.Before)]; c != nil && drift.Action == plan.Delete {
			found[drift.Addr] = c
		}
	}
	return found
}

// protectedFiles has the objects in state that are files which a rule protects, by path.
func (p *planner) protectedFiles() map[string]addr.Object {
	files := map[string]addr.Object{}
	for _, o := range p.objects {
		if _, protected := p.protector(o.addr); !protected || o.addr.Mode != addr.Managed || o.addr.Deposed != "" {
			continue
		}
		sch := p.Schema(o.record.Provider.Provider, o.addr.Resource)
		path := p.folder().Path(sch, p.recordedValue(o))
		if _, taken := files[path]; !taken || !twin.HasOutput(sch) {
			files[path] = o.addr
		}
	}
	return files
}

// refuseRefreshOverProtected is for an archive, which its provider builds anew whenever it is refreshed.
func (p *planner) refuseRefreshOverProtected(o *object) hcl.Diagnostics {
	if len(p.Rules) == 0 || twin.Kind(o.addr.Type) != twin.FileKind {
		return nil
	}
	output := twin.Output(o.current.Value)
	file, protected := p.files()[p.folder().File(output)]
	if output == "" || !protected || file.Instance == o.addr.Instance {
		return nil
	}
	r, _ := p.protector(file)
	return diag.Error(&r.Range, "Refresh would overwrite a protected file",
		"The output_path of %s is the file of %s, which the rule at %s protects. Give it another, and apply that with -refresh=false.",
		o.addr, file, r.Place())
}

// refusePartialOverwrites is for a plan that leaves blocks out, and so cannot tell whose file it finds in a new one's place.
func (p *planner) refusePartialOverwrites(result *plan.Plan, files map[addr.Object]*plan.Change) hcl.Diagnostics {
	if len(files) == 0 || !result.Partial() && len(result.Deferred) == 0 || p.fileRule() == nil {
		return nil
	}
	var writers []addr.Object
	for a, c := range files {
		sch := result.Schema(c)
		own := p.at[a] != nil && result.Folder.Path(sch, p.recordedValue(p.at[a])) == result.Folder.Path(sch, c.After)
		if _, protected := p.protector(a); !protected && !own && a == c.Addr {
			writers = append(writers, a)
		}
	}
	if writers == nil {
		return nil
	}
	slices.SortFunc(writers, addr.Object.Compare)
	return diag.Error(&p.fileRule().Range, "Plan may overwrite a protected file",
		"The rule at %s protects files, and this plan leaves out blocks. These would be written over files that are there already:%s\n\n"+
			"Plan the whole root, or move those files away.", p.fileRule().Place(), diag.List(writers))
}

// refuseOutputOverProtected is for a data source that writes a file when it is read.
func (p *planner) refuseOutputOverProtected(in *eval.Instance, config cty.Value) hcl.Diagnostics {
	output := twin.Output(config)
	if output == "" || len(p.Rules) == 0 {
		return nil
	}
	path := p.folder().File(output)
	if file, protected := p.files()[path]; protected {
		r, _ := p.protector(file)
		return diag.Error(&in.Config.Range, "Data source would overwrite a protected file",
			"The output_path of %s is the file of %s, which the rule at %s protects. Give it another.", in.Addr, file, r.Place())
	}
	// State may lack a protected file, whose block is evaluated too late to say where that is.
	if r := p.fileRule(); r != nil && twin.Kind(in.Addr.Type) == twin.FileKind && twin.HoldsOtherThanArchive(path) {
		return diag.Error(&in.Config.Range, "Data source may overwrite a protected file",
			"The output_path of %s is a file that is no archive, and the rule at %s protects files. Give it another, or move that away.",
			in.Addr, r.Place())
	}
	return nil
}

// ruleProtectingFiles is the first that protects a block whose objects are files, or nil.
func (p *planner) ruleProtectingFiles() *plan.Rule {
	for i, r := range p.Rules {
		for tree := range p.Program.Tree.All() {
			for block := range tree.Resources {
				isFile := block.Mode == addr.Managed && twin.Kind(block.Type) == twin.FileKind
				if isFile && r.PreventDestroy && !r.Disabled && r.Pattern.MatchesBlock(addr.Block{Module: tree.Path, Resource: block}) {
					return &p.Rules[i]
				}
			}
		}
	}
	return nil
}
