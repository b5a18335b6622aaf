// Package peer has Terraform or OpenTofu plan a root on a private copy.
//
// The peer's init is never run. It gets a data folder of its own, laid out with the providers and modules that loam has used,
// and a configuration with no backend. If a backend block did get through, the peer would stop and ask for init.
package peer

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/project"
)

// The peers' usual names.
const (
	tofu      = "tofu"
	terraform = "terraform"
)

// Program is an installed peer.
type Program struct {
	// Name is tofu or terraform, whatever the file is called.
	Name    string
	Version *version.Version
	path    string
}

var banner = regexp.MustCompile(`(?m)^(OpenTofu|Terraform) v(\S+)(.*)`)

// Find takes the program that is named or, with no name, the peer on PATH. Of two, it takes the one whose registry the lock file has.
// For a root that uses encryption, only OpenTofu will do.
func Find(ctx context.Context, env sys.Env, run *project.Run, name string) (Program, error) {
	encrypted := run.Program.Tree.Encryption != nil || run.State.Keys.State().Encrypts()
	if _, err := env.LookPath(tofu); err == nil && encrypted && name == "" {
		name = tofu
	}
	path, err := locate(env, name)
	if err != nil {
		return Program{}, err
	}
	out, err := quiet(env).Command(ctx, path, "-version").Output()
	if err != nil {
		return Program{}, fmt.Errorf("%s -version has failed: %w", path, err)
	}
	match := banner.FindStringSubmatch(string(out))
	if match == nil {
		return Program{}, fmt.Errorf("%s is neither Terraform nor OpenTofu, going by its -version", path)
	}
	if strings.Contains(match[3], "loam") {
		return Program{}, fmt.Errorf("%s is loam itself; name the real terraform or tofu with -peer", path)
	}
	p := Program{Name: terraform, path: path}
	if match[1] == "OpenTofu" {
		p.Name = tofu
	}
	if p.Name == terraform && encrypted {
		return Program{}, errors.New("this root uses encryption, which Terraform cannot read; name OpenTofu with -peer")
	}
	p.Version, err = version.NewVersion(match[2])
	return p, err
}

func locate(env sys.Env, name string) (string, error) {
	if name != "" {
		return env.LookPath(name)
	}
	lock, err := lockfile.Read(env, lockfile.Name)
	if err != nil {
		return "", err
	}
	names := []string{tofu, terraform}
	if slices.ContainsFunc(lock.Sorted(), func(p addr.Provider) bool { return p.Host == addr.TerraformHost }) {
		slices.Reverse(names)
	}
	for _, name := range names {
		path, err := env.LookPath(name)
		if err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither terraform nor tofu is on PATH; name the program with -peer")
}

// quiet keeps a peer from taking further flags, from writing logs, which hold secrets, and from looking for a newer release.
func quiet(env sys.Env) sys.Env {
	blanks := []string{"CHECKPOINT_DISABLE=1"}
	for _, variable := range env.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "TF_CLI_ARGS") || strings.HasPrefix(name, "TF_LOG") || name == "TF_TEMP_LOG_PATH" {
			blanks = append(blanks, name+"=")
		}
	}
	return env.With(blanks...)
}

// host is the registry of a source that names none.
func (p Program) host() string {
	if p.Name == tofu {
		return addr.DefaultHost
	}
	return addr.TerraformHost
}

// showsWithVariables reports whether the peer's show takes variables, which it then needs for keys and module sources.
func (p Program) showsWithVariables() bool {
	return p.Name == tofu && p.Version.Core().GreaterThanOrEqual(version.Must(version.NewVersion("1.8")))
}
