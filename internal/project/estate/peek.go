package estate

import (
	"context"
	"errors"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// Peek reads the root's state with no lock, and writes nothing. Before init, it goes by the settings that the root's files give.
// The error is a phrase with no detail, since that could quote what the root keeps from view.
func (r *Root) Peek(ctx context.Context) (*state.State, error) {
	if r.Faults.HasErrors() {
		return nil, briefly(r.Faults)
	}
	if saved, err := r.Dir.SavedBackend(); err != nil || saved.Type != "" || r.Tree.Backend == nil {
		return contentOf(r.Dir.OpenState(ctx, r.Tree.Module, workdir.Access{}))
	}
	if !r.Place.Complete() {
		return nil, errors.New("it is not initialised, and its files do not say where its state is")
	}
	keys, diags := r.Dir.Keys(ctx, r.Tree.Module)
	if diags.HasErrors() {
		return nil, briefly(diags)
	}
	s, err := contentOf(r.Dir.OpenStateAt(ctx, r.declared, r.Dir.Workspace, keys, workdir.Access{}))
	if err == nil && s.Lineage == "" && !HoldsObjects(s) {
		// Its init may be given settings that lead elsewhere.
		return nil, errors.New("it is not initialised, and there is no state where its files say")
	}
	return s, err
}

func contentOf(opened *workdir.State, diags hcl.Diagnostics) (*state.State, error) {
	if diags.HasErrors() {
		return nil, briefly(diags)
	}
	s := opened.State()
	if diags := opened.Close(); diags.HasErrors() {
		return nil, briefly(diags)
	}
	return s, nil
}

func briefly(diags hcl.Diagnostics) error { return errors.New(diag.Errors(diags)[0].Summary) }
