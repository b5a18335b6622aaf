package rollout

import (
	"context"
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/project/estate"
)

// storedReaders are the readers that no link in a configuration shows: they come after a root, their states have a link
// that their files have lost, or they are in a workspace that is not selected. Each of the last is a member of its own.
type storedReaders struct {
	workspaces map[*member]*workspace
	identities map[*member]string
	// byState has readers by the identity of what they read, and byMember those that no state names.
	byState  map[string][]reading
	byMember map[*member][]reading
}

// workspace is one of a root that is not selected. With no name, it stands for all of a root that cannot list them.
type workspace struct {
	name              string
	holds, unreadable bool
}

func (s storedReaders) of(m *member) []reading {
	return slices.Concat(s.byMember[m], s.byState[s.identities[m]])
}

// mayHold reports whether a reader has objects, or a state that cannot be read.
func (s storedReaders) mayHold(ctx context.Context, m *member) bool {
	if w := s.workspaces[m]; w != nil {
		return w.holds || w.unreadable
	}
	stored, err := m.Peek(ctx)
	return err != nil || estate.HoldsObjects(stored)
}

func (s storedReaders) name(m *member) string {
	switch w := s.workspaces[m]; {
	case w == nil:
		return m.Path
	case w.name == "":
		return m.Path + ", whose workspaces cannot be listed"
	default:
		return m.Path + ", in the workspace " + w.name
	}
}

// findStoredReaders reads every state of the estate that the plan has not.
func (p *planning) findStoredReaders() storedReaders {
	s := storedReaders{map[*member]*workspace{}, map[*member]string{}, map[string][]reading{}, map[*member][]reading{}}
	// A root that is skipped counts only if its files tie it to another.
	roots := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.Skipped() && len(m.Links)+len(m.After) == 0 })
	listed := p.listWorkspaces(roots)
	var states []*member
	for _, m := range roots {
		s.identities[m] = m.identity
		if m.result.part == nil {
			s.identities[m] = listed[m.Root][m.Dir.Workspace]
			states = append(states, m)
		}
		for _, name := range slices.Sorted(maps.Keys(listed[m.Root])) {
			if name != m.Dir.Workspace {
				other := &member{Root: m.Root, result: &result{}}
				s.workspaces[other] = &workspace{name: name, unreadable: true}
				s.identities[other] = listed[m.Root][name]
				states = append(states, other)
			}
		}
	}
	links := make([]map[string]bool, len(states))
	p.ask(states, func(ctx context.Context, i int) (err error) {
		links[i], err = s.read(ctx, states[i])
		return err
	})
	byRoot := p.byRoot()
	for i, m := range states {
		delete(links[i], "")
		for identity := range links[i] {
			s.byState[identity] = append(s.byState[identity], reading{member: m})
		}
		for _, feeder := range s.presumedFeeders(m, listed) {
			s.byMember[byRoot[feeder]] = append(s.byMember[byRoot[feeder]], reading{member: m})
		}
	}
	return s
}

// listWorkspaces has the identities of each root's states by workspace. Where they cannot be listed, there is one with no name.
func (p *planning) listWorkspaces(roots []*member) map[*estate.Root]map[string]string {
	found := make([]map[string]string, len(roots))
	p.ask(roots, func(ctx context.Context, i int) error {
		storage, err := roots[i].Storage()
		if err != nil {
			return err // and its selected workspace cannot be read either
		}
		found[i], err = storage.Workspaces(ctx)
		if err != nil {
			found[i] = map[string]string{"": ""}
		}
		return err
	})
	listed := map[*estate.Root]map[string]string{}
	for i, m := range roots {
		listed[m.Root] = found[i]
	}
	return listed
}

// read gives the links of a reader's state.
func (s storedReaders) read(ctx context.Context, m *member) (map[string]bool, error) {
	w := s.workspaces[m]
	if w == nil {
		w = &workspace{name: m.Dir.Workspace}
	}
	storage, err := m.Storage()
	if err != nil || w.name == "" {
		return nil, err
	}
	stored, err := storage.Read(ctx, w.name)
	if err != nil {
		return nil, err
	}
	links, err := m.linksIn(ctx, stored)
	w.holds = estate.HoldsObjects(stored)
	w.unreadable = err != nil
	return links, err
}

// presumedFeeders are the roots that a reader comes after and, where its state does not tell, those that its files read.
// Another workspace is taken to rest on the feeder's of the same name, if there is one.
func (s storedReaders) presumedFeeders(m *member, listed map[*estate.Root]map[string]string) []*estate.Root {
	feeders := slices.Clone(m.After)
	w := s.workspaces[m]
	if w == nil {
		return feeders
	}
	for _, link := range m.Links {
		if w.unreadable && link.To != nil && link.To != m.Root {
			feeders = append(feeders, link.To)
		}
	}
	return slices.DeleteFunc(feeders, func(feeder *estate.Root) bool {
		return listed[feeder][w.name] != "" && feeder.Dir.Workspace != w.name
	})
}
