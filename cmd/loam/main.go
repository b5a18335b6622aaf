// Command loam plans and applies infrastructure as code.
package main

import (
	"os"

	"github.com/loam-iac/loam/internal/cli"
	"github.com/loam-iac/loam/internal/heap"
)

func main() {
	heap.Pace()
	os.Exit(cli.Main())
}
