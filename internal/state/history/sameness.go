package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/state"
)

// naming are the attributes in which providers commonly say which object a record is of, or where that is.
var naming = []string{
	"filename", "name", "bucket", "key", "path",
	"region", "location", "zone", "project", "namespace", "database", "schema", "cluster",
	"arn", "self_link", "uid",
}

func isNaming(attribute string) bool {
	return slices.Contains(naming, attribute) || strings.HasSuffix(attribute, "_id")
}

// trail is what the records say has happened to the object at an address.
type trail struct {
	// remade marks one that was created, or is a replacement.
	remade bool
	// updated are the attributes that have changed while it stayed the same object.
	updated map[string]bool
}

// sameness tells whether two records are of one object. An id alone proves nothing, as some types make it from their
// content. In doubt they are of two, so that none is let go unseen.
type sameness struct {
	// trails go by present addresses, and cover the runs since the other state.
	trails map[string]trail
	// forcing are the arguments that have ever forced a replacement at an address.
	forcing map[argument]bool
}

type argument struct{ address, name string }

func newSameness(other *state.State, runs []Run) sameness {
	s := sameness{map[string]trail{}, map[argument]bool{}}
	for _, run := range since(runs, markOf(other)) {
		s.follow(run)
	}
	for _, run := range runs {
		for _, c := range run.Changes {
			for _, cause := range c.Causes {
				if cause.Forces {
					s.forcing[argument{c.Address, cause.Argument}] = true
				}
			}
		}
	}
	return s
}

// follow reads all trails before it writes one, since objects may swap their addresses in one run.
func (s sameness) follow(run Run) {
	next := map[string]trail{}
	for _, c := range run.Changes {
		if c.Deposed != "" || c.Failed && !c.Tainted {
			continue
		}
		t := s.trails[trailKey(cmp.Or(c.From, c.Address))]
		t.remade = t.remade || c.Action == Create || c.Action == Replace || next[trailKey(c.Address)].remade
		for _, name := range c.Arguments {
			if t.updated == nil {
				t.updated = map[string]bool{}
			}
			t.updated[name] = c.Action == Update || c.Action == Refresh
		}
		next[trailKey(c.Address)] = t
	}
	maps.Copy(s.trails, next)
}

// trailKey is one for all addresses that a hidden key may stand for.
func trailKey(address string) string {
	if strings.Contains(address, hiddenKey) {
		return hideKeys(address)
	}
	return address
}

// holds is for a pair whose Old is of the present state.
func (s sameness) holds(p Pair) bool {
	if p.Old == nil || p.New == nil || p.Old.RemoteID() != p.New.RemoteID() {
		return false
	}
	differing := Differing(p.Old, p.New)
	if len(differing) == 0 {
		return true
	}
	address := p.Was.Instance.String()
	t := s.trails[address]
	if t.remade || s.trails[hideKeys(address)].remade {
		return false
	}
	return !slices.ContainsFunc(differing, func(name string) bool {
		return !t.updated[name] && (isNaming(name) || s.forcing[argument{address, name}])
	})
}

// SameObject reports whether two records may be taken for one object, where no run says what lies between them.
func SameObject(a, b *state.Record) bool { return sameness{}.holds(Pair{Old: a, New: b}) }
