package tester

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// batches cuts the runs into those that may overlap. A run that is not parallel is a batch by itself.
func batches(runs []*testfile.Run) [][]*testfile.Run {
	var all [][]*testfile.Run
	for i, run := range runs {
		if i == 0 || !run.Parallel || !runs[i-1].Parallel {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], run)
	}
	return all
}

// reading is the runs whose outputs some expressions read.
type reading struct {
	names map[string]bool
	// any is set where the name of a run is not written out.
	any bool
}

func (r reading) includes(run *testfile.Run) bool { return r.any || r.names[run.Name] }

// refsOf takes in what the file says for all its runs, as well as the run's own.
func refsOf(f *testfile.File, run *testfile.Run) *ref.Set {
	var refs ref.Set
	overrides := slices.Concat(f.Overrides, run.Overrides)
	for _, attr := range f.Variables {
		refs.Expr(attr.Expr)
	}
	for _, attr := range run.Variables {
		refs.Expr(attr.Expr)
	}
	for _, rule := range run.Asserts {
		refs.Expr(rule.Condition, rule.Message)
	}
	for _, p := range f.Providers {
		refs.Expr(p.ForEach)
		if p.Mock == nil {
			refs.Body(p.Body)
			continue
		}
		overrides = append(overrides, p.Mock.Overrides...)
		for _, o := range p.Mock.Defaults {
			overrides = append(overrides, o)
		}
	}
	for _, o := range overrides {
		refs.Expr(o.Values)
	}
	return &refs
}

func readingOf(f *testfile.File, run *testfile.Run) reading {
	refs := refsOf(f, run)
	read := reading{names: map[string]bool{}, any: len(refs.Diags) > 0}
	for _, r := range refs.Refs {
		if r.Names[0] == "run" {
			read.names[r.Name()] = true
		}
	}
	return read
}

// waitsFor reports whether a run must not begin until an earlier one of its batch has ended.
func (f *fileRun) waitsFor(run, earlier *testfile.Run) bool {
	return run.StateKey == earlier.StateKey || f.readings[run].includes(earlier)
}

// judgesKeys reports whether a run is the one to find that an override's keys match nothing, for which it must know of all before it.
func (f *fileRun) judgesKeys(run *testfile.Run) bool {
	return slices.ContainsFunc(f.dueOverrides(run), func(o *testfile.Override) bool {
		return o.Target.Key != addr.NoKey || o.Target.Module != o.Target.Module.Module().Unkeyed()
	})
}

// nextToDestroy is the place of the last changed state from which no other has read, or else of the last changed.
func (f *fileRun) nextToDestroy() int {
	for i, m := range slices.Backward(f.states) {
		if !slices.ContainsFunc(f.states, func(other *memory) bool { return other != m && f.hasRead(other, m) }) {
			return i
		}
	}
	return len(f.states) - 1
}

func (f *fileRun) hasRead(reader, m *memory) bool {
	for _, s := range reader.steps {
		for _, source := range m.steps {
			if f.places[source.run] < f.places[s.run] && f.readings[s.run].includes(source.run) {
				return true
			}
		}
	}
	return false
}
