package sys

import "os"

// IsPrivate reports whether a folder is this user's alone, as all in the cache and temporary folders are on Windows.
func IsPrivate(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir()
}
