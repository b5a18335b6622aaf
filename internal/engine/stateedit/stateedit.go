// Package stateedit holds the edits that a user makes to a state by hand. Each changes a State in memory, or refuses and changes nothing.
package stateedit

import (
	"errors"
	"fmt"
	"slices"

	json "github.com/go-json-experiment/json"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// ErrMissing is wrapped by the error for an address that a state does not hold.
var ErrMissing = errors.New("is not in state")

// Instances lists, in order, the instances that any of the targets takes in, or all with no target.
func Instances(s *state.State, targets ...addr.Target) []addr.Instance {
	wanted := addr.NewTargetSet(targets)
	var found []addr.Instance
	for _, o := range s.Addrs() {
		if len(targets) == 0 || wanted.Contains(o.Instance) {
			found = append(found, o.Instance)
		}
	}
	return slices.Compact(found)
}

// List gives the instances of each target in turn, or all with no target, and refuses a target that has none.
// Unless id is empty, it keeps only the instances with that id.
func List(s *state.State, id string, targets ...addr.Target) ([]addr.Instance, error) {
	found := Instances(s, targets...)
	if len(targets) > 0 {
		under := map[addr.Target][]addr.Instance{}
		for _, in := range found {
			names := []addr.Target{addr.Target(in), addr.Target(in.Whole())}
			for m := in.Module; !m.IsRoot(); m = m.Parent() {
				names = append(names, addr.Target{Module: m}, addr.Target{Module: m.Parent().Child(m.Last().Name, addr.NoKey)})
			}
			for _, t := range slices.Compact(names) {
				under[t] = append(under[t], in)
			}
		}
		found = nil
		for _, t := range targets {
			if under[t] == nil {
				return nil, missing(s, t)
			}
			found = append(found, under[t]...)
		}
	}
	if id != "" {
		found = slices.DeleteFunc(found, func(in addr.Instance) bool { return idOf(s.Objects[addr.Object{Instance: in}]) != id })
	}
	return found, nil
}

func idOf(record *state.Record) string {
	if record == nil {
		return ""
	}
	var attrs struct {
		ID string `json:"id"`
	}
	if json.Unmarshal(record.Attrs, &attrs) != nil {
		return record.Flatmap["id"]
	}
	return attrs.ID
}

func missing(s *state.State, t addr.Target) error {
	if under := Instances(s, t); len(under) > 0 {
		return fmt.Errorf("%s %w under just that address. Name one instance, such as %s", t, ErrMissing, under[0])
	}
	return fmt.Errorf(`%s %w. See "loam state list" for what is`, t, ErrMissing)
}

// Current is the record of an instance's current object.
func Current(s *state.State, in addr.Instance) (*state.Record, error) {
	if record := s.Objects[addr.Object{Instance: in}]; record != nil {
		return record, nil
	}
	return nil, missing(s, addr.Target(in))
}

// CheckAtRest refuses targets that take in an object which is on its way between two roots. Once it had another address or none,
// the move could not be finished.
func CheckAtRest(s *state.State, targets ...addr.Target) error {
	wanted := addr.NewTargetSet(targets)
	for _, o := range s.Addrs() {
		if mark := s.Objects[o].Moving; mark != "" && wanted.Contains(o.Instance) {
			return fmt.Errorf("%s is part of an unfinished move between roots. To finish that, first run in this folder: %s", o, mark)
		}
	}
	return nil
}

// Remove forgets all that the targets take in, deposed objects too, and lists the instances.
func Remove(s *state.State, targets []addr.Target) []addr.Instance {
	removed := Instances(s, targets...)
	wanted := addr.NewTargetSet(targets)
	for o := range s.Objects {
		if wanted.Contains(o.Instance) {
			delete(s.Objects, o)
		}
	}
	return removed
}

// Taint marks an instance's current object for replacement, or takes the mark away, and that of a trigger with it.
func Taint(s *state.State, in addr.Instance, tainted bool) error {
	if in.Mode != addr.Managed {
		return fmt.Errorf("only managed resources are ever replaced, and %s is not one", in)
	}
	record, err := Current(s, in)
	if err != nil {
		return err
	}
	if !tainted && !record.Tainted && record.TriggeredBy == "" {
		return fmt.Errorf("%s is not tainted", in)
	}
	marked := *record
	marked.Tainted = tainted
	if !tainted {
		marked.TriggeredBy = ""
	}
	s.Objects[addr.Object{Instance: in}] = &marked
	return nil
}

// ReplaceProvider gives one provider's objects to another, and lists their resources.
// A from with no host stands for both public registries.
func ReplaceProvider(s *state.State, from, to addr.Provider) []addr.Instance {
	var resources []addr.Instance
	for _, o := range s.Addrs() {
		record := *s.Objects[o]
		p := record.Provider.Provider
		if from.Host == "" && (p.Host == addr.DefaultHost || p.Host == addr.TerraformHost) {
			p.Host = ""
		}
		if p == from {
			record.Provider.Provider, s.Objects[o] = to, &record
			resources = append(resources, o.Whole())
		}
	}
	return slices.Compact(resources)
}

// CheckPush refuses a state that is not a later version of the present one.
func CheckPush(present, next *state.State) error {
	switch {
	case present.Empty():
	case present.Lineage != next.Lineage && present.Lineage != "" && next.Lineage != "":
		return fmt.Errorf("the file has the lineage %q and the state has %q, so they are unrelated", next.Lineage, present.Lineage)
	case next.Serial < present.Serial:
		return fmt.Errorf("the file has the serial %d, and the state is already at %d", next.Serial, present.Serial)
	case next.Serial == present.Serial && !state.Equal(present, next):
		return fmt.Errorf("the file differs from the state but has the same serial, %d, where an edited one needs a higher serial",
			next.Serial)
	}
	return nil
}
