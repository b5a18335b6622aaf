package provider

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Awaiter is an in-process provider whose objects can exist for a while before they are ready.
type Awaiter interface {
	// Await follows an Apply that has answered Unsettled, once that answer is recorded. It gives the object as it is when
	// the wait ends, with errors too, and ends soon after Stop.
	Await(ctx context.Context, req AwaitRequest) (Snapshot, hcl.Diagnostics)
	// Outlook is a stored object for a run that will not wait for it, with what it has yet to get unknown.
	Outlook(stored Snapshot) cty.Value
}

// AwaitRequest asks for an object that has been made to be waited for.
type AwaitRequest struct {
	Type          string
	Planned, Made Snapshot
	Config        cty.Value
}
