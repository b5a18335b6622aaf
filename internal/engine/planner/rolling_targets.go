package planner

import (
	"fmt"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// What a run leaves out is not evaluated, and need not be in state, so nothing tells which unit each instance reads.
// An instance is taken to be that of the unit whose keys it shares.

// leftOutOf gives the blocks that read a unit of several batches, and of which -target or -exclude may leave that unit's part out.
func (u units) leftOutOf(batches []plan.Batch) map[addr.Block]bool {
	if !u.Partial() || len(batches) < 2 {
		return nil
	}
	rolled := map[addr.Target]bool{}
	for _, b := range batches {
		for _, name := range b.Units {
			rolled[name] = true
		}
	}
	planned := keyIndex{}
	rolledIn := map[addr.Block][]addr.Target{}
	for _, c := range u.result.Changes {
		planned.add(c.Addr.Block(), keysIn(addr.Target(c.Addr.Instance)))
		if name, found := u.pattern.Match(c.Addr.Instance); found && rolled[name] {
			rolledIn[c.Addr.Block()] = append(rolledIn[c.Addr.Block()], name)
		}
	}
	left := map[addr.Block]bool{}
	for tree := range u.Program.Tree.All() {
		for r := range tree.Resources {
			b := addr.Block{Module: tree.Path, Resource: r}
			var unpaired []addr.Target
			for _, dependency := range u.Program.Dependencies(b) {
				for _, name := range rolledIn[dependency] {
					if !planned.pairs(b, keysIn(name)) {
						unpaired = append(unpaired, name)
					}
				}
			}
			if unpaired != nil && !u.takesInFor(b, unpaired) {
				left[b] = true
			}
		}
	}
	return left
}

// takesInFor reports whether the run has every instance that a block may have for some units, though the plan shows none.
func (u units) takesInFor(b addr.Block, names []addr.Target) bool {
	others := slices.DeleteFunc(slices.Clone(u.Program.Dependencies(b)), u.pattern.MatchesBlock)
	for _, t := range u.Excludes {
		if namesBlock(t, b) || slices.ContainsFunc(others, func(other addr.Block) bool { return namesBlock(t, other) }) {
			return false
		}
	}
	targeted := keyIndex{}
	for _, t := range u.Targets {
		if namesBlock(t, b) {
			targeted.add(b, keysIn(t))
		}
	}
	return len(u.Targets) == 0 || !slices.ContainsFunc(names, func(name addr.Target) bool { return !targeted.pairs(b, keysIn(name)) })
}

// namesBlock reports whether a target takes in any instance of a block.
func namesBlock(t addr.Target, b addr.Block) bool {
	if t.IsModule() {
		return t.Module.Module().Contains(b.Module)
	}
	return t.Instance().Block() == b
}

// keysIn lists the keys of an address, from the root down.
func keysIn(t addr.Target) []addr.Key {
	var keys []addr.Key
	for _, step := range t.Module.Steps() {
		keys = append(keys, step.Key)
	}
	return slices.DeleteFunc(append(keys, t.Key), func(k addr.Key) bool { return k == addr.NoKey })
}

// keyIndex has, for each block, the keys of some addresses, and all beginnings of those.
type keyIndex map[keyRun]bool

type keyRun struct {
	block addr.Block
	keys  string
	whole bool
}

func (x keyIndex) add(b addr.Block, keys []addr.Key) {
	x[keyRun{b, fmt.Sprint(keys), true}] = true
	for n := range len(keys) + 1 {
		x[keyRun{b, fmt.Sprint(keys[:n]), false}] = true
	}
}

// pairs reports whether the keys of an address in the index begin with those given, or the other way round.
func (x keyIndex) pairs(b addr.Block, keys []addr.Key) bool {
	for n := range len(keys) {
		if x[keyRun{b, fmt.Sprint(keys[:n]), true}] {
			return true
		}
	}
	return x[keyRun{b, fmt.Sprint(keys), false}]
}
