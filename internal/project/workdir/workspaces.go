package workdir

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/local"
)

// Workspaces lists those of a backend, even one that has only the default.
func Workspaces(ctx context.Context, b backend.Backend) ([]string, error) {
	names, err := b.Workspaces(ctx)
	if errors.Is(err, backend.ErrNoWorkspaces) {
		return []string{backend.DefaultWorkspace}, nil
	}
	return names, err
}

// WorkspaceExists reports whether the backend has the workspace, which a run would otherwise take for a new and empty one.
func (s *State) WorkspaceExists(ctx context.Context) (bool, error) {
	if s.Exists() {
		return true, nil
	}
	names, err := Workspaces(ctx, s.connection)
	return slices.Contains(names, s.workspace), err
}

// Connection is the folder's backend, open, for commands that concern its workspaces and locks.
type Connection struct {
	backend.Backend
	Dir *Dir

	root *config.Module
	at   Backend
}

// OpenBackend connects to the backend of the root module. Without errors, the caller closes the result.
func (d *Dir) OpenBackend(ctx context.Context) (*Connection, hcl.Diagnostics) {
	root, diags := d.Parser.Settings(".")
	if diags.HasErrors() {
		return nil, diags
	}
	at, more := d.Backend(root)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return nil, diags
	}
	opened, err := d.Connect(ctx, at)
	return &Connection{opened, d, root, at}, append(diags, diag.Failure("Backend cannot be used", err)...)
}

// Has reports whether a workspace exists.
func (c *Connection) Has(ctx context.Context, name string) (bool, error) {
	names, err := Workspaces(ctx, c.Backend)
	return slices.Contains(names, name), err
}

func (c *Connection) open(ctx context.Context, name string, access Access) (*State, hcl.Diagnostics) {
	keys, diags := c.Dir.Keys(ctx, c.root)
	if diags.HasErrors() {
		return nil, diags
	}
	return c.Dir.OpenStateAt(ctx, c.at, name, keys, access)
}

// Create makes a workspace that did not exist. It starts with the seed, unless that is nil.
func (c *Connection) Create(ctx context.Context, name string, seed *state.State, access Access) hcl.Diagnostics {
	const summary = "Workspace cannot be created"
	if files, ok := c.Backend.(*local.Backend); ok && seed == nil {
		return diag.Failure(summary, files.CreateWorkspace(name))
	}
	if hosted, ok := c.Backend.(backend.Hosted); ok {
		if err := createHosted(ctx, hosted, name); err != nil || seed == nil {
			return diag.Failure(summary, err)
		}
	}
	if seed == nil {
		seed = state.New()
		seed.Lineage = uuid.NewString()
	}
	s, diags := c.open(ctx, name, access)
	if diags.HasErrors() {
		return diags
	}
	err := fmt.Errorf("someone has just created %q", name)
	if s.State().Empty() {
		err = s.Replace(seed)
	}
	return slices.Concat(diags, diag.Failure(summary, err), s.Close())
}

// Delete removes a workspace. One that still manages objects, or may have the last record of some, is refused, unless forced.
func (c *Connection) Delete(ctx context.Context, name string, force bool, access Access) hcl.Diagnostics {
	access.Overwrite = force
	access.AnyVersion = true
	access.Past = true
	s, diags := c.open(ctx, name, access)
	if diags.HasErrors() {
		return diags
	}
	managed := slices.DeleteFunc(s.State().Addrs(), func(o addr.Object) bool { return o.Mode != addr.Managed })
	pending := slices.DeleteFunc(s.State().Pending, func(p state.Pending) bool { return p.Verb != state.Creating })
	last, unreadable := s.LastCopies()
	secrets := secret.NewSet(s.SecretsOf(s.State()))
	// Some backends cannot delete what is locked.
	diags = append(diags, s.Close()...)
	if diags.HasErrors() {
		return diags
	}
	if len(pending) > 0 && !force {
		return append(diags, diag.Error(nil, "Workspace is not empty",
			"%q has pending creates (%d), such as %s, whose objects may exist. Settle them with `loam recover`, or add -force.",
			name, len(pending), secrets.Address(pending[0].Addr))...)
	}
	if len(managed) > 0 && !force {
		return append(diags, diag.Error(nil, "Workspace is not empty",
			"%q still manages objects (%d), such as %s. Destroy them first, or add -force to leave them running with no record.",
			name, len(managed), secrets.Address(managed[0]))...)
	}
	if unreadable != nil && !force {
		return append(diags, diag.Error(nil, "Workspace may not be empty",
			"%q may have the last record of objects, as %s.\n\nTo delete it all the same, add -force.", name, unreadable)...)
	}
	if len(last) > 0 && !force {
		return append(diags, diag.Error(nil, "Workspace may not be empty",
			"The state of %q is missing, or has not come from these, which may be the last record of objects: %s.\n\n"+
				"To bring one back, select the workspace and see `loam state versions`. To delete them all the same, add -force.",
			name, strings.Join(last, ", "))...)
	}
	if err := c.DeleteWorkspace(ctx, name); err != nil {
		return append(diags, diag.Failure("Workspace cannot be deleted", err)...)
	}
	if len(managed) > 0 {
		diags = append(diags, diag.Warning(nil, "Workspace was not empty",
			"The objects of %q (%d) may still exist, and nothing manages them now.", name, len(managed))...)
	}
	return diags
}
