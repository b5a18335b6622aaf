package history

import (
	"maps"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// Place is an address in another root, with the way to that.
type Place struct{ Root, Address string }

// Departure is an object of a version, and where it has moved since.
type Departure struct {
	Addr addr.Object
	To   Place
}

// departures lists the objects that only the earlier state has, and that the runs since have moved to another root.
func departures(present, earlier *state.State, runs []Run, same sameness) (list []Departure) {
	away := whereabouts(since(runs, markOf(earlier)))
	if len(away) == 0 {
		return nil
	}
	// A hidden key may be any.
	hidden := map[string]Place{}
	for _, address := range slices.Sorted(maps.Keys(away)) {
		if strings.Contains(address, hiddenKey) {
			hidden[hideKeys(address)] = away[address]
		}
	}
	for _, p := range Pairs(present, earlier) {
		if p.New == nil || same.holds(p) {
			continue
		}
		address := p.Addr.Instance.String()
		to, found := away[address]
		if !found {
			to, found = hidden[hideKeys(address)]
		}
		if found {
			list = append(list, Departure{p.Addr, to})
		}
	}
	return list
}

func hideKeys(address string) string { return stringKey.ReplaceAllLiteralString(address, hiddenKey) }

// since gives the runs that came after a state. Where no record names that, any may have.
func since(runs []Run, m Mark) []Run {
	for i, run := range runs {
		if run.Before == m {
			return runs[i:]
		}
		if run.After == m {
			return runs[i+1:]
		}
	}
	return runs
}

// whereabouts says, by the address that each had before the runs, which objects they leave in another root. It goes
// back in time. A replacement does not end the trail, as the new object may have the name of the old.
func whereabouts(runs []Run) map[string]Place {
	away := map[string]Place{}
	// returned has the objects that came back from a place, and where they are in the end. That is zero for here.
	returned := map[Place]Place{}
	for _, run := range slices.Backward(runs) {
		before := map[string]Place{}
		for _, c := range run.Changes {
			other := Place{c.Root, c.There}
			switch {
			case c.Action == MoveIn:
				returned[other] = away[c.Address]
			case c.Action == MoveOut:
				end, back := returned[other]
				if !back {
					end = other
				}
				before[c.Address] = end
			case c.From != "":
				before[c.From] = away[c.Address]
			}
		}
		for _, c := range run.Changes {
			if c.Action == MoveIn || c.From != "" {
				delete(away, c.Address)
			}
			if c.Action == MoveOut {
				delete(returned, Place{c.Root, c.There})
			}
		}
		maps.Copy(away, before)
	}
	maps.DeleteFunc(away, func(_ string, p Place) bool { return p == Place{} })
	return away
}

// arrivals lists those of some present objects that the runs have brought from another root, each with its place there.
func arrivals(objects []addr.Object, runs []Run) (list []Departure) {
	came := origins(runs)
	for address, from := range maps.Clone(came) {
		if strings.Contains(address, hiddenKey) {
			came[hideKeys(address)] = from
		}
	}
	for _, a := range objects {
		from, found := came[a.Instance.String()]
		if !found {
			from, found = came[hideKeys(a.Instance.String())]
		}
		if found {
			list = append(list, Departure{a, from})
		}
	}
	return list
}

// origins says, by the address that each has after the runs, which objects they have brought from another root.
func origins(runs []Run) map[string]Place {
	came := map[string]Place{}
	// lent has the places to which this root's own objects have gone. One that comes back from there is no stranger.
	lent := map[Place]bool{}
	for _, run := range runs {
		after := map[string]Place{}
		for _, c := range run.Changes {
			other := Place{c.Root, c.There}
			switch {
			case c.Action == MoveIn && !lent[other]:
				after[c.Address] = other
			case c.Action == MoveOut:
				lent[other] = came[c.Address] == Place{}
			case c.From != "" && came[c.From] != (Place{}):
				after[c.Address] = came[c.From]
			}
		}
		for _, c := range run.Changes {
			delete(came, c.From)
			if c.crosses() || c.Action == Create || c.Action == Import {
				delete(came, c.Address)
			}
		}
		maps.Copy(came, after)
	}
	return came
}
