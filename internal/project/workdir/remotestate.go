package workdir

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
	"github.com/loam-iac/loam/internal/state/encryption"
	"github.com/loam-iac/loam/internal/state/store"
)

// Remote is another root's state, as terraform_remote_state reaches it.
type Remote struct {
	backend   backend.Backend
	workspace string
	keys      *encryption.Config
}

// OpenRemote reads nothing yet. The caller closes the result.
func (p *Providers) OpenRemote(ctx context.Context, backendType string, settings cty.Value, workspace string) (*Remote, error) {
	b, err := catalog.Open(ctx, p.Env, backendType, settings)
	if err != nil {
		return nil, err
	}
	if hosted, ok := b.(backend.Hosted); ok {
		hosted.Serve(p.caller)
		if workspace == backend.DefaultWorkspace {
			workspace = cmp.Or(hosted.Sole(), workspace)
		}
	}
	return &Remote{b, workspace, p.Keys}, nil
}

// Close has nothing to report, as nothing was written.
func (r *Remote) Close() { _ = r.backend.Close() }

// Identity is equal to Dir.StateIdentity of the root whose state it is.
func (r *Remote) Identity() (string, error) { return identityIn(r.backend, r.workspace) }

// Outputs are the stored ones, opened with the keys that a data source has. They are nil if there is no state.
func (r *Remote) Outputs(ctx context.Context, reader addr.Instance) (map[string]state.Output, error) {
	s, err := r.Read(ctx, reader)
	if s == nil {
		return nil, err
	}
	return s.Outputs, nil
}

// Read gives the whole state that Outputs has a part of, or nil.
func (r *Remote) Read(ctx context.Context, reader addr.Instance) (*state.State, error) {
	return store.Peek(ctx, r.backend, r.workspace, encryption.Foreign{Cipher: r.keys.Remote(reader)})
}

// remoteState is a builtin.RemoteState.
func (p *Providers) remoteState(ctx context.Context, backendType string, settings cty.Value, workspace string) (*state.State, error) {
	remote, err := p.OpenRemote(ctx, backendType, settings, workspace)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	reader := provider.Reader(ctx)
	s, err := remote.Read(ctx, reader)
	p.lineagesMu.Lock()
	defer p.lineagesMu.Unlock()
	if p.lineages == nil {
		p.lineages = map[addr.Instance]string{}
	}
	p.lineages[reader] = cmp.Or(s, &state.State{}).Lineage
	return s, err
}

// LineageRead is that of the state which a terraform_remote_state has last read. It is empty if that read gave none.
func (p *Providers) LineageRead(reader addr.Instance) (lineage string, wasRead bool) {
	p.lineagesMu.Lock()
	defer p.lineagesMu.Unlock()
	lineage, wasRead = p.lineages[reader]
	return lineage, wasRead
}

// StateIdentity tells the state that the folder is set up for from all others, and gives nothing of it away.
func (d *Dir) StateIdentity(ctx context.Context, m *config.Module) (string, error) {
	b, diags := d.Backend(m)
	if diags.HasErrors() {
		return "", diags
	}
	connection, err := d.Connect(ctx, b)
	if err != nil {
		return "", err
	}
	defer func() { _ = connection.Close() }() // nothing is pending on it
	return identityIn(connection, d.Workspace)
}

// Identities has the StateIdentity of each workspace of a backend, by its name.
func (d *Dir) Identities(ctx context.Context, b Backend) (map[string]string, error) {
	connection, err := d.Connect(ctx, b)
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }() // nothing is pending on it
	names, err := Workspaces(ctx, connection)
	if err != nil {
		return nil, err
	}
	identities := map[string]string{}
	for _, name := range names {
		identities[name], err = identityIn(connection, name)
		if err != nil {
			return nil, err
		}
	}
	return identities, nil
}

func identityIn(b backend.Backend, workspace string) (string, error) {
	slot, err := b.Slot(workspace)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(slot.Identity()))), nil
}
