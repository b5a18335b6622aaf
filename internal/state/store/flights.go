package store

import (
	"maps"
	"slices"
	"sync"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// flights are what was begun and has no result.
type flights struct {
	run runInfo
	// open are the run's own provider calls, and pending those that earlier runs left. They are apart so that a
	// second attempt does not hide that the first may have made an object.
	open, pending map[addr.Object]state.Intent
	// debts are the causes for which each action has yet to run.
	debts map[string]map[string]state.Owed
}

func newFlights(left ...state.Unfinished) *flights {
	f := &flights{open: map[addr.Object]state.Intent{}, pending: map[addr.Object]state.Intent{}, debts: map[string]map[string]state.Owed{}}
	for _, u := range left {
		f.add(u)
	}
	return f
}

func (f *flights) add(u state.Unfinished) {
	for _, p := range u.Pending {
		f.inherit(p.Addr, p.Intent)
	}
	for _, d := range u.Owed {
		f.owe(d)
	}
}

// inherit has a create outrank the other calls, as only it can leave an object untracked.
func (f *flights) inherit(a addr.Object, in state.Intent) {
	earlier := f.pending[a]
	if earlier.Verb == state.Creating {
		for _, made := range in.Made {
			if !slices.ContainsFunc(earlier.Made, made.Same) {
				earlier.Made = append(slices.Clip(earlier.Made), made)
			}
		}
		in = earlier
	}
	f.pending[a] = in
}

// described adds to an intent what the state holds before the call.
func described(s *state.State, p state.Pending) state.Intent {
	p.Was = fingerprint(s.Objects[p.Addr])
	if p.Verb == state.Creating {
		p.Succeeds = nameOf(s.Objects[p.Addr])
	}
	return p.Intent
}

// begin notes a call of the run's own.
func (f *flights) begin(s *state.State, p state.Pending) {
	if f.run.ID == "" && p.Verb == state.Creating {
		// Version 1 does not say, and is only ever replayed over its own base.
		p.Succeeds = nameOf(s.Objects[p.Addr])
	}
	f.open[p.Addr] = f.ofRun(p.Intent)
}

func (f *flights) ofRun(in state.Intent) state.Intent {
	in.Job = f.run.Job
	in.Since = f.run.Since
	return in
}

func sorted(intents map[addr.Object]state.Intent) (list []state.Pending) {
	for _, a := range slices.SortedFunc(maps.Keys(intents), addr.Object.Compare) {
		list = append(list, state.Pending{Addr: a, Intent: intents[a]})
	}
	return list
}

// unfinished is what earlier runs have left, and the actions that are owed.
func (f *flights) unfinished() state.Unfinished {
	u := state.Unfinished{Pending: sorted(f.pending)}
	for _, action := range slices.Sorted(maps.Keys(f.debts)) {
		for _, cause := range slices.Sorted(maps.Keys(f.debts[action])) {
			u.Owed = append(u.Owed, f.debts[action][cause])
		}
	}
	return u
}

// bequest is what a later run inherits if this one ends now.
func (f *flights) bequest() state.Unfinished {
	return newFlights(f.unfinished(), state.Unfinished{Pending: sorted(f.open)}).unfinished()
}

func entriesOf(u state.Unfinished) (entries []entry) {
	for _, p := range u.Pending {
		entries = append(entries, entry{kind: inherited, addr: p.Addr, intent: p.Intent})
	}
	for _, d := range u.Owed {
		entries = append(entries, entry{kind: owed, debt: d})
	}
	return entries
}

func (f *flights) owe(d state.Owed) {
	if f.debts[d.Action] == nil {
		f.debts[d.Action] = map[string]state.Owed{}
	}
	f.debts[d.Action][d.Cause] = d
}

func (f *flights) pay(d state.Owed) {
	delete(f.debts[d.Action], d.Cause)
	if d.Cause == "" || len(f.debts[d.Action]) == 0 {
		delete(f.debts, d.Action)
	}
}

// nameOf stays the same through the updates of an object. It is empty only for no object.
func nameOf(o *state.Record) string {
	if o == nil {
		return ""
	}
	return hash([]byte("id " + o.RemoteID()))
}

// recorded ends the flights that the updates, which s does not have yet, give an answer to. Of a pending create that is
// an import, or a create that finds the object by its name. Any other create, or an object that is moved to the address,
// says nothing of the first.
func (f *flights) recorded(s *state.State, updates []state.Update) {
	if len(f.open)+len(f.pending) == 0 {
		return
	}
	leaving := sync.OnceValue(func() map[string]bool { return removedBy(s, updates) })
	moved := f.moving(s, updates)
	var deposed addr.Instance
	for _, u := range updates {
		if u.Addr.Deposed != "" && u.Object != nil && s.Objects[u.Addr] == nil {
			deposed = u.Addr.Instance
		}
		call, called := f.open[u.Addr]
		delete(f.open, u.Addr)
		earlier, pending := f.pending[u.Addr]
		arrives := u.Object != nil && (s.Objects[u.Addr] == nil || u.Addr.Instance == deposed)
		switch {
		case !pending:
		case earlier.Verb != state.Creating, earlier.FoundBy(call.Name), arrives && !called && !leaving()[fingerprint(u.Object)]:
			delete(f.pending, u.Addr)
		case earlier.Succeeds != "" && earlier.Succeeds == nameOf(s.Objects[u.Addr]) && !arrives:
			earlier.Succeeds = nameOf(u.Object)
			f.pending[u.Addr] = earlier
		}
	}
	maps.Copy(f.pending, moved)
}

// moving has, at their new addresses, the pending updates and deletes of objects that some updates only move.
func (f *flights) moving(s *state.State, updates []state.Update) map[addr.Object]state.Intent {
	leaving := map[string]state.Intent{}
	for _, u := range updates {
		in, pending := f.pending[u.Addr]
		if pending && in.Verb != state.Creating && s.Objects[u.Addr] != nil && nameOf(u.Object) != nameOf(s.Objects[u.Addr]) {
			leaving[fingerprint(s.Objects[u.Addr])] = in
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	arriving := map[addr.Object]state.Intent{}
	for _, u := range updates {
		if in, found := leaving[fingerprint(u.Object)]; found && u.Addr.Deposed == "" {
			arriving[u.Addr] = in
		}
	}
	return arriving
}

// removedBy has the fingerprints of the records that the updates remove.
func removedBy(s *state.State, updates []state.Update) map[string]bool {
	removed := map[string]bool{}
	for _, u := range updates {
		if u.Object == nil {
			removed[fingerprint(s.Objects[u.Addr])] = true
		}
	}
	return removed
}

// review ends the pending updates and deletes that someone has seen to from elsewhere.
func (f *flights) review(s *state.State) {
	maps.DeleteFunc(f.pending, func(a addr.Object, in state.Intent) bool {
		return in.Verb != state.Creating && in.Was != fingerprint(s.Objects[a])
	})
}
