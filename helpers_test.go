package loam_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"go.uber.org/goleak"

	"github.com/loam-iac/loam"
	"github.com/loam-iac/loam/internal/testutil/testprovider/mirror"
)

// plugin is the test provider, built when it is first needed.
var plugin func() (mirror.Mirror, error)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "loam-mirror-")
	if err != nil {
		panic(err)
	}
	plugin = sync.OnceValues(func() (mirror.Mirror, error) { return mirror.Build(folder) })
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		_ = os.RemoveAll(folder)
		os.Exit(status)
	}))
}

const needsPlugin = `
terraform {
  required_providers {
    test = { source = "` + mirror.Source + `" }
  }
}
`

type vars = map[string]cty.Value

// got takes a result and its error, as in got(f()).must(t).
func got[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

type outcome[T any] struct {
	value T
	err   error
}

func (o outcome[T]) must(t testing.TB) T {
	t.Helper()
	must(t, o.err)
	return o.value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t testing.TB, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "Internal error") {
		t.Errorf("got the error %v, want one with %q", err, phrase)
	}
}

func cause[E error](t testing.TB, err error) E {
	t.Helper()
	found, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got the error %v, want a %T in it", err, found)
	}
	return found
}

func write(t testing.TB, folder, name, text string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
}

func folderWith(t testing.TB, configuration string) string {
	folder := t.TempDir()
	write(t, folder, "main.tf", configuration)
	return folder
}

func copyOf(t testing.TB, source string) string {
	folder := t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS(source)))
	return folder
}

func open(t testing.TB, folder string, o loam.Options) *loam.Root {
	t.Helper()
	root := got(loam.Open(t.Context(), folder, o)).must(t)
	t.Cleanup(func() { must(t, root.Close()) })
	return root
}

func pluginEnv(t testing.TB) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TF_CLI_CONFIG_FILE=" + got(plugin()).must(t).CLIConfig}
}

// withPlugin opens and initialises a new root that uses the test provider.
func withPlugin(t testing.TB, configuration string, o loam.Options) (*loam.Root, string) {
	t.Helper()
	folder := folderWith(t, needsPlugin+configuration)
	o.Env = append(pluginEnv(t), o.Env...)
	root := open(t, folder, o)
	must(t, root.Init(t.Context(), loam.InitOptions{}))
	return root, folder
}

func planOf(t testing.TB, root *loam.Root) *loam.Plan {
	t.Helper()
	return got(root.Plan(t.Context(), loam.PlanOptions{})).must(t)
}

func converge(t testing.TB, root *loam.Root) *loam.Result {
	t.Helper()
	return got(root.Apply(t.Context(), planOf(t, root))).must(t)
}

// changes lists what a plan does, as "ADDRESS[ACTIONS]".
func changes(t testing.TB, p *loam.Plan) string {
	t.Helper()
	var all []string
	for _, c := range got(p.JSON()).must(t).ResourceChanges {
		if !c.Change.Actions.NoOp() {
			all = append(all, fmt.Sprint(c.Address, c.Change.Actions))
		}
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
