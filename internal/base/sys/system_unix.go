//go:build unix

package sys

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// quoteForShell has nothing to do where a program is given its arguments one by one.
func quoteForShell(*exec.Cmd) {}

// WithEscapes has nothing to do where every terminal obeys the sequences for colour and the cursor.
func (e Env) WithEscapes() (_ Env, restore func()) { return e, func() {} }

// ReaderGone reports whether a write failed because the other end of its pipe has been closed.
func ReaderGone(err error) bool { return errors.Is(err, syscall.EPIPE) }

// Unwritable reports whether a write failed for want of a right, or on a volume that is only for reading.
func Unwritable(err error) bool {
	return errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// OpenToSync opens a folder so that it can be synced.
func OpenToSync(dir string) (*os.File, error) { return os.Open(dir) }
