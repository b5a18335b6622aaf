package azurerm

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/loam-iac/loam/internal/state/backend"
)

const (
	// stageAbove is the size from which an upload could take so long that a renewal would always come between.
	stageAbove = 256 << 10
	// maxRaces bounds the tries of a change whose condition keeps being outdated by others.
	maxRaces = 10
	// leasedRaces is how often a write gives way to its own renewals.
	leasedRaces = 2
)

var errContended = errors.New("the blob keeps changing; try again")

// slot is one blob, whose content is the state and whose metadata has the lock's info. Writing either replaces the ETag, and
// writing the content replaces the metadata too. So each change starts from the blob as it is, holds only for that ETag, and
// starts again if the other kind came between. For the same reason the state's version is its digest.
type slot struct {
	*container
	blob        string
	annex       annex
	snapshotDue bool
	// held is the latest info of the lock that this slot took.
	held atomic.Pointer[backend.LockInfo]
}

var (
	_ backend.Leased  = (*slot)(nil)
	_ backend.Annexed = (*slot)(nil)
)

func (s *slot) path() string         { return s.account.Name + "/" + s.name + "/" + s.blob }
func (s *slot) Location() string     { return "azurerm://" + s.path() }
func (s *slot) Identity() string     { return "azurerm " + s.session.CloudName() + " " + s.path() }
func (s *slot) Annex() backend.Annex { return s.annex }
func (s *slot) Protection() string   { return s.encryption.Get(scopeHeader) }

// Read takes an empty blob for no state: a lease needs a blob, so locking a new workspace makes one.
func (s *slot) Read(ctx context.Context) (backend.Content, error) {
	data, p, err := s.get(ctx, s.blob)
	if err != nil {
		return backend.Content{}, err
	}
	if data == nil {
		return backend.Content{Version: backend.Absent, Timing: backend.Timing{Now: p.Now}}, nil
	}
	return backend.Content{Data: data, Version: backend.Version(digest(data)), Timing: p.Timing}, nil
}

func (s *slot) Write(ctx context.Context, data []byte, expected backend.Version) error {
	lease := s.heldID()
	sum := digest(data)
	var blocks []byte
	for try := range maxRaces {
		now, err := s.describeAs(ctx, lease)
		if err != nil {
			return err
		}
		if try > 0 && now.md5 == sum {
			return nil // an earlier try landed unanswered
		}
		if err := s.checkVersion(ctx, now, expected); err != nil {
			return err
		}
		if now.leased && lease == "" {
			return fmt.Errorf("the blob cannot be written without its lock: %w", now.locked())
		}
		if err := s.takeSnapshot(ctx, now); err != nil {
			return err
		}
		if blocks == nil && len(data) > stageAbove {
			blocks, err = s.stage(ctx, s.blob, data, lease)
			// Another program's abandoned blocks can bar ours. An upload in one piece clears them.
			if err != nil && !hasCode(err, "InvalidBlobOrBlock", "InvalidBlockId") {
				return lostIfNotOurs(err)
			}
		}
		condition := over(now.etag, lease)
		// The lease alone keeps other writers out. The ETag also bars a delayed copy of this write, so it is given up late.
		insist := lease != "" && try >= leasedRaces
		if insist {
			condition = fields{leaseHeader: lease}
		}
		if blocks != nil {
			err = s.commit(ctx, s.blob, blocks, sum, now.metadata, condition)
		} else {
			_, err = s.put(ctx, s.blob, data, now.metadata, condition)
		}
		if err == nil && insist {
			s.restoreInfo(ctx, lease)
		}
		if hasCode(err, "InvalidBlockList") { // another write has discarded the blocks
			blocks = nil
		} else if !outdated(err) {
			return lostIfNotOurs(err)
		}
	}
	return errContended
}

// checkVersion reads the content only if the digest that the service keeps does not settle it. Not every upload leaves one.
func (s *slot) checkVersion(ctx context.Context, now properties, expected backend.Version) error {
	if expected == backend.AnyVersion || now.empty && expected == backend.Absent || !now.empty && now.md5 == string(expected) {
		return nil
	}
	found, err := s.Read(ctx)
	if err == nil && found.Version != expected {
		return backend.ErrChanged
	}
	return err
}

// takeSnapshot keeps the state as it was before this slot's first write.
func (s *slot) takeSnapshot(ctx context.Context, now properties) error {
	if !s.snapshotDue || now.empty {
		return nil
	}
	if _, err := s.change(ctx, request{blob: s.blob, query: fields{"comp": "snapshot"}}); err != nil {
		return fmt.Errorf("cannot take a snapshot of the blob: %w", err)
	}
	s.snapshotDue = false
	return nil
}
