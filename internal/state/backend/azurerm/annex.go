package azurerm

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/state/backend"
)

// writeEntry tells a write that was refused for its own first copy from one that lost to another.
const writeEntry = "loamwrite"

// annex is the blobs with a prefix. Their names have no slash, since an account with folders would keep the emptied folder.
type annex struct {
	*container
	prefix string
}

// judge tells a lack of rights from an outage, a firewall and a credential that has expired, which have other codes.
func (a annex) judge(err error) error {
	if hasCode(err, "AuthorizationPermissionMismatch", "AuthorizationResourceTypeMismatch", "InsufficientAccountPermissions",
		"BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold") {
		return fmt.Errorf("%w: %w", backend.ErrNoRoom, err)
	}
	if hasCode(err, "AuthenticationFailed", "AuthorizationFailure") && a.access.sas.Get("sr") == "b" {
		return fmt.Errorf("%w: the SAS token is for the state's blob alone", backend.ErrNoRoom)
	}
	return err
}

func (a annex) List(ctx context.Context) (names []string, err error) {
	blobs, err := a.list(ctx, a.prefix)
	for _, blob := range blobs {
		// With a dot, it belongs to a workspace whose name starts with this one's.
		if name := strings.TrimPrefix(blob.Name, a.prefix); !strings.ContainsAny(name, "./") {
			names = append(names, name)
		}
	}
	return names, a.judge(err)
}

func (a annex) Get(ctx context.Context, name string) (backend.Content, error) {
	data, p, err := a.get(ctx, a.prefix+name)
	if err != nil {
		return backend.Content{}, a.judge(err)
	}
	if p.etag == "" {
		return backend.Content{Version: backend.Absent, Timing: p.Timing}, nil
	}
	return backend.Content{Data: data, Version: backend.Version(p.etag), Timing: p.Timing}, nil
}

func (a annex) Put(ctx context.Context, name string, data []byte, expected backend.Version) (backend.Version, error) {
	condition := over(string(expected), "")
	switch expected {
	case backend.AnyVersion:
		condition = fields{}
	case backend.Absent:
		condition = over("", "")
	}
	mark := rand.Text()
	etag, err := a.put(ctx, a.prefix+name, data, map[string]string{writeEntry: mark}, condition)
	if !outdated(err) {
		return backend.Version(etag), a.judge(err)
	}
	now, err := a.describe(ctx, a.prefix+name, "")
	if err != nil {
		return "", a.judge(err)
	}
	if now.metadata[writeEntry] != mark {
		return "", backend.ErrChanged
	}
	return backend.Version(now.etag), nil
}

func (a annex) Remove(ctx context.Context, names ...string) error {
	group, ctx := spawn.WithContext(ctx)
	group.SetLimit(16)
	for _, name := range names {
		group.Go(func() error { return a.remove(ctx, a.prefix+name) })
	}
	return a.judge(group.Wait())
}
