//go:build unix

package plugin

import (
	"os"

	"github.com/loam-iac/loam/internal/base/sys/tether"
)

// tie has the provider, and the programs that it has started, killed if loam dies.
func tie(p *os.Process) (release func()) {
	t := tether.New()
	t.Hold(p.Pid)
	return t.Release
}
