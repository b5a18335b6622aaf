package store

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// recovery is a state, with what interrupted runs have left brought into it.
type recovery struct {
	// stored is what the backend holds, or an empty state with no lineage.
	stored, result *state.State
	flights        *flights
	// serial is the highest that any of the runs may have stored.
	serial  uint64
	clashes []clash
}

// clash is a change by an interrupted run, at an address that someone has since changed in another way.
type clash struct {
	state.Update
	// created marks an object that the run brought to the address.
	created bool
	run     runInfo
}

func newRecovery(found *state.State) *recovery {
	stored := cmp.Or(found, state.New())
	return &recovery{stored: stored, result: stored.Clone(), flights: newFlights(stored.Unfinished), serial: stored.Serial}
}

// course is what one address went through after the last snapshot that is known to have landed.
type course struct {
	// digests are those of all its records but the last.
	digests []string
	last    *state.Record
	created bool
}

// numbered yields the updates of a journal, each with its origin, but for the first few.
func numbered(entries []entry, skip int) iter.Seq2[state.Update, origin] {
	return func(yield func(state.Update, origin) bool) {
		seen := 0
		for _, e := range entries {
			for i, from := range e.origins {
				seen++
				if seen > skip && !yield(e.updates[i], from) {
					return
				}
			}
		}
	}
}

// known counts the updates of a journal that the stored state has, or had before someone wrote over them.
func (r *recovery) known(entries []entry, run runInfo) (updates int) {
	for _, e := range entries {
		if e.kind == landed && r.stored.Lineage == run.Lineage && e.mark.Serial <= r.stored.Serial {
			updates = e.mark.Updates
		}
	}
	return updates
}

// merge replays a run's journal over whatever is stored now. An address is brought up to date if it holds something that
// the run had there. It gives the calls that the run had open.
func (r *recovery) merge(entries []entry) []state.Pending {
	var run runInfo
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.kind == started }); i >= 0 {
		run = entries[i].run
	}
	known := r.known(entries, run)
	related := run.Fresh || r.result.Lineage == run.Lineage
	left := r.leftAlone(entries, known, run, related)
	r.result.Lineage = cmp.Or(r.result.Lineage, run.Lineage)
	seen := 0
	for _, e := range entries {
		switch e.kind {
		case updated:
			var taken []state.Update
			for _, u := range e.updates {
				seen++
				if seen > known && !left[u.Addr] {
					taken = append(taken, u)
				} else {
					delete(r.flights.open, u.Addr)
				}
			}
			e.updates = taken
		case snapshot:
			r.serial = max(r.serial, e.mark.Serial)
		case concluded, replaced:
			if !related || e.mark.Hash != outputsDigest(r.result) {
				e.summary = r.result
			}
		}
		e.apply(r.result, r.flights)
	}
	open := sorted(r.flights.open)
	clear(r.flights.open)
	return open
}

// leftAlone finds the addresses that someone else has changed, and notes the clashes among them.
func (r *recovery) leftAlone(entries []entry, known int, run runInfo, related bool) map[addr.Object]bool {
	courses := map[addr.Object]*course{}
	for u, from := range numbered(entries, known) {
		c := courses[u.Addr]
		if c == nil {
			c = &course{}
			courses[u.Addr] = c
		}
		c.digests = append(c.digests, from.Was)
		c.last = u.Object
		outside := u.Object != nil && u.Object.Provider.Provider != addr.BuiltinTerraform
		c.created = u.Object != nil && (c.created || from.Made || outside && from.Was == "" && u.Addr.Deposed == "")
	}
	left := map[addr.Object]bool{}
	clashing := map[addr.Instance]bool{}
	for _, a := range slices.SortedFunc(maps.Keys(courses), addr.Object.Compare) {
		c := courses[a]
		have := digest(r.result.Objects[a])
		last := digest(c.last)
		if have == last || related && slices.Contains(c.digests, have) {
			continue
		}
		left[a] = true
		if a.Mode == addr.Managed && slices.ContainsFunc(c.digests, func(d string) bool { return d != last }) {
			clashing[a.Instance] = true
			r.clashes = append(r.clashes, clash{state.Update{Addr: a, Object: c.last}, c.created, run})
		}
	}
	// An old object that the run deposed may be the very one that is now current, and would then be deleted.
	for a := range courses {
		left[a] = left[a] || clashing[a.Instance]
	}
	return left
}

// late takes in results that came after their run was taken over. They are never replayed, since others have gone on
// without them. An object that was made is left as a pending operation.
func (r *recovery) late(entries []entry, skip int, run runInfo) {
	made := map[addr.Object]*state.Record{}
	for u, from := range numbered(entries, skip) {
		if from.Made {
			made[u.Addr] = u.Object
		}
	}
	for a, record := range made {
		if nameOf(r.result.Objects[a]) != nameOf(record) {
			r.untracked(state.Update{Addr: a, Object: record}, run)
		}
	}
}

// untracked notes an object that was made.
func (r *recovery) untracked(u state.Update, run runInfo) {
	r.flights.inherit(u.Addr, state.Intent{Verb: state.Creating, Made: []state.Made{state.MadeOf(u)}, Job: run.Job, Since: run.Since})
}

// awaits reports whether the state has recovered a run's declarations, and nobody has settled any that came to a result.
func (r *recovery) awaits(h account) bool {
	ofRun := func(in state.Intent) bool { return in.Since.Equal(h.run.Since) }
	for u, from := range numbered(h.entries, h.shared) {
		if from.Made && !ofRun(r.flights.pending[u.Addr]) && digest(r.result.Objects[u.Addr]) != digest(u.Object) {
			return false
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(r.flights.pending)), ofRun)
}

// complete replaces what a run declared with what its own journal says of it.
func (r *recovery) complete(h account) {
	declared := maps.Clone(r.flights.pending)
	maps.DeleteFunc(r.flights.pending, func(_ addr.Object, in state.Intent) bool { return in.Since.Equal(h.run.Since) })
	own := slices.DeleteFunc(slices.Clone(h.entries), func(e entry) bool { return e.kind == inherited })
	for _, p := range r.merge(own) {
		if _, unsettled := declared[p.Addr]; unsettled {
			r.flights.inherit(p.Addr, p.Intent)
		}
	}
}

// conclude gives the result what is unfinished and, if it differs from what is stored, a serial that no run has used.
// That depends on nothing but what was read, so a plan saved by a reader still fits once a writer has stored it.
func (r *recovery) conclude() (differs bool) {
	r.flights.review(r.result)
	r.result.Unfinished = r.flights.unfinished()
	r.result.Run = nil
	r.result.Epoch = r.stored.Epoch
	markOwn(r.result)
	differs = !state.Equal(r.result, r.stored) || !r.result.Same(r.stored.Unfinished)
	if differs || r.result.Lineage != r.stored.Lineage {
		r.result.Serial = max(r.result.Serial, r.serial+1)
	} else {
		r.result.Serial = r.stored.Serial
	}
	return differs
}
