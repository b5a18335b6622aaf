package workdir

import (
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state/encryption"
)

func TestTheKeyIsChosenByTheReader(t *testing.T) {
	t.Chdir(t.TempDir())
	keys, diags := encryption.Load(t.Context(), sys.Current().With(encryption.EnvVar+"="+`
		key_provider "pbkdf2" "k" { passphrase = "a long enough passphrase" }
		method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
		remote_state_data_sources {
		  remote_state_data_source "net" { method = method.aes_gcm.m }
		}`), nil, func(e hcl.Expression) (cty.Value, hcl.Diagnostics) { return e.Value(nil) })
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	net, _ := addr.ParseInstance("data.terraform_remote_state.net")
	sealed, _ := keys.Remote(net).Seal([]byte(`{"version": 4, "outputs": {"o": {"type": "bool", "value": true}}}`))
	if err := os.WriteFile("net.tfstate", sealed, 0o600); err != nil {
		t.Fatal(err)
	}
	pool := &Providers{Env: sys.Current(), Keys: keys}
	config := cty.ObjectVal(map[string]cty.Value{"path": cty.StringVal("net.tfstate")})
	stored, err := pool.remoteState(provider.WithReader(t.Context(), net), "local", config, "default")
	if stored == nil || !stored.Outputs["o"].Value.RawEquals(cty.True) {
		t.Errorf("got %v, %v", stored, err)
	}
	_, err = pool.remoteState(t.Context(), "local", config, "default")
	if err == nil || !strings.Contains(err.Error(), "is encrypted") {
		t.Errorf("another reader got %v", err)
	}
	if found, err := pool.remoteState(t.Context(), "local", config, "absent"); found != nil || err != nil {
		t.Errorf("an absent workspace gave %v, %v", found, err)
	}
}
