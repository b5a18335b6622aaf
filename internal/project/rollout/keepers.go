package rollout

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/state"
)

// others is what a command knows of the roots that it has no plan for, whatever has left them out.
type others struct {
	mu sync.Mutex
	// estate gives nil if the roots cannot be found.
	estate func() *estate.Estate
	// planned are the roots whose holdings come from their own runs. Seen have been read in this pass, and warned have been
	// named as unreadable.
	planned, seen, warned map[string]bool
}

// beginPass has the other roots read anew, since time has gone by.
func (r *Rollout) beginPass(p *Plan) {
	r.others.seen = map[string]bool{}
	r.others.estate = sync.OnceValue(func() *estate.Estate {
		if p.estate != nil {
			return p.estate
		}
		e, _ := p.opener.Survey(r.ctx, nil) // a broken root is still looked at
		return e
	})
}

// refuseDeletingHeld is deletesOfKept for the roots that have no plan, by their stored states. It also gives a warning.
func (p *planning) refuseDeletingHeld(whole *Plan) (map[*Part]hcl.Diagnostics, hcl.Diagnostics) {
	if p.job != nil {
		return nil, nil // carryOut is next, and has the handoffs
	}
	doomed := changesOf(whole, deletes)
	kinds := map[string]bool{}
	byPart := map[*Part][]crossing{}
	for _, c := range doomed {
		if c.worldKey() != "" {
			kinds[c.Addr.Type] = true
		}
		byPart[c.Part] = append(byPart[c.Part], c)
	}
	var keepers []*member
	for _, m := range p.members {
		if part := m.result.part; (part == nil || !part.Planned()) && m.mayKeep(p.Estate, kinds) {
			keepers = append(keepers, m)
		}
	}
	held := &holdings{roots: map[string]*holding{}}
	warning := p.noteStored(held, keepers, p.Elsewhere)
	refusals := map[*Part]hcl.Diagnostics{}
	for part, own := range byPart {
		if reasons := held.keepersOf(part.Plan(), own); reasons != nil {
			refusals[part] = refuseKept(reasons)
		}
	}
	return refusals, warning
}

// lookAtOthers notes the stored states of the roots with no plan that may hold what one is about to delete, or whose handoffs
// may take its name.
func (r *Rollout) lookAtOthers(root string, p *plan.Plan, doomed []crossing) hcl.Diagnostics {
	kinds := map[string]bool{}
	for _, c := range doomed {
		if p.Folder.WorldKey(p.Schema(c.Change), c.Before) != "" {
			kinds[c.Addr.Type] = true
		}
	}
	if len(doomed) == 0 || len(kinds) == 0 && r.job == nil {
		return nil
	}
	r.others.mu.Lock()
	defer r.others.mu.Unlock()
	e := r.others.estate()
	if e == nil {
		return warnOfUnreadKeepers([]unread{{"all that are not in the plan", errors.New("`loam roots` fails here")}})
	}
	var handoffs map[string]*Handoff
	if r.job != nil {
		handoffs = r.job.Elsewhere
	}
	spell := func(name string) string { return claimDigest(name, e.Env.Dir) }
	mayTake := func(other string) bool {
		if handoffs[other] == nil {
			return false
		}
		contested := handedClaims(map[string]*Handoff{other: handoffs[other]}).contest(root, p, spell)
		return slices.ContainsFunc(doomed, func(c crossing) bool { return contested(c.Change) })
	}
	var keepers []*member
	for _, other := range e.Roots {
		m := &member{Root: other}
		known := m.Path == root || r.others.planned[m.Path] || r.others.seen[m.Path]
		if !known && (m.mayKeep(e, kinds) || mayTake(m.Path)) {
			r.others.seen[m.Path] = true
			keepers = append(keepers, m)
		}
	}
	return r.noteStored(&r.held, keepers, handoffs)
}

// mayKeep spares the read of a root that has no block of any of some types.
func (m *member) mayKeep(e *estate.Estate, kinds map[string]bool) bool {
	if len(kinds) == 0 {
		return false
	}
	sameState := func(other *estate.Root) bool { return !other.Skipped() && other.Place == m.Place }
	if m.Skipped() && m.Place.Complete() && slices.ContainsFunc(e.Roots, sameState) {
		return false
	}
	for tree := range m.Tree.All() {
		for r := range tree.Resources {
			if r.Mode == addr.Managed && kinds[r.Type] {
				return true
			}
		}
	}
	return m.Faults.HasErrors() || len(m.Uninstalled) > 0
}

// noteStored has some roots hold what their states have, but for what their handoffs or their files have given up.
func (r *Rollout) noteStored(held *holdings, roots []*member, handoffs map[string]*Handoff) hcl.Diagnostics {
	failed := r.ask(roots, func(ctx context.Context, i int) error {
		m := roots[i]
		read := m.Peek
		if m.Faults.HasErrors() {
			read = m.Stored
		}
		s, err := read(ctx)
		if err == nil {
			held.noteStored(m, s, handoffs[m.Path])
		}
		return err
	})
	failed = slices.DeleteFunc(failed, func(u unread) bool { return r.others.warned[u.root] })
	for _, u := range failed {
		r.others.warned[u.root] = true
	}
	return warnOfUnreadKeepers(failed)
}

func (h *holdings) noteStored(m *member, s *state.State, handoff *Handoff) {
	folder := twin.Folder(m.Dir.Env.Dir)
	switch {
	case handoff == nil:
		h.note(m.Path, folder, s, m.givesUp(), nil)
	case s.Lineage == handoff.Lineage && s.Serial == handoff.Serial:
		h.notePlanned(m.Path, folder, s, handoff.approved)
	default:
		h.noteBegun(m.Path, folder, s, handoff.approved)
	}
}

// givesUp picks the objects whose blocks are surely gone.
func (m *member) givesUp() func(addr.Object) bool {
	unsure := m.Faults.HasErrors()
	for tree := range m.Tree.All() {
		unsure = unsure || len(tree.Moved) > 0
	}
	return func(at addr.Object) bool { return !unsure && m.lacks(at.Block()) }
}

func (m *member) lacks(block addr.Block) bool { return m.Tree.Block(block) == nil && !m.mayHide(block) }

func warnOfUnreadKeepers(roots []unread) hcl.Diagnostics {
	return warnOfUnread(roots, "These roots may have an object that another deletes, and their states cannot be read:%s\n\n"+
		"Plan them, to see that their objects are their own and still there.")
}
