package history

import (
	"slices"
	"strings"
)

// Life narrows runs, oldest first, to the changes of what some addresses take in. It follows each object through its moves,
// back to where it came into state and on to where it left. Runs whose changes are unknown stay, as they may concern it.
func Life(runs []Run, targets ...string) []Run {
	picked := make([]map[int]bool, len(runs))
	for i := range picked {
		picked[i] = map[int]bool{}
	}
	follow := func(i int, followed map[string]bool, ends func(Change) (here, there string)) {
		next := map[string]bool{}
		for j, c := range runs[i].Changes {
			here, there := ends(c)
			if !followed[here] && !slices.ContainsFunc(targets, func(target string) bool { return takesIn(target, here) }) {
				continue
			}
			picked[i][j] = true
			if c.Deposed == "" {
				next[here] = next[here] || there == here
				next[there] = true
			}
		}
		for address, goesOn := range next {
			followed[address] = goesOn && address != ""
		}
	}
	earlier := map[string]bool{}
	for i := range slices.Backward(runs) {
		follow(i, earlier, func(c Change) (string, string) { return c.Address, c.origin() })
	}
	later := map[string]bool{}
	for i := range runs {
		follow(i, later, func(c Change) (string, string) { return c.origin(), c.destination() })
	}
	var life []Run
	for i, run := range runs {
		all := run.Changes
		run.Changes = nil
		run.Outputs = nil
		for j, c := range all {
			if picked[i][j] {
				run.Changes = append(run.Changes, c)
			}
		}
		if run.Changes != nil || run.Unknown {
			life = append(life, run)
		}
	}
	return life
}

// origin is the object's address before the change, or empty if it had none. One that is made again, or comes back
// into state, is taken for the same.
func (c Change) origin() string {
	if c.From != "" {
		return c.From
	}
	if c.Action == MoveIn || c.Action == Create && len(c.Causes) > 0 && c.Causes[0].Kind == "new" {
		return ""
	}
	return c.Address
}

// destination is its address after the change, or empty.
func (c Change) destination() string {
	if !c.Failed && (c.Action == Delete || c.Action == MoveOut) {
		return ""
	}
	return c.Address
}

// takesIn compares addresses as text, which spares parsing each of a long history. A hidden key may be any.
func takesIn(target, address string) bool {
	if before, _, hidden := strings.Cut(address, hiddenKey); hidden && strings.HasPrefix(target, before+`["`) {
		return true
	}
	rest, found := strings.CutPrefix(address, target)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
