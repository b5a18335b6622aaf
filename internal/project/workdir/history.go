package workdir

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/local"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/state/store"
)

// history says how a run is to be remembered. The command line itself is never kept, as any argument may be a secret.
func (d *Dir) history(workspace string, access Access, secrets *secret.Set) *store.History {
	h := &store.History{
		Off: d.Declared.History.Off, Keep: d.Declared.History.Keep, Reading: access.Past, Command: commandOf(access.Operation),
		Source: func(ctx context.Context) history.Source { return d.trees.Source(ctx, d.Env) },
		Masks: func(states ...*state.State) history.Mask {
			for _, s := range states {
				secrets.Add(secret.InState(s))
			}
			if secrets.Empty() {
				return nil
			}
			return secrets.Mask
		},
	}
	if slot, err := (&local.Backend{Env: d.Env}).Slot(workspace); err == nil && d.StateFiles.State == "" {
		h.Former = slot.Location()
		if archived, ok := slot.(backend.Archived); ok {
			h.FormerRoom = archived.Archive()
		}
	}
	// What a killed test leaves in the data folder is only there to be destroyed.
	if file := d.StateFiles.State; file != "" && SameFile(d.Env, filepath.Dir(file), d.DataDir) {
		h.Off = true
	}
	if access.Overwrite && h.Command == "state push" {
		h.Options = append(h.Options, "-force")
	}
	if !access.Lock {
		h.Options = append(h.Options, "-lock=false")
	}
	return h
}

// commandOf turns what a lock says, such as "OperationTypeApply" or "state-mv", into the command.
func commandOf(operation string) string {
	return strings.Replace(strings.ToLower(strings.TrimPrefix(operation, "OperationType")), "-", " ", 1)
}

// SecretsOf lists the secrets that the present state or a version holds with no mark, with the keys that only the history
// knows for such. It needs a state that was opened to write, or with its past.
func (s *State) SecretsOf(version *state.State) []secret.Text {
	texts := secret.InState(version)
	if past, err := s.Past(); err == nil {
		for _, key := range past.SecretKeys(version) {
			texts = append(texts, secret.Text{Text: key})
		}
	}
	return texts
}
