package tester

import (
	"maps"
	"slices"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// strayVariables are the values that nothing takes, and whose name is close to that of a variable which is left to its default.
// Other unused ones pass, as files often share a set of values.
func (f *fileRun) strayVariables() hcl.Diagnostics {
	var diags hcl.Diagnostics
	usedByAny := map[string]bool{}
	unsetInAny := map[string]bool{}
	for _, run := range f.Runs {
		used := f.usedVariables(run)
		unset := map[string]bool{}
		for name := range f.treeOf(run).Variables {
			if run.Variables[name] == nil {
				unset[name] = true
			}
		}
		diags = append(diags, misspelled(run.Variables, used, unset)...)
		maps.Copy(usedByAny, used)
		maps.Copy(unsetInAny, unset)
	}
	return diag.Tidy(append(diags, misspelled(f.Variables, usedByAny, unsetInAny)...))
}

// usedVariables are those that the run's module or the file declares, and those that the file reads for the run.
func (f *fileRun) usedVariables(run *testfile.Run) map[string]bool {
	used := map[string]bool{}
	for name := range f.treeOf(run).Variables {
		used[name] = true
	}
	for name := range f.Declared {
		used[name] = true
	}
	for _, r := range refsOf(f.File, run).Refs {
		if r.Kind == ref.Variable {
			used[r.Name()] = true
		}
	}
	return used
}

func misspelled(written hcl.Attributes, used, unset map[string]bool) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for name, attr := range written {
		if used[name] {
			continue
		}
		// Any two short names are but a few edits apart, so half of the name must be right.
		meant := slices.DeleteFunc(slices.Collect(maps.Keys(unset)), func(other string) bool {
			return written[other] != nil || 2*levenshtein.Distance(name, other, nil) > max(len(name), len(other))
		})
		if hint := diag.Suggest(name, meant); hint != "" {
			diags = append(diags, diag.Error(&attr.NameRange, "Value for an unknown variable",
				"The configuration under test has no variable %q, and the test does not read it.%s If not, remove the value.",
				name, hint)...)
		}
	}
	return diags
}
