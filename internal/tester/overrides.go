package tester

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/testfile"
)

// overrides are those of one place, by the block that they concern.
type overrides map[addr.Block][]*testfile.Override

func index(list []*testfile.Override) overrides {
	byBlock := overrides{}
	for _, o := range list {
		block := o.Target.Instance().Block()
		byBlock[block] = append(byBlock[block], o)
	}
	return byBlock
}

// find gives the override that takes in an instance and has the most keys, or nil.
func (all overrides) find(in addr.Instance) (best *testfile.Override) {
	most, have := -1, keys(in)
	for _, o := range all[in.Block()] {
		stated := 0
		for i, key := range keys(o.Target.Instance()) {
			if key == have[i] && key != addr.NoKey {
				stated++
			} else if key != addr.NoKey {
				stated = -1
				break
			}
		}
		if stated > most {
			best, most = o, stated
		}
	}
	return best
}

// keys are those of each module on the way, and then the instance's own.
func keys(in addr.Instance) []addr.Key {
	var list []addr.Key
	for _, step := range in.Module.Steps() {
		list = append(list, step.Key)
	}
	return append(list, in.Key)
}

// strayOverrides warns of those whose target no run can have.
func (f *fileRun) strayOverrides() hcl.Diagnostics {
	var diags hcl.Diagnostics
	check := func(list []*testfile.Override, runs ...*testfile.Run) {
		for _, o := range list {
			block := o.Target.Instance().Block()
			if !slices.ContainsFunc(runs, func(run *testfile.Run) bool {
				tree := f.treeOf(run).Find(block.Module)
				return tree != nil && (o.Target.IsModule() || tree.Resources[block.Resource] != nil)
			}) {
				diags = append(diags, diag.Warning(&o.Range, "Invalid override target", "The configuration under test has no %s, so this overrides nothing.", o.Target)...)
			}
		}
	}
	check(f.Overrides, f.Runs...)
	for _, run := range f.Runs {
		check(run.Overrides, run)
	}
	return diags
}
