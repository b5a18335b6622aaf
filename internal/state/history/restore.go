package history

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state"
)

// Label is what names a version among others: its serial, with its name if the serial alone would not do.
func Label(versions []Version, v Version) string {
	serial := strconv.FormatUint(v.Serial, 10)
	if slices.ContainsFunc(versions, func(other Version) bool { return other.Serial == v.Serial && other.Name != v.Name }) {
		return serial + "-" + v.Name
	}
	return serial
}

// ErrNotKept is wrapped by the error for a label that names no version.
var ErrNotKept = errors.New("that version is not kept")

// Find picks the version that a label names. Of several with one serial, that of the present state is not meant.
func Find(versions []Version, label, presentHash string) (Version, error) {
	number, name, _ := strings.Cut(label, "-")
	serial, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return Version{}, fmt.Errorf(`%.40q is not a serial; "loam state versions" lists them`, label)
	}
	found := slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return v.Serial != serial || name != "" && v.Name != name })
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(v Version) bool { return v.Hash == presentHash })
	}
	labels := func(some []Version) string {
		var list []string
		for _, v := range some {
			list = append(list, Label(versions, v))
		}
		return strings.Join(list, ", ")
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Version{}, fmt.Errorf(`several versions have the serial %d: name one of %s, which "loam state versions" describes`,
			serial, labels(found))
	case len(versions) == 0:
		return Version{}, fmt.Errorf("%w, nor is any other", ErrNotKept)
	}
	return Version{}, fmt.Errorf("%w; there are %s", ErrNotKept, labels(versions))
}

// Restoration is what it takes to go back to a version.
type Restoration struct {
	// Next is the state to store.
	Next *state.State
	// Untracked are objects that Next knows nothing of, and Tracked those that only it knows. An address whose object
	// has been replaced since is in both.
	Untracked, Tracked []addr.Object
	// Reverted are objects that both know, with another address or other attributes.
	Reverted []Pair
	// Elsewhere are objects of the version that have since moved to another root, and that Next leaves out.
	Elsewhere []Departure
	// RecordsLacking is set where some records are damaged, so that there may be more of those.
	RecordsLacking bool
	Outputs        []string
	// Serial, Label and Hash are those of the version.
	Serial      uint64
	Label, Hash string
	// FormerLineage is that of the present state, if Next has another.
	FormerLineage string
	// Needed is false if the present state is the same.
	Needed bool
}

// Restore works out how to go from the present state to an earlier one. The result has a serial above any of the versions.
//
// What is pending now stays so, since its objects may exist whatever the state says. What was pending then has been
// settled since, unless that was by an object which is now let go.
//
// What the runs have moved to another root stays out: it has no block here any more, so the next apply would destroy it.
// A restore of that root leaves it out in turn, so what has come from another root is not let go.
func Restore(present, earlier *state.State, versions []Version, runs []Run) (Restoration, error) {
	for _, a := range present.Addrs() {
		if command := present.Objects[a].Moving; command != "" {
			return Restoration{}, fmt.Errorf("a move of %s between roots is unfinished; first run: %s", a, command)
		}
	}
	ran := since(runs, markOf(earlier))
	same := newSameness(earlier, runs)
	r := Restoration{Serial: earlier.Serial, Outputs: ChangedOutputs(present, earlier), Elsewhere: departures(present, earlier, runs, same)}
	if present.Lineage != earlier.Lineage {
		r.FormerLineage = present.Lineage
	}
	earlier = earlier.Clone()
	for _, d := range r.Elsewhere {
		delete(earlier.Objects, d.Addr)
	}
	r.Next = earlier.Clone()
	r.Needed = present.Lineage != earlier.Lineage || !state.Equal(present, earlier)
	letGo := map[addr.Object]bool{}
	for _, p := range Pairs(present, earlier) {
		if p.Addr.Mode != addr.Managed {
			continue
		}
		if same.holds(p) {
			if unplanned(p).Action != "" {
				r.Reverted = append(r.Reverted, p)
			}
			continue
		}
		if p.Old != nil {
			r.Untracked = append(r.Untracked, p.Was)
			letGo[p.Was] = true
		}
		if p.New != nil {
			r.Tracked = append(r.Tracked, p.Addr)
		}
	}
	if err := refuseArrivals(arrivals(r.Untracked, ran)); err != nil {
		return Restoration{}, err
	}
	r.Next.Run = nil
	r.Next.Incomplete = true // the objects have yet to follow, though no file has changed
	r.Next.StaleOutputs = present.StaleOutputs
	r.Next.Unfinished = state.Unfinished{Pending: slices.Clone(present.Pending), Owed: present.Owed}
	for _, p := range earlier.Pending {
		if p.Verb == state.Creating && letGo[p.Addr] {
			r.Next.Pending = append(r.Next.Pending, p)
		}
	}
	r.Next.Serial = max(present.Serial, earlier.Serial)
	for _, v := range versions {
		r.Next.Serial = max(r.Next.Serial, v.Serial)
	}
	r.Next.Serial++
	return r, nil
}

func refuseArrivals(list []Departure) error {
	if len(list) == 0 {
		return nil
	}
	var lines []string
	for _, d := range list {
		lines = append(lines, d.Addr.String()+", which was "+d.To.Address+" in "+d.To.Root)
	}
	return fmt.Errorf("these objects have come from another root since that version, and no root would track them:%s\n\n"+
		"First move each back with `loam state mv -to-root`, or let it go with `loam state rm`", diag.List(lines))
}
