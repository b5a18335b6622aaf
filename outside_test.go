//go:build integration

package loam_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/loam-iac/loam"
)

const module = "github.com/loam-iac/loam"

func run(t *testing.T, folder string, env []string, words ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = folder
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// TestAnotherModuleBuildsTheExample gets loam from a local git repository, and all else from the module cache.
func TestAnotherModuleBuildsTheExample(t *testing.T) {
	repository := t.TempDir()
	version := fmt.Sprint("v0.0.0-test", time.Now().UnixNano())
	write(t, repository, "settings", fmt.Sprintf("[user]\nname = test\nemail = test@example.com\n[url %q]\ninsteadOf = https://%s\n",
		"file://"+repository+"/loam.git", module))
	env := []string{"GIT_CONFIG_GLOBAL=" + repository + "/settings", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
	run(t, repository, env, "git", "init", "--bare", "loam.git")
	for _, words := range [][]string{{"add", "--all"}, {"commit", "-m", "The working tree"}, {"tag", version}} {
		run(t, ".", env, append([]string{"git", "--git-dir=" + repository + "/loam.git", "--work-tree=."}, words...)...)
	}

	cache := run(t, ".", nil, "go", "env", "GOMODCACHE")
	t.Cleanup(func() { forget(t, cache, version) })
	outside := copyOf(t, "examples/embed")
	env = append(env, "GOPRIVATE="+module, "GOPROXY=off", "GOSUMDB=off", "GOWORK=off", "GOFLAGS=-mod=mod -buildvcs=false")
	run(t, outside, env, "go", "mod", "init", "example.com/platform")
	run(t, outside, env, "go", "mod", "edit", "-require", module+"@"+version)
	out := run(t, outside, env, "go", "run", ".")
	for _, want := range []string{"acme has acme-0, acme-1, and", "globex has globex-0, globex-1, globex-2, and"} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in:\n%s", want, out)
		}
	}
	equal(t, strings.HasPrefix(run(t, outside, env, "go", "list", "-f", "{{.Dir}}", module), cache), true)
}

// forget takes the test's version of loam out of the module cache, with Go's clone of the repository.
func forget(t *testing.T, cache, version string) {
	paths := got(filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", version+".*"))).must(t)
	paths = append(paths, filepath.Join(cache, module+"@"+version))
	for _, note := range got(filepath.Glob(filepath.Join(cache, "cache", "vcs", "*.info"))).must(t) {
		if strings.HasSuffix(string(got(os.ReadFile(note)).must(t)), "https://"+module) {
			paths = append(paths, strings.TrimSuffix(note, ".info"), note)
		}
	}
	for _, path := range paths {
		// Go makes its folders read-only. RemoveAll reports what stays so.
		_ = filepath.WalkDir(path, func(name string, _ fs.DirEntry, _ error) error { return os.Chmod(name, 0o700) })
		must(t, os.RemoveAll(path))
	}
}

// BenchmarkRound opens a new folder, plans 20 built-in resources, applies that plan to a local state, and closes.
// The two ways take turns, so that both meet the same load on the machine.
func BenchmarkRound(b *testing.B) {
	const configuration = `
resource "terraform_data" "this" {
  count = 20
  input = count.index
}
`
	tofu := got(exec.LookPath("tofu")).must(b)
	ctx := b.Context()
	timed := func(round func(folder string)) time.Duration {
		folder := folderWith(b, configuration)
		start := time.Now()
		round(folder)
		elapsed := time.Since(start)
		equal(b, strings.Count(string(got(os.ReadFile(filepath.Join(folder, "terraform.tfstate"))).must(b)), `"index_key"`), 20)
		return elapsed
	}
	var own, peer time.Duration
	for b.Loop() {
		own += timed(func(folder string) {
			root := got(loam.Open(ctx, folder, loam.Options{})).must(b)
			converge(b, root)
			must(b, root.Close())
		})
		peer += timed(func(folder string) {
			driver := got(tfexec.NewTerraform(folder, tofu)).must(b)
			got(driver.Plan(ctx, tfexec.Out("plan"))).must(b)
			must(b, driver.Apply(ctx, tfexec.DirOrPlan("plan")))
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own.Seconds()*1000/float64(b.N), "loam-ms/round")
	b.ReportMetric(peer.Seconds()*1000/float64(b.N), "tofu-ms/round")
	b.ReportMetric(peer.Seconds()/own.Seconds(), "times-as-fast")
}
