package cli

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/install/providers"
)

// version is that of the module, as the Go toolchain stamped it.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}

func (a *app) versionCommand() *cli.Command {
	return a.command(&cli.Command{Name: "version", Usage: "show loam's version"}, 0, 0, func() {
		a.print(fmt.Appendf(nil, "loam v%s\non %s\n", version(), providers.Platform))
	})
}
