package secretstore

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestRead(t *testing.T) {
	vault := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, found := map[string]string{
			"/v1/kv/data/app/db":           `{"data": {"data": {"password": "new"}}}`,
			"/v1/kv/data/app/db?version=1": `{"data": {"data": {"password": "old"}}}`,
			"/v1/plain/db":                 `{"data": {"password": "flat"}}`,
		}[r.RequestURI]
		if !found || r.Header.Get("X-Vault-Token") != "token" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(answer))
	}))
	defer vault.Close()
	t.Setenv("VAULT_SERVER_TOKEN", "")
	t.Setenv("VAULT_TOKEN", "token")
	v2, v1 := Config{Vault: &Vault{Server: vault.URL, Path: "kv"}}, Config{Vault: &Vault{Server: vault.URL + "/", Version: "v1"}}
	fake := Config{Fake: &Fake{map[Secret]string{{"a", ""}: "whole", {"a", "2"}: `{"n": 1, "b": {"c": "deep"}, "d.e": "dotted"}`}}}
	for _, c := range []struct {
		store     Config
		ref, want string
	}{
		{v2, "ref://app/db/password", "new"},
		{v2, "ref://app/db/password?version=1", "old"},
		{v2, "ref://app/db/user", "error: no such property"},
		{v2, "ref://other/password", "error: no such secret"},
		{v2, "ref://../../sys/x", "error: out of its engine"},
		{v1, "ref://plain/db/password", "flat"},
		{fake, "ref://a", "whole"},
		{fake, "ref://a/n?version=2", "1"},
		{fake, "ref://a/b.c?version=2", "deep"},
		{fake, "ref://a/d.e?version=2", "dotted"},
		{fake, "ref://a/b", "error: not a JSON object"},
		{fake, "ref://a?v=2", "error: write ref://"},
	} {
		got, err := (&Reader{Config: c.store}).Read(t.Context(), c.ref)
		if cause, fails := strings.CutPrefix(c.want, "error: "); fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %s", c.ref, got, err, c.want)
		}
	}
}

func TestBusyVaultIsAskedAgain(t *testing.T) {
	var asked atomic.Bool
	vault := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !asked.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write([]byte(`{"data": {"data": {"password": "p"}}}`))
	}))
	defer vault.Close()
	if got, err := (&Reader{Config: Config{Vault: &Vault{Server: vault.URL}}}).Read(t.Context(), "ref://kv/db/password"); string(got) != "p" {
		t.Errorf("got %q, %v", got, err)
	}
}
