// Package mirror builds the test provider and lays it out as a filesystem mirror, for tests.
package mirror

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/loam-iac/loam/internal/base/sys"
)

// The provider's address and its only version.
const (
	Source  = "example.com/loam/test"
	Version = "1.0.0"
)

// Mirror is a built provider. Set LOAM_TEST_PROTOCOL=5 in its environment for the older protocol.
type Mirror struct {
	// Dir is the root of the mirror, and Executable the provider in it.
	Dir, Executable string
	// CLIConfig is a file for TF_CLI_CONFIG_FILE, which installs from this mirror and nowhere else.
	CLIConfig string
}

// Build makes a mirror under dir, which the caller removes. Call it once, from TestMain, while the working directory is in the module.
func Build(dir string) (Mirror, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Mirror{}, err
	}
	m := Mirror{Dir: filepath.Join(dir, "mirror"), CLIConfig: filepath.Join(dir, "cli.tfrc")}
	m.Executable = filepath.Join(m.Dir, filepath.FromSlash(Source), Version, runtime.GOOS+"_"+runtime.GOARCH,
		"terraform-provider-test_v"+Version)
	if runtime.GOOS == "windows" {
		m.Executable += ".exe"
	}
	err = place(m.Executable)
	if err != nil {
		return m, fmt.Errorf("build the test provider: %w", err)
	}
	config := fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", filepath.ToSlash(m.Dir))
	return m, os.WriteFile(m.CLIConfig, config, 0o644)
}

// place builds the provider, or copies the one that LOAM_TEST_PROVIDER names: tests that run under Wine have no Go to call.
func place(executable string) error {
	built := sys.Current().Get("LOAM_TEST_PROVIDER")
	if built == "" {
		out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", executable,
			"github.com/loam-iac/loam/internal/testutil/testprovider").CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	}
	program, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	err = os.MkdirAll(filepath.Dir(executable), 0o755)
	if err != nil {
		return err
	}
	return os.WriteFile(executable, program, 0o755)
}
