package session

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// Carry is what one round of a command leaves for the next, so that the rounds end as a single one would have.
// A nil Carry holds nothing.
type Carry struct {
	memory    eval.Memory
	timestamp time.Time
	// decided has the change of each instance that an earlier round has dealt with; nil, for a data source read in planning.
	decided map[addr.Instance]*plan.Change
	// removed are the instances that earlier rounds have taken out of state.
	removed []addr.Instance
	// leases has a *resource.Lease for each addr.Instance of an ephemeral resource that an apply has opened.
	leases sync.Map
	// lenders are the applies that keep those open.
	lenders []*Session
}

// Memory holds the values that earlier applies have worked out.
func (c *Carry) Memory() *eval.Memory {
	if c == nil {
		return nil
	}
	return &c.memory
}

// Timestamp is the time of the command's first plan, or else now.
func (c *Carry) Timestamp() time.Time {
	if c == nil || c.timestamp.IsZero() {
		return time.Now().UTC().Truncate(time.Second)
	}
	return c.timestamp
}

// Decided reports whether an earlier round has dealt with an instance. To plan it again would repeat what
// timestamp() or uuid() sets off.
func (c *Carry) Decided(a addr.Instance) bool {
	if c == nil {
		return false
	}
	_, decided := c.decided[a]
	return decided
}

// Changes yields what earlier rounds have done to the instances that they dealt with.
func (c *Carry) Changes() iter.Seq[*plan.Change] {
	return func(yield func(*plan.Change) bool) {
		if c == nil {
			return
		}
		for _, earlier := range c.decided {
			if earlier != nil && !yield(earlier) {
				return
			}
		}
	}
}

// Removed lists the instances that earlier rounds have taken out of state.
func (c *Carry) Removed() []addr.Instance {
	if c == nil {
		return nil
	}
	return c.removed
}

// NoteRemoved takes in an instance that state held when the command began, and may no longer hold.
func (c *Carry) NoteRemoved(a addr.Instance) { c.removed = append(c.removed, a) }

// Note takes in a plan that has been applied in full.
func (c *Carry) Note(p *plan.Plan) {
	if c.decided == nil {
		c.decided = map[addr.Instance]*plan.Change{}
		c.timestamp = p.Timestamp
	}
	for _, a := range p.Read {
		c.decided[a] = nil
	}
	for _, missing := range p.Missing {
		c.NoteRemoved(missing.Instance)
	}
	for _, made := range p.Changes {
		if made.Action == plan.Delete || made.Action == plan.Forget {
			c.NoteRemoved(made.Addr.Instance)
		} else if !made.InCheck && !c.Decided(made.Addr.Instance) {
			c.decided[made.Addr.Instance] = made
		}
	}
}

// CarryOn is for a plan that takes the place of, or follows, one made at a time. The decided instances stay as they are.
func CarryOn(timestamp time.Time, decided []addr.Instance) *Carry {
	c := &Carry{timestamp: timestamp, decided: map[addr.Instance]*plan.Change{}}
	for _, a := range decided {
		c.decided[a] = nil
	}
	return c
}

// Lends reports whether the carry keeps something open, which needs its providers to go on running.
func (c *Carry) Lends() bool { return len(c.lenders) > 0 }

// Close closes what the rounds have kept open, the latest first.
func (c *Carry) Close() hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, s := range slices.Backward(c.lenders) {
		diags = append(diags, s.closeOpened()...)
	}
	c.lenders = nil
	return diags
}

// carries reports whether the session shares its ephemeral resources with the other rounds.
func (s *Session) carries() bool { return s.Carry != nil && s.phase.changes }

// handOver leaves all that an apply has opened for the end of the command, if a later round may read its ephemeral resources.
func (s *Session) handOver() bool {
	if !s.lends.Load() {
		return false
	}
	s.Carry.lenders = append(s.Carry.lenders, s)
	return true
}
