package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/refactor"
	"github.com/loam-iac/loam/internal/engine/session"
)

// maxTrials bounds how often the new blocks are planned again, to see what some moves would leave. Each trial also makes
// known the ids by which the next layer of objects is told apart.
const maxTrials = 8

// search is the looking for moves that a configuration lacks.
type search struct {
	attempt
	// deletes and creates have no partner yet. The creates are as latest has planned them.
	deletes, creates []*plan.Change
	latest           *planner
	// Proven pairs leave no replacement. Of the doubtful, only a trial can tell.
	proven, doubtful []refactor.Pair
	// unmovable has each two types between which the provider will not move an object.
	unmovable map[[2]string]bool
}

// findMoves gives the blocks that would keep objects which the plan deletes at one address and creates at another.
func (a attempt) findMoves(ctx context.Context, in session.Input, rules *moves.Rules) []plan.FoundMove {
	s := &search{attempt: a, latest: a.planner, unmovable: map[[2]string]bool{}}
	s.gather()
	for trials := 0; ; trials++ {
		more := s.match()
		if trials == maxTrials || ctx.Err() != nil || len(s.doubtful) == 0 && (!more || !s.mayLearnMore()) {
			found := refactor.Fewest(a.result, in.Program.Tree, refactor.WithoutShifted(a.result, s.proven))
			noteRivals(found, rules)
			return found
		}
		s.judge(s.try(ctx, in, rules))
	}
}

func (s *search) gather() {
	for _, c := range s.result.Changes {
		o := s.at[c.Addr]
		switch {
		case c.Action == plan.Create && o == nil && !c.Adopted:
			s.creates = append(s.creates, c)
		case c.Action == plan.Delete && c.Addr.Deposed == "" && !o.record.Tainted:
			if _, meant := s.removals.Of(c.Addr.Instance); !meant {
				s.deletes = append(s.deletes, c)
			}
		}
	}
	// A Spec has no moved blocks.
	s.creates = slices.DeleteFunc(s.creates, func(c *plan.Change) bool {
		return len(s.deletes) == 0 || s.Program.Tree.Block(c.Addr.Block()).Members != nil
	})
}

func (s *search) match() (found bool) {
	taken := map[*plan.Change]bool{}
	for _, pair := range refactor.Match(s.result, s.deletes, s.creates) {
		taken[pair.Old] = true
		taken[pair.New] = true
		if pair.Alike && !pair.Retyped() && s.latest.entries[pair.New.Addr].comparable {
			s.proven = append(s.proven, pair)
		} else if pair.Alike || !s.ignoresAll(pair.New.Addr.Instance) {
			s.doubtful = append(s.doubtful, pair)
		}
	}
	s.deletes = slices.DeleteFunc(s.deletes, func(c *plan.Change) bool { return taken[c] })
	s.creates = slices.DeleteFunc(s.creates, func(c *plan.Change) bool { return taken[c] })
	return len(taken) > 0
}

// mayLearnMore reports whether a create that could still find a partner has arguments that the moves may make known.
func (s *search) mayLearnMore() bool {
	types := map[string]bool{}
	for _, c := range s.deletes {
		types[c.Addr.Type] = true
	}
	return slices.ContainsFunc(s.creates, func(c *plan.Change) bool { return types[c.Addr.Type] && !s.latest.entries[c.Addr].comparable })
}

// try plans the blocks in question as if the moves were made. It refreshes nothing, and reports nothing.
func (s *search) try(ctx context.Context, in session.Input, rules *moves.Rules) *planner {
	further := map[addr.Instance]addr.Instance{}
	for _, pair := range slices.Concat(s.proven, s.doubtful) {
		if !pair.Imports {
			further[pair.Old.Addr.Instance] = pair.New.Addr.Instance
		}
	}
	o := plan.Options{SkipRefresh: true, AllowDeferral: true, Rules: s.Rules, BlockOrdering: s.BlockOrdering}
	targeted := addr.TargetSet{}
	target := func(c *plan.Change) {
		if whole := addr.Target(c.Addr.Whole()); !targeted[whole] {
			targeted[whole] = true
			o.Targets = append(o.Targets, whole)
		}
	}
	for _, pair := range s.doubtful {
		target(pair.New)
	}
	for _, c := range s.creates {
		target(c)
	}
	in.Carry = nil
	in.Observer = event.Observer{Secrets: in.Observer.Secrets}
	objects, _ := relocate(s.result.Prior, rules, further)
	trial := newPlanner(o, in, objects)
	trial.open(ctx, in)
	trial.walk()
	trial.Close() // what fails shows as a missing entry
	return trial
}

// judge keeps the pairs that a trial has planned with no replacement.
func (s *search) judge(trial *planner) {
	refused := false
	for _, pair := range s.doubtful {
		if pair.Retyped() && trial.at[pair.New.Addr] != nil && trial.at[pair.New.Addr].problems.HasErrors() {
			s.unmovable[[2]string{pair.Old.Addr.Type, pair.New.Addr.Type}] = true
			refused = true
		}
	}
	s.doubtful = slices.DeleteFunc(s.doubtful, func(pair refactor.Pair) bool {
		e := trial.entries[pair.New.Addr]
		pair.Imports = s.unmovable[[2]string{pair.Old.Addr.Type, pair.New.Addr.Type}]
		if pair.Imports && pair.Alike || e != nil && (e.Action == plan.NoOp || e.Action == plan.Update) {
			s.proven = append(s.proven, pair)
		}
		// What depends on a move that was refused has not been planned, and gets another trial.
		return pair.Imports || e != nil || !refused
	})
	var creates []*plan.Change
	for _, c := range s.creates {
		if e := trial.entries[c.Addr]; e != nil {
			creates = append(creates, &e.Change)
		}
	}
	s.creates = creates
	s.latest = trial
}

// ignoresAll reports whether any object at all would do for an instance, so that a trial proves nothing.
func (s *search) ignoresAll(in addr.Instance) bool {
	return session.Ignore(s.Program.Resource(in), in, s.Rules).All
}

// noteRivals marks each move that has the same target as a moved block. The two could not stand together.
func noteRivals(found []plan.FoundMove, rules *moves.Rules) {
	places := map[addr.Target]hcl.Range{}
	for _, s := range rules.Statements {
		places[moves.In(s.Module.Unkeyed(), s.To)] = s.Range
	}
	for i, move := range found {
		if at, taken := places[move.To]; taken && move.ImportID == "" {
			found[i].Rival = fmt.Sprintf("%s:%d", at.Filename, at.Start.Line)
		}
	}
}
