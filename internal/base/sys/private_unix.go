//go:build unix

package sys

import (
	"os"
	"syscall"
)

// IsPrivate reports whether a folder is this user's alone. Anyone could have made one of its name in the temporary folder.
func IsPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil {
		return false
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(owner.Uid) == os.Geteuid() && info.IsDir() && info.Mode().Perm()&0o077 == 0
}
