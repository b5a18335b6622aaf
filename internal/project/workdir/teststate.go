package workdir

import (
	"context"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/encryption"
)

// NamesTestState reports whether -state names a file that a test has left. That is in no backend, whichever the folder has.
func (d *Dir) NamesTestState() bool { return d.isTestState(d.StateFiles.State) }

func (d *Dir) isTestState(file string) bool {
	errored, _ := filepath.Match("errored_test*.tfstate", filepath.Base(file))
	kept, _ := filepath.Match("test-*.tfstate", filepath.Base(file))
	return errored || kept && SameFile(d.Env, filepath.Dir(file), d.DataDir)
}

// ResealTestStates takes the states that tests have left along in a change of keys, as each may be the only record of its objects.
// It writes those that only a fallback opens or, for a key that a service has rotated, all that are encrypted.
func (d *Dir) ResealTestStates(ctx context.Context, keys *encryption.Config, rotated bool) hcl.Diagnostics {
	if keys.State() == nil || d.StateFiles.State != "" {
		return nil
	}
	var diags hcl.Diagnostics
	for _, folder := range []string{".", d.DataDir} {
		entries, _ := d.Env.ReadDir(folder) // with no folder there are none
		for _, entry := range entries {
			file := filepath.Join(folder, entry.Name())
			if !d.isTestState(file) {
				continue
			}
			data, _ := d.Env.ReadFile(file) // its test may have ended just now
			_, stale, err := keys.State().Open(data)
			if len(data) == 0 || err != nil || !stale && (!rotated || !keys.State().Encrypts()) {
				continue // one that no key opens now loses nothing by the change
			}
			if faults := diag.Errors(d.reseal(ctx, file, keys)); len(faults) > 0 {
				diags = append(diags, diag.Error(nil, "The state of a test still has the old key",
					"%s cannot be written anew: %s\n\nKeep the old key, and run this again.", file, faults.Error())...)
			}
		}
	}
	return diags
}

// reseal goes by the store, which locks the file and takes its journal, backups and history along.
func (d *Dir) reseal(ctx context.Context, file string, keys *encryption.Config) hcl.Diagnostics {
	alone := *d
	alone.Supplied = nil
	alone.StateFiles = StateFiles{State: file}
	s, diags := alone.OpenStateAt(ctx, Backend{}, backend.DefaultWorkspace, keys, Access{Operation: "state-push", Lock: true, Write: true})
	if diags.HasErrors() {
		return diags
	}
	diags = diag.Failure("State cannot be stored", s.Replace(s.State()))
	return append(diags, s.Close()...)
}
