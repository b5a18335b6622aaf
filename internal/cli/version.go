package cli

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/view/jsonw"
)

// released is set by the linker, in the builds of .goreleaser.yaml.
var released string

// version is that of the release, or else of the module, as the Go toolchain stamped it.
func version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}

// dialect is a peer, and the version of it that loam stands in for.
type dialect struct{ name, version string }

// spokenDialect goes by the name that loam was started under, since clients turn features on by a peer's version.
func spokenDialect(program string) dialect {
	if strings.HasPrefix(strings.ToLower(program), "terraform") {
		return dialect{"Terraform", config.TerraformVersion}
	}
	return dialect{"OpenTofu", config.TofuVersion}
}

func versionCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "version", Usage: "show the versions of loam and of the locked providers", Flags: []cli.Flag{jsonFlag()},
	}, runVersion)
}

func runVersion(a *app) {
	lock, err := lockfile.Read(a.env, lockfile.Name)
	if err != nil {
		lock = &lockfile.File{} // a wrapper must learn the version even in a folder that is broken
	}
	if a.cmd.Bool("json") {
		a.print(versionJSON(spokenDialect(a.program), lock))
		return
	}
	text := fmt.Appendf(nil, "loam v%s\non %s\ncompatible with OpenTofu v%s and Terraform v%s\n", version(),
		providers.Platform, config.TofuVersion, config.TerraformVersion)
	if d := spokenDialect(a.program); a.versionFlag || d.name == "Terraform" {
		// Terragrunt asks with the flag, and takes the first two words for the dialect and its version.
		// HashiCorp's libraries look for the same words from a program that is named terraform.
		text = fmt.Appendf(nil, "%s v%s compatible: loam v%s\non %s\n", d.name, d.version, version(), providers.Platform)
	}
	for _, p := range lock.Sorted() {
		text = fmt.Appendf(text, "+ provider %s v%s\n", p, lock.Providers[p].Version)
	}
	a.print(text)
}

// versionJSON gives the dialect's version as terraform_version, since clients choose their flags by it.
func versionJSON(d dialect, lock *lockfile.File) []byte {
	var w jsonw.Writer
	w.Object(func() {
		w.Key("terraform_version").String(d.version)
		w.Key("loam_version").String(version())
		w.Key("platform").String(providers.Platform)
		w.Key("provider_selections").Object(func() {
			for _, p := range lock.Sorted() {
				w.Key(p.String()).String(lock.Providers[p].Version)
			}
		})
	})
	return w.Indented()
}
