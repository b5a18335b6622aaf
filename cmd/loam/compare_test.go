//go:build integration && unix

package main

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loam-iac/loam/internal/state/backend/backendtest"
	"github.com/loam-iac/loam/internal/testutil/testenv"
)

func runComparison(t *testing.T, name string, servers ...testenv.Env) {
	params := clientParams(t, name, servers...)
	params.Cmds = scriptCommands
	testscript.Run(t, params)
}

func TestCompareAgreesWithBothPeers(t *testing.T) { runComparison(t, "compare") }

func TestCompareCatchesALie(t *testing.T) { runComparison(t, "compare-lie") }

func TestCompareCopiesAnEncryptedRemoteState(t *testing.T) {
	settings := backendtest.NewServer(t).Settings()
	env := testenv.Env{}
	for _, name := range []string{"address", "lock_address", "unlock_address"} {
		env["TF_HTTP_"+strings.ToUpper(name)] = settings.GetAttr(name).AsString()
	}
	runComparison(t, "compare-remote", env)
}
