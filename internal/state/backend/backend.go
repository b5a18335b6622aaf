// Package backend says what a place that keeps state must do, and reads the arguments that describe one.
// Backends move bytes; what the bytes mean, and when they are written, is the business of package store.
package backend

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/base/sys"
)

// DefaultWorkspace is in every backend but a Hosted one, and cannot be deleted.
const DefaultWorkspace = "default"

// ErrNoWorkspaces is the answer of a backend that has only the default workspace, when asked for another.
var ErrNoWorkspaces = errors.New("this backend has only the default workspace")

// ErrDeleteDefault is the answer to deleting the default workspace.
var ErrDeleteDefault = errors.New("the default workspace cannot be deleted")

// Backend keeps one state for each workspace. A workspace comes to exist when its state is first written.
type Backend interface {
	// Workspaces lists the default workspace, then the others in order.
	Workspaces(ctx context.Context) ([]string, error)
	// DeleteWorkspace removes a workspace, whatever its state holds.
	DeleteWorkspace(ctx context.Context, name string) error
	// Slot touches nothing: the workspace need not exist.
	Slot(workspace string) (Slot, error)
	Close() error
}

// Version tells one stored content from the next.
type Version string

const (
	// AnyVersion makes a write unconditional. It is also what a backend reads that cannot write on a condition.
	AnyVersion Version = ""
	// Absent is the version of a slot that holds nothing.
	Absent Version = "absent"
)

// Content is what a slot held at one moment.
type Content struct {
	// Data is nil if nothing is stored, which differs from something empty.
	Data    []byte
	Version Version
	// Mixed marks parts of two writes, on a backend that needs several requests for one.
	Mixed bool
	Timing
}

// Timing is when something was last written, and when it was read, both by the server's clock. Either is zero if the server
// does not say. The clocks of the machines that run loam decide nothing.
type Timing struct{ Modified, Now time.Time }

// Age is zero where it is not known.
func (t Timing) Age() time.Duration {
	if t.Modified.IsZero() || t.Now.IsZero() {
		return 0
	}
	return t.Now.Sub(t.Modified)
}

// ErrChanged is the answer to a write whose version is no longer the stored one. Nothing was written.
var ErrChanged = errors.New("the state has changed since it was read")

// Slot is the place of one workspace's state. Read and Write are called by one goroutine at a time, and so are the methods
// that change the lock. Neither kind may hold up the other, since a long write must not starve a renewal.
type Slot interface {
	// Location is a label for users, which holds no secret. Two places can have one label, and one place several.
	Location() string
	// Identity differs between places, and stays the same through new credentials and other spellings. One server can
	// still go by two addresses. It is never shown.
	Identity() string
	Read(ctx context.Context) (Content, error)
	// Write replaces the version that a Read gave. It is durable on return. It is all or nothing, except in a File
	// and where Content can be Mixed.
	Write(ctx context.Context, data []byte, over Version) error
	// Locks reports whether locking is set up.
	Locks() bool
	// Lock does not wait: if the lock is held, it returns a *LockedError. It does nothing where locking is not set up.
	Lock(ctx context.Context, info LockInfo) error
	// Unlock releases the lock that this Slot took, if it took one.
	Unlock(ctx context.Context) error
	// ForceUnlock releases another holder's lock, provided that it has this ID.
	ForceUnlock(ctx context.Context, id string) error
}

// Tethered is a Slot whose lock can end while its holder lives.
type Tethered interface {
	Slot
	// ConfirmLock wraps ErrLockLost if the lock that was taken no longer keeps others out. It may be called at any time.
	ConfirmLock(ctx context.Context) error
}

// Leased is a Slot whose lock can be kept alive, and taken from a holder that has stopped doing so. Take, renewal and
// release are all by compare-and-swap.
type Leased interface {
	Tethered
	// Renew stores the info in the lock that this Slot holds, which gives the lock a new version and restarts its age.
	// It wraps ErrLockLost if the lock is gone or another's. An earlier try that landed unanswered is no such loss.
	Renew(ctx context.Context, info LockInfo) error
	// Seize takes the lock that a refused Lock described, in one step, provided that it still has that version.
	// Otherwise it answers as Lock does. Where conditions are not enforced, it takes nothing and gives ErrUnconditional.
	Seize(ctx context.Context, held *LockedError, info LockInfo) error
}

// Parted is a Slot that needs several requests to write a large state, and so can be left with parts of two.
// A read then has the version that the unfinished write was to replace.
type Parted interface {
	// Splits reports whether writing this data would take more than one request that changes what a reader gets.
	Splits(data []byte) bool
}

// Wary is a Backend that has doubts about its settings.
type Wary interface {
	Warnings() []string
}

// Supplied is a Slot that a program which imports loam keeps itself. The command cannot reach it, so no advice may name one.
type Supplied interface {
	Slot
	Supplied()
}

// File is a Slot on this machine. It is rewritten in place, so a crash can tear it, and its lock ends with the process.
type File interface {
	Tethered
	// Env resolves Path and BackupPath, which are as the user gave them.
	Env() sys.Env
	// Path is the file that is written. Identity is its real path.
	Path() string
	// WriteParts is Write for a text that is too large to join.
	WriteParts(ctx context.Context, data rope.Rope) error
	// Undisturbed reports whether the file has the size and time that it had when this Slot last read or wrote it.
	Undisturbed() bool
	// BackupPath is where the previous state is kept, or empty.
	BackupPath() string
	// Redirected reports whether writes go to another file than the one that is first read.
	Redirected() bool
}

// ServerIdentity spells an address in one way, and leaves out its login and query.
func ServerIdentity(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return address
	}
	host := strings.ToLower(u.Host)
	if port := u.Port(); port == "80" && u.Scheme == "http" || port == "443" && u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	return host + strings.TrimSuffix(u.Path, "/")
}

// CheckWorkspaceName refuses a name that could not be one part of a path or URL.
func CheckWorkspaceName(name string) error {
	if name == "" || name == "." || name == ".." || url.PathEscape(name) != name {
		return fmt.Errorf("%.80q cannot name a workspace; use letters, digits, hyphens, underscores and dots", name)
	}
	return nil
}

// WithDefault puts the names that a backend found in the order that Workspaces promises.
func WithDefault(names []string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return name == DefaultWorkspace })
	slices.Sort(names)
	return append([]string{DefaultWorkspace}, slices.Compact(names)...)
}
