package provider

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// Reviewer is an in-process provider that judges a plan as a whole, since what becomes of one of its objects can
// decide what becomes of another. One instance is asked for all of its package, while they are still open.
type Reviewer interface {
	Review(ctx context.Context, draft Draft) Verdict
}

// Draft is a plan that is yet to be scheduled. A Reviewer changes nothing in it.
type Draft struct {
	Plan *plan.Plan
	// Stored is the state after its moves, and before any refresh.
	Stored *state.State
	// Servers has the instances through which objects were read or planned.
	Servers map[Serving]Reviewer
}

// Serving pairs an object with a provider instance.
type Serving struct {
	Object addr.Object
	Server addr.ProviderInstance
}

// Verdict is what a Reviewer has to say.
type Verdict struct {
	// Moves has the new address of each object that the plan removes at one address and makes at another.
	// The plan is made again with them. Remarks are for the case that this cannot be done.
	Moves   map[addr.Instance]addr.Instance
	Remarks map[addr.Object]Remark
}

// Remark is about one object.
type Remark struct {
	Diags hcl.Diagnostics
	// Private, if set, takes the place of what was planned.
	Private []byte
	// TakesAlong names what else is lost when the object is deleted.
	TakesAlong []string
	// Needs are the objects that this one lies in or is defined by. It is made after them, and deleted before them.
	Needs []addr.Instance
}

// Wrapper is a provider that passes its calls on to another.
type Wrapper interface {
	// Unwrap gives that other, or nil if it is not the one that answers.
	Unwrap() Provider
}

// Behind is the instance behind any wrappers, if it is a T, such as a Reviewer.
func Behind[T any](p Provider) (found T, ok bool) {
	switch p := p.(type) {
	case T:
		return p, true
	case Wrapper:
		return Behind[T](p.Unwrap())
	}
	return found, false
}
func (in *instance) Unwrap() Provider { return in.Provider }
