package inputs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
)

// Check reads the value of each declared variable, asking for those that are missing, and reports what is wrong or
// undeclared. With required, a variable that is left with no value is an error.
func (s *Set) Check(declared map[string]*config.Variable, required bool) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		v := declared[name]
		if g := s.find(v); g != nil {
			diags = append(diags, g.diags...)
		} else if required && v.Default.Type() == cty.NilType {
			diags = append(diags, diag.Error(&v.Range, "No value for required variable",
				"The variable %q has no default. Give it a value with -var, -var-file or TF_VAR_%[1]s.", name)...)
		}
	}
	return append(diags, s.undeclared(declared)...)
}

const maxUndeclaredShown = 3

func (s *Set) undeclared(declared map[string]*config.Variable) hcl.Diagnostics {
	s.mu.Lock()
	defer s.mu.Unlock()
	var diags hcl.Diagnostics
	var inFiles []string
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		switch g := s.values[name]; {
		case declared[name] != nil:
		case s.Elsewhere[name] && (g.source == flag || g.source == namedFile):
		case g.source == flag:
			giver := "-var"
			if g.typed {
				giver = "The program"
			}
			diags = append(diags, diag.Error(nil, "Value for undeclared variable",
				"%s gives a value to %q, but the root module has no such variable.%s",
				giver, name, diag.Suggest(name, slices.Collect(maps.Keys(declared))))...)
		case g.expr != nil:
			// The place is in the text, since showing the line would show the value, which may be a secret.
			inFiles = append(inFiles, fmt.Sprintf("%s (%s:%d)", name, g.name.Filename, g.name.Start.Line))
		}
	}
	if inFiles != nil {
		diags = append(diags, diag.Warning(nil, "Value for undeclared variable",
			"The root module has no variable for these values, so they are not used: %s.",
			strings.Join(diag.Clip(inFiles, maxUndeclaredShown), ", "))...)
	}
	return diags
}
