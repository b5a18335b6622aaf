package loam

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
)

func TestAPanicOfLoamsOwnLeavesTheStateStoredAndUnlocked(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/network")); err != nil {
		t.Fatal(err)
	}
	root, err := Open(t.Context(), folder, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()

	err = root.h.do(t.Context(), func(c *call) hcl.Diagnostics {
		c.openRun(c.runOptions("", c.access(workdir.ApplyOperation)), func(run *project.Run) hcl.Diagnostics {
			_, diags := run.Converge(c.ctx, project.ConvergeOptions{}, func(*plan.Plan) bool { return true })
			var helpers spawn.Group
			helpers.Go(func() { panic("hunter2") })
			helpers.Wait()
			return diags
		})
		return nil
	})
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Diagnostics[0].Summary != "Internal error" || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got the error %v", err)
	}
	stored, err := os.ReadFile(folder + "/terraform.tfstate")
	if err != nil || !strings.Contains(string(stored), "network-east") {
		t.Errorf("the state is %s: %v", stored, err)
	}
	if next, err := root.Plan(t.Context(), PlanOptions{}); err != nil || next.HasChanges() {
		t.Errorf("the next plan has changes, or the error %v", err)
	}
}
