package session

import (
	"time"

	"github.com/loam-iac/loam/internal/provider"
)

// grace is how long an interrupted phase gets to end by itself.
const grace = 500 * time.Millisecond

// giveUp is for an interrupted phase that is held up by evaluation alone, which nothing can cut short.
// It waits for the providers' calls, closes what is open, and tells Stuck.
func (s *Session) giveUp() {
	if s.Stuck == nil || s.endsWithin(grace) {
		return
	}
	s.door.Shut()
	if !s.endsWithin(grace) {
		s.Stuck(s.closeOpened())
	}
}

func (s *Session) endsWithin(d time.Duration) bool {
	select {
	case <-s.evaluated.Done():
		return true
	case <-time.After(d):
		return false
	}
}

// stopCalls asks twice, since a call that was on its way at the interrupt can reach the provider after the first time.
func (s *Session) stopCalls(instance provider.Provider) {
	_ = instance.Stop(s.Ctx)
	if !s.endsWithin(grace) {
		_ = instance.Stop(s.Ctx)
	}
}
