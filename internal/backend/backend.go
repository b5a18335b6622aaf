// Package backend says what a place that keeps state must do, and reads the arguments that describe one.
// Backends move bytes; what the bytes mean, and when they are written, is the business of package store.
package backend

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
)

// DefaultWorkspace is in every backend, and cannot be deleted.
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

// Slot is the place of one workspace's state. It is used by one goroutine at a time.
type Slot interface {
	// Location tells this slot from every other, in words that users may see. It holds no secret.
	Location() string
	// Read gives nil if nothing is stored, which differs from something empty.
	Read(ctx context.Context) ([]byte, error)
	// Write is durable on return. Except in a File, it is all or nothing.
	Write(ctx context.Context, data []byte) error
	// Lock does not wait: if the lock is held, it returns a *LockedError. It does nothing where locking is not set up.
	Lock(ctx context.Context, info LockInfo) error
	// Unlock releases the lock that this Slot took, if it took one.
	Unlock(ctx context.Context) error
	// ForceUnlock releases another holder's lock, provided that it has this ID.
	ForceUnlock(ctx context.Context, id string) error
}

// File is a Slot on this machine. It is rewritten in place, so a crash can tear it, and its lock ends with the process.
type File interface {
	Slot
	// BackupPath is where the previous state is kept, or empty.
	BackupPath() string
	// Redirected reports whether writes go to another file than the one that is first read.
	Redirected() bool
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
