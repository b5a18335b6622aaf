package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loam-iac/loam/internal/testutil/testprovider/mirror"
)

// scratch holds what the tests of this package share, and is removed when they end.
var scratch = sync.OnceValues(func() (string, error) { return os.MkdirTemp("", "loam-scripts") })

var testMirror = sync.OnceValues(func() (mirror.Mirror, error) {
	dir, err := scratch()
	if err != nil {
		return mirror.Mirror{}, err
	}
	return mirror.Build(dir)
})

type cleaningUp struct{ *testing.M }

func (m cleaningUp) Run() int {
	defer func() {
		if dir, err := scratch(); err == nil {
			_ = os.RemoveAll(dir)
		}
	}()
	return m.M.Run()
}

// programs are what a script finds on its PATH.
var programs = map[string]func(){"loam": isolatedMain, "terraform-named": isolatedMain, "fragile-loam": fragileMain}

func TestMain(m *testing.M) { testscript.Main(cleaningUp{m}, programs) }

// TestScripts runs testdata/script/GROUP/NAME.txtar. A script can install the test provider and nothing else;
// `usetest` writes the block that requires it.
func TestScripts(t *testing.T) {
	groups, err := os.ReadDir(filepath.Join("testdata", "script"))
	if err != nil {
		t.Fatal(err)
	}
	for _, group := range groups {
		t.Run(group.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, scriptParams(t, filepath.Join("testdata", "script", group.Name())))
		})
	}
}

func scriptParams(t *testing.T, dir string) testscript.Params {
	t.Helper()
	m, err := testMirror()
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir: dir, RequireExplicitExec: true, Cmds: scriptCommands,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			for name, value := range map[string]string{
				"HOME": home, "XDG_CACHE_HOME": filepath.Join(home, "cache"), "TF_CLI_CONFIG_FILE": m.CLIConfig,
				"GORACE": "atexit_sleep_ms=0", "NO_COLOR": "1", "AWS_EC2_METADATA_DISABLED": "true", "TMPDIR": os.TempDir(),
				"COLUMNS": "100", "GCE_METADATA_HOST": "127.0.0.1:1", "LOAM_RETRY_FOR": "1s",
				"USERPROFILE": home, "APPDATA": home, "LOCALAPPDATA": filepath.Join(home, "cache"), "TMP": os.TempDir(),
			} {
				env.Setenv(name, value)
			}
			return os.Mkdir(home, 0o755)
		},
	}
}

func useTest(ts *testscript.TestScript, _ bool, dirs []string) {
	block := fmt.Appendf(nil, "terraform {\n  required_providers {\n    test = { source = %q }\n  }\n}\n", mirror.Source)
	for _, dir := range append(dirs, ".") {
		ts.Check(os.WriteFile(filepath.Join(ts.MkAbs(dir), "providers.tf"), block, 0o644))
	}
}
