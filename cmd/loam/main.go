// Command loam plans and applies infrastructure as code.
package main

import (
	"os"
	"runtime"

	"github.com/loam-iac/loam/internal/cli"
)

func main() {
	// Go first collects garbage at 4 MB, and so would a dozen times in a usual run. This is never touched and takes
	// no memory, but counts as live: it puts the first collection off until 64 MB, and changes little beyond that.
	ballast := make([]byte, 32<<20)
	status := cli.Main()
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
