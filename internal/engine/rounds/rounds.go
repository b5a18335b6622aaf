// Package rounds plans and applies until nothing is deferred.
package rounds

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
)

// Command is what a round is made of. Its methods report their own faults, and give false to end the rounds.
// They pass the carry on to the phase.
type Command interface {
	Plan(carry *session.Carry, o plan.Options) (*plan.Plan, bool)
	Apply(carry *session.Carry, p *plan.Plan) bool
}

// Run takes a command through its rounds.
func Run(c Command, o plan.Options) hcl.Diagnostics {
	if !o.AllowDeferral {
		if p, ok := c.Plan(nil, o); ok {
			c.Apply(nil, p)
		}
		return nil
	}
	carry := &session.Carry{}
	diags := repeat(c, o, carry)
	return append(diags, carry.Close()...)
}

// repeat ends because each round decides something, and nothing is decided twice.
func repeat(c Command, o plan.Options, carry *session.Carry) hcl.Diagnostics {
	for {
		p, ok := c.Plan(carry, o)
		if !ok {
			return nil
		}
		if len(p.Held) > 0 && !p.Advances() {
			return p.HeldError()
		}
		if len(p.Deferred) > 0 && !p.Advances() {
			return diag.Error(nil, "Deferred changes cannot be made",
				"Applying again would not make known what they need. For %s, %s.", p.Deferred[0].Addr, p.Deferred[0].Cause)
		}
		if !c.Apply(carry, p) || len(p.Deferred) == 0 {
			return nil
		}
		carry.Note(p)
	}
}
