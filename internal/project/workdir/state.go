package workdir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
	"github.com/loam-iac/loam/internal/state/backend/local"
	"github.com/loam-iac/loam/internal/state/encryption"
	"github.com/loam-iac/loam/internal/state/store"
)

// Access says what a command opens state for.
type Access struct {
	// Operation is shown to those whom the lock keeps out.
	Operation   string
	Lock, Write bool
	LockTimeout time.Duration
	// Waiting is called if the lock has to be waited for. It may be nil.
	Waiting func()
	// Plans and AnyVersion are as in backend.Use.
	Plans, AnyVersion bool
	// Overwrite opens a damaged state as none, for a caller that is about to replace it by force.
	Overwrite bool
	// Planning, LocalJournal, KeepStored and Settling are as in store.Options.
	Planning, LocalJournal, KeepStored, Settling bool
	// Past lets a command that does not write read the state's history.
	Past bool
}

// The values of Access.Operation that the peers have too.
const (
	PlanOperation  = "OperationTypePlan"
	ApplyOperation = "OperationTypeApply"
)

// ToPlan is the same access for a run that only plans. Whoever holds the lock stores what a crashed run left;
// a plan made without doing so would be stale at once.
func (a Access) ToPlan() Access {
	a.Operation = PlanOperation
	a.Write = a.Lock
	a.Planning = true
	a.Plans = true
	return a
}

// State is the selected workspace's state, open.
type State struct {
	*store.Store
	Backend Backend
	Keys    *encryption.Config
	// Secrets are kept out of the keys of the addresses in the run's record.
	Secrets *secret.Set

	connection backend.Backend
	workspace  string
}

// OpenState opens the state of a root module, of which it needs only what Parser.Settings gives.
func (d *Dir) OpenState(ctx context.Context, m *config.Module, access Access) (*State, hcl.Diagnostics) {
	b, diags := d.Backend(m)
	if diags.HasErrors() {
		return nil, diags
	}
	keys, more := d.Keys(ctx, m)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return nil, diags
	}
	s, more := d.OpenStateAt(ctx, b, d.Workspace, keys, access)
	return s, append(diags, more...)
}

// OpenStateAt opens a workspace's state in any backend. With errors, nothing is left open.
func (d *Dir) OpenStateAt(
	ctx context.Context,
	b Backend,
	workspace string,
	keys *encryption.Config,
	access Access,
) (*State, hcl.Diagnostics) {
	connection, err := d.Connect(ctx, b)
	if err != nil {
		return nil, diag.Failure("Backend cannot be used", err)
	}
	if err := admit(ctx, connection, workspace, access); err != nil {
		_ = connection.Close() // the error at hand says more
		return nil, diag.Failure("Workspace cannot be used", err)
	}
	backup := d.StateFiles.Backup
	if backup == local.NoBackup {
		backup = ""
	}
	secrets := &secret.Set{}
	opened, diags := store.Open(ctx, store.Options{
		Env: d.Env, History: d.history(workspace, access, secrets),
		Backend: connection, Workspace: workspace, DataDir: d.DataDir, Backup: backup, Encryption: keys.State(),
		Lock: access.Lock, LockTimeout: access.LockTimeout, Waiting: access.Waiting,
		Operation: access.Operation, Write: access.Write, Overwrite: access.Overwrite,
		Planning: access.Planning, LocalJournal: access.LocalJournal, KeepStored: access.KeepStored, Settling: access.Settling,
	})
	if wary, ok := connection.(backend.Wary); ok {
		for _, warning := range wary.Warnings() {
			diags = append(diags, diag.Warning(nil, "Backend settings disagree", "%s", warning)...)
		}
	}
	if diags.HasErrors() {
		_ = connection.Close() // the error at hand says more
		return nil, diags
	}
	if len(diags) > 0 { // which name what is pending, before any view knows of a secret
		secrets.Add(secret.InState(opened.State()))
		diags = secrets.MaskDiagnostics(diags)
	}
	if access.Plans {
		diags = append(diags, opened.WarnIfMissing()...)
	}
	if d.Supplied != nil && access.Write && !access.Planning {
		d.noteSupplied()
	}
	return &State{opened, b, keys, secrets, connection, workspace}, diags
}

// Close stores what has changed, and unlocks.
func (s *State) Close() hcl.Diagnostics {
	diags := s.Store.Close()
	_ = s.connection.Close() // all is stored and unlocked by now
	return diags
}

// Connect opens a backend. The caller closes it.
func (d *Dir) Connect(ctx context.Context, b Backend) (backend.Backend, error) {
	if d.Supplied != nil || b.Type == SuppliedType {
		return d.connectSupplied(b)
	}
	var opened backend.Backend = &local.Backend{Env: d.Env}
	if b.Type != "" {
		t, err := catalog.Lookup(b.Type)
		if err != nil {
			return nil, err
		}
		settings, err := t.FromJSON(b.Config)
		if err != nil {
			return nil, err
		}
		opened, err = t.Open(ctx, d.Env, settings)
		if err != nil {
			return nil, err
		}
	}
	if hosted, ok := opened.(backend.Hosted); ok {
		hosted.Serve(d.caller())
	}
	if files, ok := opened.(*local.Backend); ok {
		files.State = d.StateFiles.State
		files.StateOut = d.StateFiles.StateOut
		files.Backup = d.StateFiles.Backup
		files.StampBackup = d.StampBackup
	} else if d.StateFiles.State != "" || d.StateFiles.StateOut != "" {
		err := fmt.Errorf("-state and -state-out work only with the local backend, and this folder uses %s", b.Type)
		return nil, errors.Join(err, opened.Close())
	}
	return opened, nil
}
