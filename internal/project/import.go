package project

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/inspect"
	"github.com/loam-iac/loam/internal/engine/planner"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/state"
)

// Import records an existing object at an address. It does not validate, since the object's block may still be empty.
func (r *Run) Import(ctx context.Context, to addr.Instance, id string) (diags hcl.Diagnostics) {
	diags = r.Dir.Inputs.Check(r.Program.Tree.Variables, true)
	if !diags.HasErrors() {
		diags = append(diags, r.movePendingTo(to)...)
	}
	if diags.HasErrors() {
		return diags
	}
	ctx, in, end := r.phase(ctx, "import")
	defer end(&diags)
	from := r.Current()
	at := addr.Object{Instance: to}
	old := from.Objects[at]
	if r.State.AwaitsSuccessor(to) {
		delete(from.Objects, at)
	}
	record, more := planner.Import(ctx, in, from, to, id)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return diags
	}
	if refusal := r.refuseTracked(ctx, from, at, record); refusal != nil {
		return append(diags, refusal...)
	}
	record.Tainted = r.awaitsProvisioners(at)
	updates := []state.Update{{Addr: at, Object: record}}
	if old != nil {
		// The next apply destroys what is deposed, which must not be the imported object too.
		if name := record.RemoteID(); name == old.RemoteID() && (name != "" || state.SameJSON(record.Attrs, old.Attrs)) {
			return append(diags, diag.Error(nil, "Resource already managed",
				"That is the object which %s already has. Give the ID of the one that the interrupted run was creating in its place.",
				to)...)
		}
		updates = r.State.State().Succession(to, record)
	}
	r.explainImports(updates)
	if err := r.State.Record(updates...); err != nil {
		return append(diags, diag.Failure("State cannot be stored", err)...)
	}
	r.updateOutputs(ctx, in, to.Block())
	if record.Tainted {
		diags = append(diags, resource.Unprovisioned(at)...)
	}
	return append(diags, deposal(updates)...)
}

// awaitsProvisioners reports whether a create is pending at an address, which provisioners were to follow.
func (r *Run) awaitsProvisioners(at addr.Object) bool {
	_, creating := r.State.State().Create(at)
	block := r.Program.Resource(at.Instance)
	return creating && block != nil && block.ProvisionsOnCreate()
}

// updateOutputs stores the root outputs as the state now gives them. Other objects may be missing still, so an output
// that fails or is not known keeps what it had, and its faults are left for a plan to report.
func (r *Run) updateOutputs(ctx context.Context, in session.Input, imported addr.Block) {
	next := r.State.State()
	readsImport := r.Program.OutputsReading(func(b addr.Block) bool { return b == imported })
	inspector := inspect.State(ctx, in, r.Current())
	defer func() { _ = inspector.Close() }()
	for name, declared := range r.Program.Tree.Outputs {
		marked, diags := inspector.Output(name)
		if diags.HasErrors() {
			continue
		}
		v, marks := marked.UnmarkDeep()
		_, ephemeral := marks[value.Ephemeral]
		_, stored := next.Outputs[name]
		// One that is known only in part is worth storing for the part that the import has filled in.
		known := value.Known(v) || v.IsKnown() && readsImport[name]
		if !ephemeral && (declared.Sensitive || len(marks) == 0) && (known || !stored) {
			next.SetOutput(name, cty.UnknownAsNull(v), declared.Sensitive)
		}
	}
	r.recorder().SetOutputs(next.Outputs, next.Checks)
}
