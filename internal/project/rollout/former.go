package rollout

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// linksIn gives the identities of the states that a state of the root has links to.
func (m *member) linksIn(ctx context.Context, s *state.State) (map[string]bool, error) {
	providers, err := m.Dir.Providers()
	if err != nil {
		return nil, err
	}
	defer func() { _ = providers.Close() }() // it has started none
	return newSources(providers).former(ctx, s), nil
}

// findFormerLinks reads the states that planning has not opened, since a root's objects rest on what it read at its last apply,
// whatever its files say now. One in the plan whose state cannot be read may have read any.
func (p *planning) findFormerLinks() hcl.Diagnostics {
	deleting := p.Mode != plan.RefreshOnly && slices.ContainsFunc(p.members, func(m *member) bool { return m.result.part.deletes() })
	var unopened []*member
	for _, m := range p.members {
		// A later round may delete, and then goes by what is found here of a root that has dropped out.
		if m.result.former == nil && (m.result.part != nil || deleting && p.Elsewhere == nil) {
			unopened = append(unopened, m)
		}
	}
	failed := p.ask(unopened, func(ctx context.Context, i int) error {
		m := unopened[i]
		s, err := m.Stored(ctx)
		if err == nil {
			m.result.marks = marksOf(m, s)
			m.result.former, err = m.linksIn(ctx, s)
		}
		if err == nil && m.identity == "" && !m.Skipped() {
			m.result.identity, _ = m.Dir.StateIdentity(ctx, m.Tree.Module) // without one, only its readers' files lead to it
		}
		m.result.readsAny = err != nil && m.result.part != nil
		return err
	})
	p.formerOwners = map[string]*member{}
	blind := map[string]bool{}
	for _, m := range unopened {
		blind[m.Path] = m.result.readsAny
		if m.result.identity != "" {
			p.formerOwners[m.result.identity] = m
		}
	}
	if !deleting {
		return nil
	}
	return warnOfUnread(slices.DeleteFunc(failed, func(u unread) bool { return !blind[u.root] }),
		"These roots have no plan, and their states cannot be read to tell what their objects rest on:%s\n\n"+
			"So each counts as a reader of every root. Put them right, or leave them out with -root.")
}

// deletes is false for a root with no part or no plan.
func (p *Part) deletes() bool {
	return p != nil && p.Planned() && slices.ContainsFunc(p.Plan().Changes, deletes)
}

// reads has an edge from each root to all that it depends on, or did at its last apply.
func (p *planning) reads() digraph.Graph {
	reads := make(digraph.Graph, len(p.members))
	for _, m := range p.members {
		reads[m.number] = p.feedersOf(m)
	}
	return reads
}

// noteReadersLeftOut tells each part that deletes of the readers which it cannot wait for. It passes over those that were
// left out only because nothing that they read changes, and those that have a job.
func (p *planning) noteReadersLeftOut(reads digraph.Graph) {
	deleting := make([]bool, len(p.members))
	for i, m := range p.members {
		deleting[i] = m.result.part.deletes()
	}
	if !slices.Contains(deleting, true) {
		return
	}
	for _, m := range p.members {
		if m.eligible || m.result.part != nil || !m.Skipped() && (p.Elsewhere != nil || p.round > 1) {
			continue
		}
		for i, reached := range reads.Reach([]int32{m.number}) {
			if part := p.members[i].result.part; reached && deleting[i] {
				part.ReadersLeftOut = append(part.ReadersLeftOut, m.Path)
			}
		}
	}
}
