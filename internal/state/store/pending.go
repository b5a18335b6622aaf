package store

import (
	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// Owe notes that an action is to follow a change. Later runs are told of it until it is paid.
// The note is durable no later than the change's intent or result.
func (s *Store) Owe(debt state.Owed) {
	_ = s.queue(entry{kind: owed, debt: debt})
}

// Pay ends what Owe began. With no cause, it does so for all causes.
func (s *Store) Pay(action addr.Instance, cause string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flights.debts[action.String()] != nil {
		_ = s.queueLocked(entry{kind: paid, debt: state.Owed{Action: action.String(), Cause: cause}})
	}
}

// Readdress puts debts in the place of those that they were made from by a move.
func (s *Store) Readdress(former, moved []state.Owed) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var leaving, arriving []entry
	for i, d := range former {
		if d != moved[i] && s.flights.debts[d.Action][d.Cause] == d {
			leaving = append(leaving, entry{kind: paid, debt: state.Owed{Action: d.Action, Cause: d.Cause}})
			arriving = append(arriving, entry{kind: owed, debt: moved[i]})
		}
	}
	if leaving == nil {
		return nil
	}
	return s.queueLocked(append(leaving, arriving...)...)
}

// Dismiss settles what an earlier run left pending at an address, on the user's word that there is nothing to track.
func (s *Store) Dismiss(a addr.Object) error { return s.queue(entry{kind: dismissed, addr: a}) }

// KeepPending has an operation be pending again.
func (s *Store) KeepPending(p state.Pending) error {
	return s.queue(entry{kind: inherited, addr: p.Addr, intent: p.Intent})
}

// MovePending gives pending operations other addresses, all at once.
func (s *Store) MovePending(to map[addr.Instance]addr.Instance) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var leaving, arriving []entry
	for _, p := range sorted(s.flights.pending) {
		if moved, moves := to[p.Addr.Instance]; moves && p.Addr.Deposed == "" {
			leaving = append(leaving, entry{kind: dismissed, addr: p.Addr})
			arriving = append(arriving, entry{kind: inherited, addr: addr.Object{Instance: moved}, intent: p.Intent})
		}
	}
	return s.queueLocked(append(leaving, arriving...)...)
}

// AwaitsSuccessor reports whether an earlier run ended while it was creating the replacement of the object at an instance.
func (s *Store) AwaitsSuccessor(at addr.Instance) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := addr.Object{Instance: at}
	old := s.flights.pending[a].Succeeds
	return old != "" && old == nameOf(s.current.Objects[a])
}
