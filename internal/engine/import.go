package engine

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/planner"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/workdir"
)

// Import records an existing object at an address. It does not validate, since the object's block may still be empty.
func (r *Run) Import(ctx context.Context, to addr.Instance, id string) (diags hcl.Diagnostics) {
	if diags = r.Dir.Inputs.Check(r.Program.Tree.Variables, true); diags.HasErrors() {
		return diags
	}
	ctx, in, end := r.phase(ctx, "import")
	defer end(&diags)
	record, more := planner.Import(ctx, in, r.Current(), to, id)
	if diags = append(diags, more...); diags.HasErrors() {
		return diags
	}
	return append(diags, workdir.Failure("State cannot be stored", r.State.Record(state.Update{Addr: addr.Object{Instance: to}, Object: record}))...)
}
