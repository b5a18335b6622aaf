package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loam-iac/loam/internal/state/backend/backendtest"
)

// TestRoomless runs scripts against an http backend, which has no room beside its state.
func TestRoomless(t *testing.T) {
	params := scriptParams(t, filepath.Join("testdata", "roomless"))
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("TF_HTTP_ADDRESS", backendtest.NewServer(t).URL)
		return setup(env)
	}
	testscript.Run(t, params)
}
