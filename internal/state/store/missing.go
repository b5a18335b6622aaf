package store

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/encryption"
	"github.com/loam-iac/loam/internal/state/history"
)

// Loss is what the history says of a state that is gone.
type Loss struct {
	// Evidence and Remedy are clauses for a message: why objects may exist, and how to bring their state back.
	Evidence, Remedy string
}

// Lost reports whether the state is gone though its history ends with objects, or may.
func (s *Store) Lost() (_ Loss, lost bool) {
	if s.Exists() {
		return Loss{}, false
	}
	versions, err := s.keptVersions()
	switch {
	case errors.Is(err, encryption.ErrOtherKey):
		return Loss{"it has a history under another key", `give that key, and see "loam state versions"`}, true
	case err == nil && len(versions) > 0 && versions[len(versions)-1].Objects > 0:
		newest := history.Label(versions, versions[len(versions)-1])
		return Loss{"its history ends with objects", `run "loam state restore ` + newest + `"`}, true
	}
	return Loss{}, false
}

// adviseRestore adds to the error of a state that cannot be used, if a version is kept.
func (s *Store) adviseRestore(unusable error) error {
	if unusable == nil {
		return nil
	}
	if versions, err := s.keptVersions(); err != nil || len(versions) == 0 {
		return unusable
	}
	const advice = `Its history has copies: "loam state versions" lists them, and "loam state restore" brings one back`
	return fmt.Errorf("%w.\n\n%s", unusable, advice)
}

// keptVersions reads the history afresh, for a store that has no state to go by.
func (s *Store) keptVersions() ([]history.Version, error) {
	room := s.historyRoom()
	if room == nil {
		return nil, nil
	}
	book := history.NewBook(room, s.opts.Encryption, nil)
	err := book.Load(s.ctx)
	return book.Versions(), err
}

// historyRoom is nil if the slot has none.
func (s *Store) historyRoom() backend.Annex {
	if archived, ok := s.slot.(backend.Archived); ok {
		return archived.Archive()
	}
	return s.annex
}

// WarnIfMissing tells of a state that is Lost. It is no error, since to delete a state is also how scripts start afresh.
func (s *Store) WarnIfMissing() hcl.Diagnostics {
	loss, lost := s.Lost()
	if !lost {
		return nil
	}
	return diag.Warning(nil, "State is missing",
		"There is no state at %s, but %s. Its objects may still exist, and this run starts from nothing, "+
			"so it would create them again.\n\n"+
			`To bring the state back, %s. To start afresh, go on; "loam state prune -records" removes the history.`,
		s.slot.Location(), loss.Evidence, loss.Remedy)
}
