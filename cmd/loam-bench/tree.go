package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// watchTree samples the memory of a process and all below it, until the function that it returns is called for the most.
func watchTree(pid int) func() int64 {
	stop := make(chan struct{})
	result := make(chan int64)
	go func() {
		var most int64
		for {
			select {
			case <-stop:
				result <- most
				return
			case <-time.After(50 * time.Millisecond):
				most = max(most, treeBytes(strconv.Itoa(pid)))
			}
		}
	}()
	return func() int64 {
		close(stop)
		return <-result
	}
}

// treeBytes reads Linux's /proc. A process that has just ended counts as nothing.
func treeBytes(pid string) int64 {
	var size, resident int64
	text, _ := os.ReadFile(filepath.Join("/proc", pid, "statm"))
	_, _ = fmt.Sscan(string(text), &size, &resident)
	total := resident * int64(os.Getpagesize())
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task", "*", "children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeBytes(child)
		}
	}
	return total
}
