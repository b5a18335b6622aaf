package store

import (
	"errors"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/encryption"
	"github.com/loam-iac/loam/internal/state/history"
)

// WarnIfMissing tells of a local state that is gone though its history ends with objects. It is no error, since to
// delete the file is also how scripts start afresh.
func (s *Store) WarnIfMissing() hcl.Diagnostics {
	archived, ok := s.slot.(backend.Archived)
	if !ok || s.file == nil || s.Exists() || archived.Archive() == nil {
		return nil
	}
	book := history.NewBook(archived.Archive(), s.opts.Encryption, nil)
	err := book.Load(s.ctx)
	versions := book.Versions()
	var found, restore string
	switch {
	case errors.Is(err, encryption.ErrOtherKey):
		found = "it has a history under another key"
		restore = `give that key, and see "loam state versions"`
	case err == nil && len(versions) > 0 && versions[len(versions)-1].Objects > 0:
		found = "its history ends with objects"
		restore = `run "loam state restore ` + history.Label(versions, versions[len(versions)-1]) + `"`
	default:
		return nil
	}
	return diag.Warning(nil, "State is missing",
		"There is no state at %s, but %s. Those may still exist, and this run starts from nothing, so it would create them again.\n\n"+
			`To bring the state back, %s. To start afresh, go on; "loam state prune -records" removes the history.`,
		s.slot.Location(), found, restore)
}
