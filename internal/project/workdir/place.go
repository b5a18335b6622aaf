package workdir

import (
	"bytes"
	"cmp"
	"context"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
	"github.com/loam-iac/loam/internal/state/backend/local"
)

// InitialisedBackend is SavedBackend, but is not known for a fresh checkout, which may even lack a generated backend block.
func (d *Dir) InitialisedBackend() (_ Backend, known bool, _ error) {
	saved, err := d.SavedBackend()
	if err != nil || saved.Type != "" {
		return saved, err == nil, err
	}
	info, err := d.Env.Stat((&local.Backend{}).PathOf(d.Workspace))
	hasState := err == nil && info.Size() > 0
	if !hasState && !d.hasBackendFile() || !d.Parser.HasFiles(".") {
		return saved, false, nil
	}
	m, diags := d.Parser.Settings(".")
	return saved, !diags.HasErrors() && m.Backend == nil, nil
}

// Relation is how the places of a state in two backends compare.
type Relation int

// OtherAddress is the same name at a server that has another address.
const (
	SamePlace Relation = iota
	OtherAddress
	OtherPlace
)

// Relate compares where two backends keep the selected workspace's state. It opens them only if settings cannot tell.
func (d *Dir) Relate(ctx context.Context, a, b Backend) Relation {
	if a.Type == b.Type && bytes.Equal(a.Config, b.Config) {
		return SamePlace
	}
	first, errA := d.placeOf(a)
	second, errB := d.placeOf(b)
	switch {
	case errA != nil, errB != nil, first.Kind != second.Kind, first.Container != second.Container, first.Name != second.Name:
		return OtherPlace
	case first.Server == second.Server:
		return SamePlace
	}
	if identity := d.identityOf(ctx, a); identity != "" && identity == d.identityOf(ctx, b) {
		return SamePlace
	}
	return OtherAddress
}

func (d *Dir) placeOf(b Backend) (backend.Place, error) {
	t, err := catalog.Lookup(cmp.Or(b.Type, "local"))
	if err != nil {
		return backend.Place{}, err
	}
	settings := cty.EmptyObjectVal
	if b.Type != "" {
		settings, err = t.FromJSON(b.Config)
	}
	if err != nil {
		return backend.Place{}, err
	}
	return t.Locate(d.Env, settings, d.Workspace)
}

// identityOf is empty for a backend that cannot be opened.
func (d *Dir) identityOf(ctx context.Context, b Backend) string {
	connection, err := d.Connect(ctx, b)
	if err != nil {
		return ""
	}
	defer func() { _ = connection.Close() }() // nothing is pending on it
	slot, err := connection.Slot(d.Workspace)
	if err != nil {
		return ""
	}
	return slot.Identity()
}
