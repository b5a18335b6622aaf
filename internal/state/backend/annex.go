package backend

import (
	"context"
	"errors"
)

// Annexed is a Slot with room beside its state.
type Annexed interface {
	Annex() Annex
}

// MaxItem is the most bytes that an item of an Annex holds. Every backend can store that much in one request.
const MaxItem = 256 << 10

// Annex keeps small items beside one workspace's state, protected as that is, where no peer lists them as workspaces.
// A name is up to 40 lower-case letters, digits and hyphens, and data is any bytes, never empty. The methods may be called
// concurrently, also while the state is being written, and each sees all that has been answered before it.
// Deleting the workspace deletes its items.
type Annex interface {
	// List gives the names in any order.
	List(ctx context.Context) ([]string, error)
	// Get gives no data, and the version Absent, for an item that does not exist.
	Get(ctx context.Context, name string) (Content, error)
	// Put stores an item, whole or not at all, and gives its new version. If the item's version is not over, it answers
	// ErrChanged; an item that does not exist has the version Absent, and no other.
	Put(ctx context.Context, name string, data []byte, over Version) (Version, error)
	// Remove takes any number of names, in any order. One that does not exist is no error, but still needs the right.
	Remove(ctx context.Context, names ...string) error
}

// ErrNoRoom is wrapped by an Annex that is refused for good, as by a policy that grants only the state and its lock, or by
// a quota. It is never the answer to an outage or to credentials that have expired.
var ErrNoRoom = errors.New("nothing can be kept beside the state")

// Empty removes every item of a workspace that is being deleted. Where there is no right to list them, none is looked for.
func Empty(ctx context.Context, annex Annex) error {
	names, err := annex.List(ctx)
	if errors.Is(err, ErrNoRoom) {
		return nil
	}
	if err != nil || len(names) == 0 {
		return err
	}
	return annex.Remove(ctx, names...)
}

// Archived is a File with room for its history. It is not Annexed, since its journal needs no second place.
type Archived interface {
	// Archive is nil if there is no room after all.
	Archive() Annex
}

// Guarded is a Slot whose server is told how to protect what is written, as with a key of its own.
type Guarded interface {
	// Protection changes when that does, and holds no secret.
	Protection() string
}
