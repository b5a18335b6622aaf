package project

import (
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/project/workdir"
)

func TestASavedPlanTakesCredentialsFromTheFolder(t *testing.T) {
	at := func(address, password string) workdir.Backend {
		return workdir.Backend{Type: "http", Config: []byte(`{"password":"` + password + `","address":"http://127.0.0.1/` + address + `"}`)}
	}
	planned, err := withoutCredentials(at("one", "first"), "default")
	if err != nil || strings.Contains(string(planned.Config), "first") {
		t.Fatalf("saved %s, %v", planned.Config, err)
	}
	for _, tc := range []struct {
		folder workdir.Backend
		fits   bool
	}{{at("one", "rotated"), true}, {at("two", "rotated"), false}, {workdir.Backend{}, false}} {
		dir := &workdir.Dir{DataDir: t.TempDir()}
		if err := dir.SaveBackend(tc.folder); err != nil {
			t.Fatal(err)
		}
		got, diags := withCredentials(dir, planned)
		if diags.HasErrors() == tc.fits || tc.fits && !strings.Contains(string(got.Config), "rotated") {
			t.Errorf("in a folder with %s: %s, %v", tc.folder.Config, got.Config, diags)
		}
	}
}
