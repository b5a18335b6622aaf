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

func load(t *testing.T, text string) (*Config, error) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("APPDATA", home)
	file := ".terraformrc"
	if runtime.GOOS == "windows" {
		file = "terraform.rc"
	}
	for _, name := range []string{"TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG", "XDG_CONFIG_HOME", "TF_PLUGIN_CACHE_DIR"} {
		t.Setenv(name, "")
	}
	if err := os.WriteFile(filepath.Join(home, file), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(sys.Current())
}

func TestBothSyntaxes(t *testing.T) {
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(`
credentials "Example.com" { token = "t" }
credentials_helper "vault" { args = ["-x"] }
host "example.com" { services = { "modules.v1" = "https://example.com/m/" } }
provider_installation {
  dev_overrides { "acme/demo" = "dev" }
  direct { exclude = ["acme/*"] }
}`, "\n", "\r\n"), `{"credentials": {"example.com": {"token": "t"}}, "credentials_helper": {"vault": {"args": ["-x"]}},
"host": {"example.com": {"services": {"modules.v1": "https://example.com/m/"}}},
"provider_installation": [{"dev_overrides": {"acme/demo": "dev"}, "direct": {"exclude": ["acme/*"]}}]}`} {
		c, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		p := addr.Provider{Host: addr.TerraformHost, Namespace: "acme", Type: "demo"}
		dir, _ := c.DevOverride(p)
		token, _ := c.Token(t.Context(), "example.com")
		if dir != "dev" || token != "t" || len(c.Methods) != 1 || c.Methods[0].Serves(p) || len(c.helper.Args) != 1 ||
			string(c.Services["example.com"]) != `{"modules.v1":"https://example.com/m/"}` {
			t.Errorf("got %+v", c)
		}
		if c.StoreToken(t.Context(), "example.com", "new") == nil {
			t.Error("stored a token that the main file sets")
		}
	}
}

func TestRefusals(t *testing.T) {
	for method, want := range map[string]string{
		`oci_mirror {}`: "line 2, oci_mirror",
		`network_mirror { url = "http://example.com/" }`: "https",
		`direct { include = ["*/x"] }`:                   "not a pattern",
	} {
		if _, err := load(t, "provider_installation {\n"+method+"\n}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", method, err)
		}
	}
}

func TestTokens(t *testing.T) {
	c, err := load(t, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{c.StoreToken(t.Context(), "a.example", "1"), c.StoreToken(t.Context(), "b.example", "2"),
		c.ForgetToken(t.Context(), "a.example")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("TF_TOKEN_c__d_example", "3")
	c, err = Load(sys.Current())
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]string{"a.example": "", "b.example": "2", "c-d.example": "3"} {
		if got, err := c.Token(t.Context(), host); got != want || err != nil {
			t.Errorf("%s: got %q, %v", host, got, err)
		}
	}
	if info, err := os.Stat(c.credentialsFile()); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHelperThatIsNotInstalledOnlyWarns(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cli.tfrc")
	if err := os.WriteFile(file, []byte(`credentials_helper "absent" {}`), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TF_CLI_CONFIG_FILE", file)
	c, err := Load(sys.Current())
	if err != nil || len(c.Warnings) != 1 {
		t.Fatalf("got %+v, %v", c, err)
	}
	if token, err := c.Token(t.Context(), "example.com"); token != "" || err != nil {
		t.Errorf("got %q, %v", token, err)
	}
	if c.StoreToken(t.Context(), "example.com", "t") == nil {
		t.Error("a token was stored with no helper")
	}
}
