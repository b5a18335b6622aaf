package transfer

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/stateedit"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/project/workdir"
)

const refused = "Nothing was moved"

// CheckRoots refuses a move that the target's next plan would undo by deleting, or that would lay encrypted objects open.
func CheckRoots(ctx context.Context, source, target *workdir.Dir, to addr.Target) hcl.Diagnostics {
	tree, diags := target.Load()
	if diags.HasErrors() {
		return diag.Error(nil, refused, "The configuration of the target root cannot be loaded: %s", diag.Errors(diags).Error())
	}
	if _, err := target.Env.Stat("terraform.tfstate"); err != nil && tree.Backend == nil && !target.Declared.Named {
		return diag.Error(nil, refused, "The target has no backend block and no state, so it may be a module, whose state nothing would "+
			`read. If it is a root, give it a block such as backend "local" {}, or name it in %s.`, loamfile.Name)
	}
	if to.IsModule() && tree.Find(to.Module.Module()) == nil || !to.IsModule() && tree.Block(to.Instance().Block()) == nil {
		return diag.Error(nil, refused,
			"The target root has no block for %s, so its next apply would destroy the objects. Move the block first.", to)
	}
	if estate.Lacks(ctx, target, tree, to) {
		return diag.Error(nil, refused,
			"The target root has no instance %s, so its next apply would destroy the object. Check its count or for_each.", to)
	}
	settings, diags := source.Parser.Settings(".")
	if diags.HasErrors() {
		return diags
	}
	from, _ := source.StateIdentity(ctx, settings) // opening a state reports what is wrong with its backend
	into, _ := target.StateIdentity(ctx, tree.Module)
	if from != "" && from == into {
		return diag.Error(nil, refused, "Both folders have the same state. To move objects within it, leave -to-root out.")
	}
	sourceKeys, diags := source.Keys(ctx, settings)
	targetKeys, more := target.Keys(ctx, tree.Module)
	diags = diag.Errors(append(diags, more...))
	if diags == nil && sourceKeys.State().Encrypts() && !targetKeys.State().Encrypts() {
		return diag.Error(nil, refused, "This root encrypts its state and the target does not. Give that an encryption block first.")
	}
	return diags
}

// CheckInstances is the part of CheckRoots that needs the states: the target must declare each instance of a resource or module
// that arrives. It is judged where the target's next plan would move it.
func (m Move) CheckInstances(ctx context.Context, target *workdir.Dir) hcl.Diagnostics {
	_, objects := m.preview()
	var arriving []addr.Instance
	for _, at := range objects {
		if at.Mode == addr.Managed && at.Deposed == "" {
			arriving = append(arriving, at.Instance)
		}
	}
	tree, _ := target.Load() // CheckRoots has refused its faults
	rules, diags := moves.Collect(tree)
	if diags.HasErrors() {
		return diag.Error(nil, refused, "The moves of the target root cannot be followed: %s", diag.Errors(diags).Error())
	}
	all := slices.Concat(arriving, stateedit.Instances(m.Target.State()))
	slices.SortFunc(all, addr.Instance.Compare)
	moved := rules.Apply(slices.Compact(all)).To
	for i, at := range arriving {
		arriving[i] = cmp.Or(moved[at], at)
	}
	var names []string
	for _, at := range estate.Lacking(ctx, target, tree, arriving) {
		names = append(names, at.String())
	}
	if names == nil {
		return nil
	}
	return diag.Error(nil, refused,
		"The target root has no instance for these, so its next apply would destroy the objects:%s\n\n"+
			"Check its blocks and their count or for_each, or move only the instances that it has.", diag.List(names))
}
