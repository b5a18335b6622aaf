package cli

import (
	"slices"

	"github.com/loam-iac/loam/internal/addr"
)

// targets reads the command's arguments as addresses.
func (a *app) targets() ([]addr.Target, bool) {
	var targets []addr.Target
	for _, text := range a.cmd.Args().Slice() {
		t, err := addr.ParseTarget(text)
		if a.fail("Invalid address", err) {
			return nil, false
		}
		targets = append(targets, t)
	}
	return targets, true
}

// instance reads the command's first argument.
func (a *app) instance() (addr.Instance, bool) {
	in, err := addr.ParseInstance(a.cmd.Args().First())
	return in, !a.fail("Invalid address", err)
}

func distinct(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
