package local

import "io/fs"

// shareGroup has nothing to do where a file takes its rights from its folder.
func shareGroup(string, fs.FileInfo) bool { return true }
