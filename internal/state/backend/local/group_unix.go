//go:build unix

package local

import (
	"io/fs"
	"os"
	"syscall"
)

// shareGroup gives a file the group of another, and reports whether it now has that.
func shareGroup(path string, other fs.FileInfo) bool {
	owner, ok := other.Sys().(*syscall.Stat_t)
	return ok && os.Chown(path, -1, int(owner.Gid)) == nil
}
