package rollout

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/transfer"
	"github.com/loam-iac/loam/internal/state"
)

// unseenMoves finds the moves between roots of which only one half is in a plan: the other root has none or is left out, or the
// object is that of a pending create. It has an error for each root that must not go on, and gives the roots that a
// new object could have come from unnoticed.
func (p *planning) unseenMoves() (map[*Part]hcl.Diagnostics, []unread) {
	var planned []*Part
	var unplanned, leftOut []*member
	for _, m := range p.members {
		switch part := m.result.part; {
		case part != nil && part.Planned():
			planned = append(planned, part)
		case m.Tree == nil:
		case part != nil:
			unplanned = append(unplanned, m)
		case p.job == nil && p.Elsewhere[m.Path] == nil && !m.Skipped():
			leftOut = append(leftOut, m)
		}
	}
	strays := strayIndex{}
	for _, part := range planned {
		strays.add(part.Path, strayCreates(part.Plan().Prior, part.Saved.Tree))
	}
	if len(planned) == 0 || len(unplanned)+len(leftOut)+len(strays) == 0 {
		return nil, nil
	}
	arriving := map[*Part][]addr.Block{}
	for _, part := range planned {
		if blocks := arrivingBlocks(part); len(blocks) > 0 {
			arriving[part] = blocks
		}
	}
	halves := indexHalves(planned, arriving)
	reasons := map[*Part][]string{}
	others := unplanned
	if len(arriving) > 0 {
		others = slices.Concat(unplanned, leftOut)
	}
	found := make([]findings, len(others))
	unchecked := p.look(others, func(i int, s *state.State) { found[i] = findingsIn(others[i], s) })
	if len(arriving) == 0 || p.Elsewhere != nil { // an apply job has every root's handoff to go by
		unchecked = nil
	}
	var marks []mark
	for i, m := range others {
		strays.add(m.Path, found[i].strays)
		marks = append(marks, found[i].marks...)
		if found[i].marks != nil {
			m.result.marks = found[i].marks
		}
		if m.result.part != nil {
			halves.meet(m, found[i].held, reasons)
		}
	}
	ends := byOtherEnd(marks)
	refusals := map[*Part]hcl.Diagnostics{}
	for _, part := range planned {
		refusals[part] = slices.Concat(
			refuseHalfMoves(reasons[part]),
			refuseUnfinished(ends[part.Path], part.Path, arriving[part]),
			strays.refuse(part.Path, arriving[part]),
		)
	}
	maps.DeleteFunc(refusals, func(_ *Part, diags hcl.Diagnostics) bool { return len(diags) == 0 })
	return refusals, unchecked
}

// findings are what the state of a root with no plan says of moves. One that cannot be read holds no block, so any may be new there.
type findings struct {
	held   map[addr.Block]bool
	strays []addr.Block
	marks  []mark
}

func findingsIn(m *member, s *state.State) findings {
	found := findings{strays: strayCreates(s, m.Tree), marks: marksOf(m, s)}
	if m.result.part == nil {
		found.strays = slices.DeleteFunc(found.strays, m.mayHide)
	} else {
		found.held = heldBlocks(s)
	}
	return found
}

// mayHide reports whether a block may be in a module of the root that is not installed.
func (m *member) mayHide(block addr.Block) bool {
	return len(m.Uninstalled) > 0 && m.Tree.Find(block.Module) == nil
}

// arrivingBlocks are those of which a root makes a new object, or may make its first in a later round.
func arrivingBlocks(part *Part) []addr.Block {
	held := heldBlocks(part.Plan().Prior)
	blocks := slices.DeleteFunc(deferredBlocks(part.Plan(), part.Saved.Tree), func(b addr.Block) bool { return held[b] })
	for _, c := range arrivals(part) {
		blocks = append(blocks, c.Addr.Block())
	}
	slices.SortFunc(blocks, addr.Block.Compare)
	return slices.Compact(blocks)
}

func heldBlocks(s *state.State) map[addr.Block]bool {
	held := map[addr.Block]bool{}
	for a := range s.Objects {
		held[a.Block()] = true
	}
	return held
}

// halves has the planned roots that each block leaves, and those that it arrives in.
type halves struct{ leaving, arriving map[addr.Block][]*Part }

func indexHalves(planned []*Part, arriving map[*Part][]addr.Block) halves {
	h := halves{map[addr.Block][]*Part{}, map[addr.Block][]*Part{}}
	for _, part := range planned {
		for _, c := range departures(part) {
			block := c.Addr.Block()
			h.leaving[block] = slices.Compact(append(h.leaving[block], part))
		}
		for _, block := range arriving[part] {
			h.arriving[block] = append(h.arriving[block], part)
		}
	}
	return h
}

// meet adds a reason for each half whose other half may be in a root that has no plan.
func (h halves) meet(m *member, held map[addr.Block]bool, reasons map[*Part][]string) {
	for block, parts := range h.leaving {
		if m.Tree.Block(block) == nil || held[block] {
			continue
		}
		for _, part := range parts {
			reasons[part] = append(reasons[part], block.String()+" would be destroyed, and "+m.Path+" has such a block")
		}
	}
	for block, parts := range h.arriving {
		if !held[block] || !m.lacks(block) {
			continue
		}
		for _, part := range parts {
			reasons[part] = append(reasons[part], block.String()+" would be created, and "+m.Path+" has its objects but no such block")
		}
	}
}

// mark is an unfinished move, as the state of a root has it.
type mark struct{ root, text string }

func marksOf(m *member, s *state.State) []mark {
	found := map[mark]bool{}
	for _, record := range s.Objects {
		if record.Moving != "" {
			found[mark{m.Path, record.Moving}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b mark) int { return cmp.Compare(a.text, b.text) })
}

// refuseUnfinished is for the target of a move that was cut short before it was marked. Its block may have any name.
func refuseUnfinished(marks []mark, root string, arriving []addr.Block) hcl.Diagnostics {
	if len(arriving) == 0 {
		return nil
	}
	for _, m := range marks {
		if transfer.Leads(m.text, filepath.FromSlash(m.root), filepath.FromSlash(root)) {
			return diag.Error(nil, "A move to this root is unfinished",
				"These would be created, and a move from %s is unfinished:%s\n\nIn that root, first run: %s",
				m.root, diag.List(arriving), m.text)
		}
	}
	return nil
}

// holdEndsOfMoves takes the plan from the other end of each unfinished move, whose own mark may not be written yet, or may have
// been dropped by a peer.
func (p *planning) holdEndsOfMoves() {
	var marks []mark
	for _, m := range p.members {
		marks = append(marks, m.result.marks...)
	}
	ends := byOtherEnd(marks)
	for _, m := range p.members {
		if found := ends[m.Path]; len(found) > 0 && m.planned() {
			m.result.part.fail(diag.Error(nil, "A move between roots is unfinished",
				"Objects were on their way between this root and %s when the move was cut short, and both may hold them.\n\n"+
					"In that root, first run: %s", found[0].root, found[0].text))
		}
	}
}

func byOtherEnd(marks []mark) map[string][]mark {
	ends := map[string][]mark{}
	for _, m := range marks {
		if other, found := transfer.OtherEnd(m.text, filepath.FromSlash(m.root)); found {
			path := filepath.ToSlash(other)
			ends[path] = append(ends[path], m)
		}
	}
	return ends
}

func refuseHalfMoves(reasons []string) hcl.Diagnostics {
	if reasons == nil {
		return nil
	}
	slices.Sort(reasons)
	return diag.Error(nil, "Blocks may have moved to or from a root that has no plan",
		"Until both roots have a plan, a move between them cannot be ruled out:%s\n\n"+
			"Put the other root right first. If nothing has moved, apply this one by itself, with -root.", diag.List(reasons))
}

// strayCreates are the blocks, now gone from a root, for which a create is pending there.
func strayCreates(s *state.State, tree *config.Tree) []addr.Block {
	if len(s.Pending) == 0 {
		return nil
	}
	var moved map[addr.Instance]addr.Instance
	rules, diags := moves.Collect(tree)
	if !diags.HasErrors() { // the root's own plan reports them
		moved = rules.Pending(s)
	}
	var blocks []addr.Block
	for _, pending := range s.Pending {
		block := cmp.Or(moved[pending.Addr.Instance], pending.Addr.Instance).Block()
		if pending.Verb == state.Creating && pending.Name == "" && tree.Block(block) == nil {
			blocks = append(blocks, block)
		}
	}
	slices.SortFunc(blocks, addr.Block.Compare)
	return slices.Compact(blocks)
}

// strayIndex has such creates by type, which is all that a block is sure to keep on its way to another root.
type strayIndex map[string][]stray

type stray struct {
	root  string
	block addr.Block
}

func (x strayIndex) add(root string, blocks []addr.Block) {
	for _, block := range blocks {
		x[block.Type] = append(x[block.Type], stray{root, block})
	}
}

func (x strayIndex) refuse(root string, arriving []addr.Block) hcl.Diagnostics {
	byType := map[string][]string{}
	for _, block := range arriving {
		byType[block.Type] = append(byType[block.Type], block.String())
	}
	var found, suspects []string
	for kind, blocks := range byType {
		before := len(found)
		for _, other := range x[kind] {
			if other.root != root {
				found = append(found, other.block.String()+", pending in "+other.root)
			}
		}
		if len(found) > before {
			suspects = append(suspects, blocks...)
		}
	}
	if found == nil {
		return nil
	}
	slices.Sort(found)
	slices.Sort(suspects)
	return diag.Error(nil, "Objects may have been made by another root",
		"A run of another root left no result for these creates, and their blocks are gone from there:%s\n\n"+
			"These may be the same objects, and would be made again:%s\n\n"+
			"Look for each object, and import it where its block is if it exists. "+
			"Then run `loam recover -retry ADDRESS` in the other root.",
		diag.List(slices.Compact(found)), diag.List(slices.Compact(suspects)))
}

// refuseHandedStrays is for jobs, which know only each other's addresses.
func refuseHandedStrays(own *Handoff, all map[string]*Handoff) hcl.Diagnostics {
	strays := strayIndex{}
	for path, h := range all {
		strays.add(path, h.strays)
	}
	var arriving []addr.Block
	for _, c := range own.Changes {
		if c.Crosses && c.Actions[0] == "create" {
			block, _ := addr.ParseBlock(c.Address) // it was read when the handoff was
			arriving = append(arriving, block)
		}
	}
	return strays.refuse(own.Root, arriving)
}
