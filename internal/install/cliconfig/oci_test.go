package cliconfig

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
)

func loadHome(t *testing.T, files map[string]string) (*Config, error) {
	home := t.TempDir()
	for name, text := range files {
		if runtime.GOOS == "windows" && name == ".tofurc" {
			name = "tofu.rc"
		}
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return Load(sys.Env{}.With("HOME="+home, "APPDATA="+home, "PATH="+filepath.Join(home, "bin")))
}

func TestOCILogin(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell script")
	}
	files := map[string]string{
		"bin/docker-credential-store": `#!/bin/sh
read host
case $host in
helped.example | stored.example | https://index.docker.io/v1/) echo '{"Username": "u", "Secret": "helper"}' ;;
token.example) echo '{"Username": "<token>", "Secret": "refresh"}' ;;
broken.example) echo 'locked {"Secret": "hunter2"}'; exit 1 ;;
*) echo 'credentials not found in native keychain'; exit 1 ;;
esac`,
		".docker/config.json": "\ufeff" + `{"credsStore": "store", "credHelpers": {"helped.example": "store"}, "auths": {
			"a.example": {"auth": "dTpkb2NrZXI="}, "a.example/team/deep": {"username": "u", "password": "deep"},
			"helped.example": {"auth": "dTpkb2NrZXI="}, "stored.example": {}, "both.example": {"auth": "dTpkb2NrZXI="},
			"https://URL.example:5000/v1/": {"auth": "dTpkb2NrZXI="}, "bad.example": {"auth": "hunter2"}}}`,
		".config/containers/auth.json": `{"auths": {"both.example": {"username": "u", "password": "podman"}}}`,
		".dockercfg":                   `{"old.example": {"username": "u", "password": "old"}}`,
		"named.json":                   `{"auths": {"a.example": {"username": "u", "password": "named"}}}`,
		"damaged.json":                 `{"auths": hunter2}`,
	}
	block := func(label string) string {
		return `oci_credentials "` + label + `" { username = "u", password = "block" }`
	}
	defaults := func(text string) string { return "oci_default_credentials { " + text + " }" }
	for _, c := range []struct{ config, address, secret, failure string }{
		{address: "a.example/m", secret: "docker"},
		{address: "url.example:5000/m", secret: "docker"},
		{address: "url.example/m"},
		{address: "a.example.org/m"},
		{address: "both.example/m", secret: "podman"},
		{address: "old.example/m", secret: "old"},
		{address: "helped.example/m", secret: "helper"},
		{address: "stored.example/m", secret: "helper"},
		{address: "docker.io/m", secret: "helper"},
		{address: "token.example/m", secret: "refresh"},
		{address: "broken.example/m", failure: `docker-credential-store failed: exit status 1 "locked"`},
		{address: "bad.example/m", failure: "USER:PASSWORD"},
		{config: block("a.example"), address: "a.example/m", secret: "block"},
		{config: block("a.example/team"), address: "a.example/team/deep/m", secret: "deep"},
		{config: block("a.example/team"), address: "a.example/team/deeper", secret: "block"},
		{config: block("a.example/team"), address: "a.example/teams", secret: "docker"},
		{config: `oci_credentials "a.example" { docker_credentials_helper = "gone" }`, address: "a.example/m", failure: "credential-gone"},
		{config: defaults("discover_ambient_credentials = false"), address: "a.example/m"},
		{config: defaults("docker_style_config_files = []"), address: "a.example/m"},
		{config: defaults(`docker_style_config_files = ["named.json"]`), address: "a.example/m", secret: "named"},
		{config: defaults(`docker_style_config_files = ["damaged.json"]`), address: "a.example/m", failure: "damaged.json is not JSON"},
		{config: defaults(`docker_style_config_files = [], docker_credentials_helper = "store"`),
			address: "stored.example/m", secret: "helper"},
	} {
		files[".tofurc"] = c.config
		config, err := loadHome(t, files)
		if err != nil {
			t.Fatal(err)
		}
		registry, repository, _ := strings.Cut(c.address, "/")
		got, err := config.OCILogin(t.Context(), registry, repository)
		if err == nil && (c.failure != "" || got.Password+got.RefreshToken != c.secret) ||
			err != nil && (c.failure == "" || !strings.Contains(err.Error(), c.failure) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s with %s: got %+v, %v", c.address, c.config, got, err)
		}
	}
}

func TestOCISettings(t *testing.T) {
	mirror := func(template, include string) string {
		return "provider_installation {\noci_mirror {\nrepository_template = \"" + template + "\"\ninclude = [" + include + "]\n}\n}"
	}
	c, err := loadHome(t, map[string]string{".tofurc": mirror("r.example/${namespace}-${type}", `"a.example/*/*"`)})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := c.Methods[0].Repository(addr.Provider{Host: "a.example", Namespace: "n", Type: "t"}); got != "r.example/n-t" {
		t.Errorf("the repository is %q (%v)", got, err)
	}
	for text, want := range map[string]string{
		mirror("r.example/${type}", `"a.example/*/*"`):                                "must use ${namespace}",
		mirror("r.example/${namespace}/${type}", ""):                                  "must use ${hostname}",
		mirror("r.example/${type}", `"a/*", "b/*"`):                                   "must use ${namespace}",
		mirror("r.example/${name}", `"a/b"`):                                          "but not name",
		`oci_credentials "a.example" { password = "hunter2" }`:                        "set either",
		`oci_credentials "a.example" { access_token = "a", username = "u" }`:          "set either",
		`oci_credentials "https://a.example" { access_token = "hunter2" }`:            "the label must be",
		`oci_credentials "a.example/b" { docker_credentials_helper = "h" }`:           "cannot have a path",
		"oci_default_credentials {}\noci_default_credentials {}":                      "only one",
		strings.Repeat("oci_credentials \"a.example\" { access_token = \"a\" }\n", 2): "another block",
	} {
		_, err := loadHome(t, map[string]string{".tofurc": text})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
