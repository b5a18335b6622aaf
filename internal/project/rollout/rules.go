package rollout

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// refuseUnmatchedRules judges the rules that several roots share, each once all the roots below its file have a plan.
func (p *planning) refuseUnmatchedRules() {
	var rules []plan.Rule
	var unplanned []string
	matched := map[hcl.Range]bool{}
	for _, m := range p.members {
		part := m.result.part
		if m.Dir != nil && m.Dir.Declared.Skip {
			continue
		}
		if part == nil || !part.Planned() {
			unplanned = append(unplanned, m.Path)
			continue
		}
		for i, r := range part.Plan().Rules {
			r.Range.Filename = path.Join(m.Path, r.Range.Filename)
			if _, seen := matched[r.Range]; !seen {
				rules = append(rules, r)
			}
			matched[r.Range] = matched[r.Range] || !part.Plan().Rulings[i].Unmatched
		}
	}
	for _, r := range rules {
		if folder := path.Dir(r.Range.Filename); !matched[r.Range] && filepath.IsLocal(folder) && !anyWithin(unplanned, folder) {
			p.failWithin(folder, diag.Error(nil, "Rule matches nothing",
				"The rule at %s is for %s, and nothing in the configuration or the state of any root below this file matches that. "+
					"Mend its address and its keys, or remove it. A rule for a root that is skipped belongs in that root's folder.",
				r.Place(), r.Label))
		}
	}
}

// failWithin takes the plan from each root in a folder, as any might be the one that was to be protected. The first gets the error.
func (p *planning) failWithin(folder string, diags hcl.Diagnostics) {
	var first *Part
	for _, m := range p.members {
		switch part := m.result.part; {
		case part == nil || !within(m.Path, folder):
		case first == nil:
			first = part
			part.fail(diags)
		default:
			part.block(first)
		}
	}
}

func anyWithin(roots []string, folder string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return within(root, folder) })
}

func within(root, folder string) bool {
	return folder == "." || strings.HasPrefix(root+"/", folder+"/")
}
