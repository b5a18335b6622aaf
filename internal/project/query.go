package project

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/query"
	"github.com/loam-iac/loam/internal/engine/session"
)

// Query evaluates the list blocks. The run must have been opened with a state, and with its query files.
func (r *Run) Query(ctx context.Context, generate bool) (_ []query.Result, diags hcl.Diagnostics) {
	if !r.Program.Tree.HasLists() {
		return nil, diag.Error(nil, "No resources to query", "Write a list block in a file whose name ends in .tfquery.hcl.")
	}
	checked := r.Check(ctx)
	if checked.HasErrors() {
		return nil, checked
	}
	ctx, in, end := r.phase(ctx, "query")
	defer end(&diags)
	current := r.Current()
	results, diags := interruptible(in, "Query", func(in session.Input) ([]query.Result, hcl.Diagnostics) {
		return query.Run(ctx, in, current, generate)
	})
	return results, diag.Tidy(append(checked, diags...))
}
