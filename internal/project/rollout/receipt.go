package rollout

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/state"
)

// receipt says that a root's apply job has succeeded, and how it left the state.
type receipt struct {
	Version int `json:"version"`
	// PlannedAt and PlannedSerial are those of the handoff that it followed.
	PlannedAt     time.Time `json:"planned_at"`
	PlannedSerial uint64    `json:"planned_serial"`
	Lineage       string    `json:"lineage"`
	Serial        uint64    `json:"serial"`
	// NoneWaiting marks a job that has made all its deletes, though the plan jobs could not foresee that.
	NoneWaiting bool `json:"none_waiting,omitempty"`
}

// ReceiptName is the file of a root, beside its handoff.
func ReceiptName(root string) string {
	return strings.TrimSuffix(HandoffName(root), ".json") + ".applied.json"
}

func (job Job) writeReceipt(root string, o Outcome) hcl.Diagnostics {
	h := job.Elsewhere[root]
	data, err := json.MarshalIndent(receipt{HandoffVersion, h.Timestamp, h.Serial, o.left.Lineage, o.left.Serial, o.Waiting == 0}, "", "  ")
	if err == nil {
		err = durable.Replace(job.Estate.Env, filepath.Join(job.Folder, ReceiptName(root)), append(data, '\n'))
	}
	return diag.Failure("Receipt cannot be written", err)
}

// receipt fails unless the root has been applied in this pipeline.
func (job Job) receipt(root string) (receipt, hcl.Diagnostics) {
	var found receipt
	h := job.Elsewhere[root]
	data, err := job.Estate.Env.ReadFile(filepath.Join(job.Folder, ReceiptName(root)))
	if err == nil {
		err = json.Unmarshal(data, &found)
	}
	if err != nil || found.Version != HandoffVersion || !found.PlannedAt.Equal(h.Timestamp) || found.PlannedSerial != h.Serial {
		return found, diag.Error(nil, "A root has not been applied",
			"%s has no receipt from the root %s. Its apply job must succeed first, and pass that folder on.", job.Folder, root)
	}
	return found, nil
}

// overtaken reports whether a root's state has changed since its apply job. It is false for a root with no receipt.
func (job Job) overtaken(root string, s *state.State) bool {
	if job.Elsewhere[root] == nil {
		return false
	}
	applied, missing := job.receipt(root)
	return missing == nil && (s.Lineage != applied.Lineage || s.Serial != applied.Serial)
}

// doubtReceipts has a line, by path, for each root whose stored state is not known to be the one of its receipt.
func (r *Rollout) doubtReceipts(roots []*estate.Root, receipts map[string]receipt) map[string]string {
	var mu sync.Mutex
	doubts := map[string]string{}
	r.Each(roots, func(root *estate.Root) {
		s, err := root.Peek(r.ctx)
		mu.Lock()
		defer mu.Unlock()
		if applied := receipts[root.Path]; err != nil {
			doubts[root.Path] = root.Path + ": " + err.Error()
		} else if s.Lineage != applied.Lineage || s.Serial != applied.Serial {
			doubts[root.Path] = root.Path + ": its state has changed since"
		}
	})
	return doubts
}

// checkUnapplied is checkState for an apply job, whose own earlier try may be what has changed the state.
func (job Job) checkUnapplied(identity string, h *Handoff, s *state.State) hcl.Diagnostics {
	stale := checkState(identity, h, s, h.Lineage, h.Serial)
	if stale == nil || identity != h.Identity {
		return stale
	}
	if _, missing := job.receipt(h.Root); missing != nil {
		return stale
	}
	return diag.Error(nil, "Root has been applied already",
		"This pipeline's apply job for %s has succeeded before, so nothing was done now. To apply more, start a new pipeline.", h.Root)
}

// checkState refuses a state that is not the one which an earlier job of the pipeline saw or left.
func checkState(identity string, h *Handoff, s *state.State, lineage string, serial uint64) hcl.Diagnostics {
	switch {
	case identity != h.Identity:
		return diag.Error(nil, "Handoff is for another state",
			"This job reaches another state than the root's plan job did. Give both the same backend settings, workspace and variables.")
	case s.Lineage != lineage || s.Serial != serial:
		return diag.Error(nil, "Handoff is stale", "The state has changed since this pipeline last saw it. Start a new pipeline.")
	}
	return nil
}
