package store

import "slices"

// SetIncomplete says whether the state would lack part of an apply, were the run to end now, and if so which outputs could
// be behind their objects. That reaches the journal ahead of whatever is recorded next.
func (s *Store) SetIncomplete(incomplete bool, staleOutputs []string) {
	e := entry{kind: completed}
	if incomplete {
		e = entry{kind: embarked, stale: staleOutputs}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.opts.Write || s.current.Incomplete == incomplete && slices.Equal(s.current.StaleOutputs, e.stale) {
		return
	}
	e.apply(s.current, s.flights)
	s.unjournaled = append(s.unjournaled, e)
}

// Embark is SetIncomplete for an apply that is about to begin. Other roots read the state without its journal, so stale
// outputs are stored at once. A backend with no room beside the state gets them with the run's first declaration.
func (s *Store) Embark(staleOutputs []string) error {
	s.SetIncomplete(true, staleOutputs)
	if !s.opts.Write || len(staleOutputs) == 0 || s.file == nil && s.annex == nil {
		return nil
	}
	return s.outage.persist(func() error { return s.snapshot(toWarn) })
}

// Supersede gives a state that was found incomplete a new serial, even if nothing in it changes. This run has decided
// anew about what an earlier one left undone, so what that one has saved for later no longer fits.
func (s *Store) Supersede() {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved.stale = s.saved.stale || s.foundIncomplete && s.saved.state.Serial == s.foundSerial
}
