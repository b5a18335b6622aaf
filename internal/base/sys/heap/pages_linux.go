package heap

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// useHugePages has the first size bytes of the heap come in huge pages, where the kernel gives them only on request.
// A usual run otherwise spends a fifth of its time on faults, one for every 4 KiB that it allocates.
//
// Go maps its heap only when it is needed, and only what is mapped can be advised. So the room is allocated,
// and collected again untouched.
func useHugePages(size int) {
	if unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) == nil {
		runtime.GC()
	}
}
