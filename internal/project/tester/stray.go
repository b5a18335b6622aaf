package tester

import (
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// This file refuses overrides and mocks that miss their mark, since the real provider would then do what they were to prevent.

const strayOverride = "Invalid override target"

func (f *fileRun) hasTarget(run *testfile.Run, o *testfile.Override) bool {
	block := o.Target.Instance().Block()
	tree := f.treeOf(run).Find(block.Module)
	return tree != nil && (o.Target.IsModule() || tree.Resources[block.Resource] != nil)
}

// strayOverrides are those whose block no run can have.
func (f *fileRun) strayOverrides() hcl.Diagnostics {
	var diags hcl.Diagnostics
	check := func(list []*testfile.Override, runs ...*testfile.Run) {
		for _, o := range list {
			if len(runs) > 0 && !slices.ContainsFunc(runs, func(run *testfile.Run) bool { return f.hasTarget(run, o) }) {
				diags = append(diags, diag.Error(&o.Range, strayOverride,
					"The configuration under test has no %s, so this overrides nothing. Correct the target, or remove the block.",
					o.Target)...)
			}
		}
	}
	check(f.Overrides, f.Runs...)
	for _, run := range f.Runs {
		check(run.Overrides, run)
	}
	return diags
}

// matches has each override of whose block an instance was met, and whether it took any of those in.
type matches struct {
	mu  sync.Mutex
	hit map[*testfile.Override]bool
}

// note does nothing on a nil receiver.
func (m *matches) note(places []overrides, in addr.Instance) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hit == nil {
		m.hit = map[*testfile.Override]bool{}
	}
	for _, place := range places {
		for _, o := range place[in.Block()] {
			m.hit[o] = m.hit[o] || keysMatched(o, in) >= 0
		}
	}
}

// dueOverrides are those of the file whose block no later run has.
func (f *fileRun) dueOverrides(run *testfile.Run) []*testfile.Override {
	later := f.Runs[slices.Index(f.Runs, run)+1:]
	return slices.DeleteFunc(slices.Clone(f.Overrides), func(o *testfile.Override) bool {
		return slices.ContainsFunc(later, func(run *testfile.Run) bool { return f.hasTarget(run, o) })
	})
}

// strayKeys are the overrides whose keys have matched no instance, once the last run in which they could is planned.
func (f *fileRun) strayKeys(run *testfile.Run) hcl.Diagnostics {
	if run.Options.Partial() {
		return nil
	}
	f.matches.mu.Lock()
	defer f.matches.mu.Unlock()
	var diags hcl.Diagnostics
	for _, o := range append(f.dueOverrides(run), run.Overrides...) {
		if hit, met := f.matches.hit[o]; met && !hit {
			diags = append(diags, diag.Error(&o.Range, strayOverride,
				"There is no %s, only instances with other keys. Correct the key, or leave it out to override them all.", o.Target)...)
		}
	}
	return diags
}

// strayMocks are those that no run uses, and whose name is close to that of a provider which stays real.
// Other unused ones pass, as files often share a set of mocks.
func (f *fileRun) strayMocks() hcl.Diagnostics {
	used := map[string]bool{}
	for _, run := range f.Runs {
		for _, passed := range run.Providers {
			used[passed.InParent.String()] = true
		}
		for t := range f.treeOf(run).All() {
			for _, name := range providerNames(t) {
				used[name.String()] = true
			}
		}
	}
	unmocked := maps.Clone(used)
	for name := range f.Providers {
		delete(unmocked, name.String())
	}
	var diags hcl.Diagnostics
	for name, p := range f.Providers {
		hint := diag.Suggest(name.String(), slices.Collect(maps.Keys(unmocked)))
		if p.Mock != nil && !used[name.String()] && hint != "" {
			diags = append(diags, diag.Error(&p.Range, "Mock of an unknown provider",
				"The configuration under test has no provider %s.%s If not, remove the block.", name, hint)...)
		}
	}
	return diag.Tidy(diags)
}

func providerNames(t *config.Tree) []config.ProviderName {
	names := slices.Collect(maps.Keys(t.Providers))
	for name, r := range t.Requirements {
		names = append(append(names, r.Aliases...), config.ProviderName{Name: name})
	}
	for _, r := range t.Resources {
		names = append(names, r.Provider.ProviderName)
	}
	for _, call := range t.Calls {
		for _, passed := range call.Providers {
			names = append(names, passed.InParent.ProviderName)
		}
	}
	return names
}
