// Package consul keeps state in Consul's key-value store, locked by a session.
package consul

import (
	"context"
	"errors"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state/backend"
)

// workspaceMark comes between the path and a workspace's name.
const workspaceMark = "-env:"

// Type describes the consul backend.
func Type() *backend.Type {
	args := settings.Declare(nil, cty.String, "path", "address", "scheme", "access_token", "datacenter", "http_auth",
		"ca_file", "cert_file", "key_file")
	return &backend.Type{Name: "consul", Args: settings.Declare(args, cty.Bool, "gzip", "lock"), Place: place, New: open}
}

type states struct {
	*agent
	path       string
	gzip, lock bool

	// open ends with Close, which then waits for the keepers: the goroutines that keep sessions alive.
	open    context.Context
	close   context.CancelFunc
	keepers spawn.Group
}

func open(ctx context.Context, args settings.Source) (backend.Backend, error) {
	b := &states{path: args.String("path"), gzip: args.Bool("gzip"), lock: args.Bool("lock") || !args.Has("lock")}
	if b.path == "" {
		return nil, errors.New("the consul backend needs a path")
	}
	for part := range strings.SplitSeq(strings.TrimSuffix(b.path, "/"), "/") {
		if part == "" || part == "." || part == ".." {
			return nil, errors.New(`path cannot start with a slash, nor have a part that is empty, "." or ".."`)
		}
	}
	var err error
	if b.agent, err = newAgent(args); err != nil {
		return nil, err
	}
	b.open, b.close = context.WithCancel(context.WithoutCancel(ctx))
	return b, nil
}

func (b *states) Workspaces(ctx context.Context) ([]string, error) {
	names, err := b.children(ctx, b.path+workspaceMark)
	return backend.WithDefault(names), err
}

func (b *states) slot(workspace string) (*slot, error) {
	key := b.path
	if workspace != backend.DefaultWorkspace {
		key += workspaceMark + workspace
	}
	return &slot{states: b, key: key, folder: strings.TrimSuffix(key, "/") + "/"}, backend.CheckWorkspaceName(workspace)
}

func (b *states) Slot(workspace string) (backend.Slot, error) { return b.slot(workspace) }

// DeleteWorkspace removes the items first, so that none can be left for a later workspace of the same name.
func (b *states) DeleteWorkspace(ctx context.Context, name string) error {
	if name == backend.DefaultWorkspace {
		return backend.ErrDeleteDefault
	}
	s, err := b.slot(name)
	if err != nil {
		return err
	}
	items, err := s.Annex().List(ctx)
	if err == nil {
		err = s.Annex().Remove(ctx, items...)
	}
	if err != nil && !errors.Is(err, backend.ErrNoRoom) {
		return err
	}
	stored, err := b.get(ctx, s.key)
	if err != nil {
		return err
	}
	return b.remove(ctx, append([]string{s.key}, s.pieces(ctx, stored)...))
}

// Close leaves a lock that is still held to lapse.
func (b *states) Close() error {
	b.close()
	b.keepers.Wait()
	b.client.HTTPClient.CloseIdleConnections()
	return nil
}
