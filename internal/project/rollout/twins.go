package rollout

import (
	"fmt"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// changesOf lists the changes that pick accepts, of objects that exist outside state, in all roots that have a plan.
func changesOf(whole *Plan, pick func(*plan.Change) bool) []crossing {
	var all []crossing
	for _, part := range whole.Parts {
		if !part.Planned() {
			continue
		}
		for _, c := range part.Plan().Changes {
			if pick(c) && twin.Possible(c.Provider.Provider) {
				all = append(all, crossing{part, c})
			}
		}
	}
	return all
}

func deletes(c *plan.Change) bool { return c.Action.Deletes() }

func keeps(c *plan.Change) bool { return c.Action == plan.NoOp || c.Action == plan.Update }

// twinIndex has changes by a text that is equal for two which are about one object. One from each of two roots is as many as matter.
type twinIndex map[[2]string][]crossing

func (index twinIndex) add(text string, c crossing) {
	key := [2]string{c.Kind(), text}
	if held := index[key]; text != "" && (len(held) == 0 || len(held) == 1 && held[0].Part != c.Part) {
		index[key] = append(held, c)
	}
}

// elsewhere finds the twin of a change in another root.
func (index twinIndex) elsewhere(text string, c crossing) (crossing, bool) {
	for _, other := range index[[2]string{c.Kind(), text}] {
		if other.Part != c.Part {
			return other, true
		}
	}
	return crossing{}, false
}

func (c crossing) key() string { return c.Plan().Folder.Key(c.Plan().Schema(c.Change), c.Before) }

func (c crossing) path(v cty.Value) string { return c.Plan().Folder.Path(c.Plan().Schema(c.Change), v) }

func (c crossing) worldKey() string {
	return c.Plan().Folder.WorldKey(c.Plan().Schema(c.Change), c.Before)
}

const inTwoRoots = "Objects are in two roots"

// forgetFor is the command that leaves an object to another root, which has it at some address.
func (c crossing) forgetFor(there addr.Object, root string) string {
	words := []string{"loam", "-chdir=" + filepath.ToSlash(c.Path), "state", "rm", c.Addr.Instance.String()}
	return fmt.Sprintf("%s # it is %s in %s", shellescape.QuoteCommand(words), there, root)
}

// deletesOfKept has an error for each root that would delete an object which another keeps or imports. Roots often have
// objects of one name in different accounts, so a name counts only for an import.
func deletesOfKept(whole *Plan) map[*Part]hcl.Diagnostics {
	doomed := slices.DeleteFunc(changesOf(whole, deletes), func(c crossing) bool { return !c.Plan().Erases(c.Change) })
	types := map[string]bool{}
	for _, c := range doomed {
		types[c.Kind()] = true
	}
	kept := twinIndex{}
	imported := twinIndex{}
	for _, c := range changesOf(whole, func(c *plan.Change) bool { return types[c.Kind()] && keeps(c) }) {
		kept.add(c.worldKey(), c)
		if c.Importing != nil {
			imported.add(c.key(), c)
		}
	}
	reasons := map[*Part][]string{}
	for _, c := range doomed {
		other, found := kept.elsewhere(c.worldKey(), c)
		if !found {
			other, found = imported.elsewhere(c.key(), c)
			found = found && !twin.Distinct(c.Before, other.Before)
		}
		if found {
			reasons[c.Part] = append(reasons[c.Part], c.forgetFor(other.Addr, other.Path))
		}
	}
	refusals := map[*Part]hcl.Diagnostics{}
	for part, list := range reasons {
		refusals[part] = refuseKept(list)
	}
	return refusals
}

func refuseKept(reasons []string) hcl.Diagnostics {
	return diag.Error(nil, inTwoRoots,
		"This root would delete objects that another keeps or imports. To leave them to that one, forget them here:%s\n\n"+
			"To delete them all the same, run the command in this root's folder.", diag.List(reasons))
}

// placeChange gives where an object is before its change and after it, or nothing if it stays.
func (c crossing) placeChange() (from, to string) {
	placeOf := func(v cty.Value) string {
		if v.IsNull() {
			return ""
		}
		return c.Plan().Folder.Place(c.Plan().Schema(c.Change), v)
	}
	from = placeOf(c.Before)
	to = placeOf(c.After)
	if from == to {
		return "", ""
	}
	return from, to
}

// earlyTakers has an error for each root that takes a name which another frees, and is not applied after that one.
// The delete could come last, and take the new object along.
func earlyTakers(whole *Plan) map[*Part]hcl.Diagnostics {
	freed := twinIndex{}
	for _, c := range changesOf(whole, deletes) {
		from, _ := c.placeChange()
		freed.add(from, c)
	}
	if len(freed) == 0 {
		return nil
	}
	numbers := map[*Part]int32{}
	for i, part := range whole.Parts {
		numbers[part] = int32(i)
	}
	waits := whole.waits()
	earlier := map[*Part][]bool{}
	reasons := map[*Part][]string{}
	for _, c := range changesOf(whole, func(c *plan.Change) bool { return c.Action.Creates() || c.Action == plan.Update }) {
		_, to := c.placeChange()
		other, found := freed.elsewhere(to, c)
		if !found {
			continue
		}
		if earlier[c.Part] == nil {
			earlier[c.Part] = waits.Reach([]int32{numbers[c.Part]})
		}
		if !earlier[c.Part][numbers[other.Part]] {
			reasons[c.Part] = append(reasons[c.Part], fmt.Sprintf("%s takes that of %s in %s", c.Addr, other.Addr, other.Path))
		}
	}
	refusals := map[*Part]hcl.Diagnostics{}
	for part, list := range reasons {
		refusals[part] = diag.Error(nil, "A name is not free yet",
			"This root takes the names of objects that another deletes, and does not wait for that, so the delete could take the new "+
				"object along:%s\n\nApply the other root first, with -root.", diag.List(slices.Compact(list)))
	}
	return refusals
}

// overwritesOfProtected has an error for each root that would write a file over one that a rule protects in another.
func overwritesOfProtected(whole *Plan) map[*Part]hcl.Diagnostics {
	protected := twinIndex{}
	for _, c := range changesOf(whole, keeps) {
		if _, ok := c.Plan().Protector(c.Change); ok && c.Addr.Mode == addr.Managed {
			protected.add(c.path(c.Before), c)
		}
	}
	if len(protected) == 0 {
		return nil
	}
	reasons := map[*Part][]string{}
	for _, c := range changesOf(whole, func(c *plan.Change) bool { return c.Action != plan.NoOp }) {
		if other, found := protected.elsewhere(c.path(c.After), c); found && c.Plan().Writes(c.Change) {
			reasons[c.Part] = append(reasons[c.Part], fmt.Sprintf("%s over %s in %s", c.Addr, other.Addr, other.Path))
		}
	}
	refusals := map[*Part]hcl.Diagnostics{}
	for part, list := range reasons {
		refusals[part] = diag.Error(nil, "Instance cannot be destroyed",
			"This root would write over files that a rule protects in another:%s\n\nGive them other names, or lift the rule.",
			diag.List(list))
	}
	return refusals
}

// refuseTwins fails the roots that deletesOfKept and its kin have found, unless they have been refused since.
func refuseTwins(found ...map[*Part]hcl.Diagnostics) {
	for _, refusals := range found {
		for part, refusal := range refusals {
			if part.Planned() {
				part.fail(refusal)
			}
		}
	}
}
