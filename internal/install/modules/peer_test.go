//go:build integration

package modules

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/loam-iac/loam/internal/base/sys"
)

func TestTofuWritesTheSameManifest(t *testing.T) {
	s := setup(t)
	source := s.Host + "/acme/net/aws//sub"
	s.AddModule("acme/net/aws", "1.1.0", map[string]string{"main.tf": "", "sub/main.tf": `module "up" { source = "../" }`})
	ok(t, os.WriteFile("main.tf", fmt.Appendf(nil, "module \"a\" {\nsource = %q\nversion = \"~> 1.0\"\n}\n", source), 0o600))
	if out, err := exec.Command("tofu", "get").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	want, err := os.ReadFile(ManifestPath(".terraform"))
	ok(t, err)
	_, _, err = NewInstalled(sys.Env{}, ".terraform").Find("module.a", source, "~> 1.0", ".")
	ok(t, err)

	ok(t, os.RemoveAll(".terraform"))
	in := installer(t, false)
	dir, _, err := in.Find("module.a", source, "~> 1.0", ".")
	ok(t, err)
	_, _, err = in.Find("module.a.module.up", "../", "", dir)
	ok(t, err)
	ok(t, in.Save(true))
	if got, err := os.ReadFile(ManifestPath(".terraform")); string(got) != string(want) {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
