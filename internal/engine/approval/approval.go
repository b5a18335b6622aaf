// Package approval holds a plan that is made again to the one that was approved, and splits off the deletes that can wait.
package approval

import (
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// Grant is what may be done to one object.
type Grant struct {
	Action plan.Action
	// From is where the object moves from, and is the object's own address if it stays.
	From addr.Instance
	// Imports, Adopts and Missing allow taking in an object that exists, and forgetting one that is not found.
	Imports, Adopts, Missing bool
	// TakesAlong names what may go with the object.
	TakesAlong []string
	// After is the value that was shown, or cty.NilVal if it was not passed on. Arguments may then stand for it.
	After     cty.Value
	Arguments Arguments
}

// Approval is the most that a plan may do.
type Approval struct {
	Grants map[addr.Object]Grant
	// Runs counts how often each action may run.
	Runs map[addr.Instance]int
	// Outputs has those whose values are held.
	Outputs map[string]Digest
	// Held are the creates that were left out until a pending operation is settled.
	Held []addr.Instance
	// Checkout is where the plan is made again, if the digests are from elsewhere.
	Checkout Checkout
}

// Of is the approval of a plan as it stands.
func Of(p *plan.Plan) Approval {
	a := Approval{Grants: map[addr.Object]Grant{}, Runs: map[addr.Instance]int{}, Held: p.Held}
	for _, c := range p.Changes {
		if doesSomething(c) {
			a.Grants[c.Addr] = Grant{
				Action: c.Action, From: c.PrevAddr, Imports: c.Importing != nil, Adopts: c.Adopted, TakesAlong: c.TakesAlong,
				After: c.After,
			}
		}
	}
	for _, missing := range p.Missing {
		a.Grants[missing] = Grant{From: missing.Instance, Missing: true}
	}
	for _, in := range p.Invocations {
		a.Runs[in.Action]++
	}
	return a
}

func doesSomething(c *plan.Change) bool {
	return c.Addr.Mode == addr.Managed && (c.Action != plan.NoOp || c.Moved() || c.Importing != nil)
}

// Excess says, in a sentence each, what a plan does that was not approved. To do less is allowed: nothing is less than
// an update, and an update or a create less than a replacement.
func (a Approval) Excess(p *plan.Plan) []string {
	var excess []string
	for _, c := range p.Changes {
		if !doesSomething(c) {
			continue
		}
		if fault := a.grantFor(c.Addr).excess(c, p.Schema(c), a.Checkout); fault != "" {
			excess = append(excess, c.Addr.String()+" "+fault)
		}
	}
	for _, missing := range p.Missing {
		if g := a.grantFor(missing); !g.Missing && g.Action != plan.Delete {
			excess = append(excess, missing.String()+" is not found, and would be forgotten")
		}
	}
	for _, o := range p.Outputs {
		if shown := a.Outputs[o.Name]; shown != Free && !shown.matches(a.Checkout.Digest(o.After)) {
			excess = append(excess, "output."+o.Name+" would get another value than was shown")
		}
	}
	runs := maps.Clone(a.Runs)
	for _, in := range p.Invocations {
		if runs[in.Action] == 0 {
			excess = append(excess, in.Action.String()+" would be invoked")
		} else {
			runs[in.Action]--
		}
	}
	return excess
}

// grantFor takes a replacement that creates first to allow the delete of the old object that it has left.
func (a Approval) grantFor(at addr.Object) Grant {
	if g, found := a.Grants[at]; found {
		return g
	}
	if at.Deposed != "" && a.Grants[addr.Object{Instance: at.Instance}].Action == plan.CreateThenDelete {
		return Grant{Action: plan.Delete, From: at.Instance}
	}
	return Grant{From: at.Instance}
}

var deeds = [...]string{
	plan.NoOp: "left as it is", plan.Create: "created", plan.Update: "updated", plan.Delete: "destroyed", plan.Forget: "forgotten",
	plan.DeleteThenCreate: "destroyed and then created", plan.CreateThenDelete: "created and then destroyed",
	plan.ForgetThenCreate: "forgotten and then created",
}

func (g Grant) excess(c *plan.Change, sch *schema.Resource, checkout Checkout) string {
	switch less := c.Action == plan.NoOp || (c.Action == plan.Update || c.Action == plan.Create) && g.Action.Replaces(); {
	case c.Action != g.Action && !less:
		return fmt.Sprintf("would be %s, and was to be %s", deeds[c.Action], deeds[g.Action])
	case c.Moved() && c.PrevAddr != g.From:
		return "would be moved from " + c.PrevAddr.String()
	case c.Importing != nil && !g.Imports:
		return "would be imported"
	case c.Adopted && !g.Adopts:
		return "would take over an object that exists"
	}
	for _, name := range c.TakesAlong {
		if !slices.Contains(g.TakesAlong, name) {
			return "would take " + name + " along"
		}
	}
	if name := g.otherArgument(c, sch, checkout); name != "" {
		return "would get another " + name + " than was shown"
	}
	return ""
}
