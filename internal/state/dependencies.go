package state

import (
	"slices"

	"github.com/loam-iac/loam/internal/addr"
)

// MergeDependencies is the union of two lists of dependencies. It may be the first of them.
func MergeDependencies(a, b []addr.Block) []addr.Block {
	if len(b) == 0 || slices.Equal(a, b) {
		return a
	}
	merged := slices.Concat(a, b)
	slices.SortFunc(merged, addr.Block.Compare)
	return slices.Compact(merged)
}
