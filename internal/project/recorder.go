package project

import (
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// recorder stores each root output with the deprecation that the configuration now gives it, and each object with its secret keys.
type recorder struct {
	*workdir.State
	declared map[string]*config.Output
	exposed  *secret.Set
}

var (
	_ applier.Ledger = recorder{}
	_ applier.Shared = recorder{}
)

func (r *Run) recorder() recorder {
	return recorder{r.State, r.Program.Tree.Outputs, r.Observer.Secrets}
}

func (r recorder) Record(updates ...state.Update) error {
	noted := make([]state.Update, len(updates))
	for i, u := range updates {
		noted[i] = state.Update{Addr: u.Addr, Object: r.exposed.NoteKeys(u.Addr, u.Object)}
	}
	return r.State.Record(noted...)
}

func (r recorder) SetOutputs(outputs map[string]state.Output, checks []check.Result) {
	described := make(map[string]state.Output, len(outputs))
	for name, o := range outputs {
		if declared := r.declared[name]; declared != nil {
			o.Deprecated = declared.Deprecated
		}
		described[name] = o
	}
	r.State.SetOutputs(described, checks)
}
