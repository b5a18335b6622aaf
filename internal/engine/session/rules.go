package session

import (
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/config"
)

// Ignore is the ignore_changes of an instance's block, and of the rules that match it.
func Ignore(block *config.Resource, at addr.Instance, rules plan.Rules) resource.Ignore {
	ignore := resource.Ignore{Paths: block.IgnoreChanges, All: block.IgnoreAll}
	for _, r := range rules.For(at) {
		ignore.Paths = slices.Concat(ignore.Paths, r.Ignored())
		ignore.All = ignore.All || r.IgnoreAll
	}
	return ignore
}

// Turns holds the roots that are applied side by side to the at_once of a rule that they share.
type Turns struct {
	// rooms has a *semaphore.Weighted for each sharedRule.
	rooms sync.Map
}

type sharedRule struct {
	file         string
	line, atOnce int
}

// TakeTurn waits until a rule lets one more object be changed in any root. It reports false after an interrupt.
func (s *Session) TakeTurn(r plan.Rule) (release func(), ok bool) {
	if s.Turns == nil {
		return func() {}, true
	}
	key := sharedRule{s.Env.System.Abs(r.Range.Filename), r.Range.Start.Line, r.AtOnce}
	found, _ := s.Turns.rooms.LoadOrStore(key, semaphore.NewWeighted(int64(r.AtOnce)))
	room := found.(*semaphore.Weighted)
	return func() { room.Release(1) }, room.Acquire(s.interrupt, 1) == nil
}
