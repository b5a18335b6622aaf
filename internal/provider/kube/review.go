package kube

import (
	"context"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/provider"
)

// review is the judging of one plan.
type review struct {
	provider.Draft
	fates      []*fate
	neighbours []neighbour
	// deleted has the uids of all that the plan deletes, through any provider.
	deleted map[types.UID]bool

	mu      sync.Mutex
	verdict provider.Verdict
}

// Review refuses a plan whose apply would delete or overwrite what it does not show.
func (*instance) Review(ctx context.Context, draft provider.Draft) provider.Verdict {
	r := &review{Draft: draft, fates: survey(ctx, draft), neighbours: neighbours(draft.Plan), deleted: map[types.UID]bool{}}
	r.verdict = provider.Verdict{Moves: map[addr.Instance]addr.Instance{}, Remarks: map[addr.Object]provider.Remark{}}
	r.findNeighbours(ctx)
	for _, f := range r.fates {
		if f.action().Deletes() {
			r.deleted[f.old.uid] = true
		}
	}
	for _, n := range r.neighbours {
		if n.action.Deletes() {
			r.deleted[n.uid] = true
		}
	}
	// Each check may take for granted that those before it have found nothing.
	checks := []func(context.Context){
		r.checkObjections, r.checkPlaces, r.checkLeftBehind, r.checkNames, r.checkNeeds,
		r.checkCascades, r.checkDependents, r.checkSuccessors,
	}
	for _, check := range checks {
		check(ctx)
		if r.refused() {
			return r.verdict
		}
	}
	for _, f := range r.fates {
		if f.action().Deletes() {
			f.memo.Was = f.old.place
			r.amend(f.addr, func(remark *provider.Remark) { remark.Private = f.memo.bytes() })
		}
	}
	r.order()
	return r.verdict
}

func (r *review) amend(a addr.Object, edit func(*provider.Remark)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	remark := r.verdict.Remarks[a]
	edit(&remark)
	r.verdict.Remarks[a] = remark
}

func (r *review) report(a addr.Object, diags hcl.Diagnostics) {
	if diags != nil {
		r.amend(a, func(remark *provider.Remark) { remark.Diags = append(remark.Diags, diags...) })
	}
}

func (r *review) refuse(a addr.Object, summary, detail string, args ...any) {
	r.report(a, diag.Error(nil, summary, detail, args...))
}

func (r *review) refused() bool {
	for _, remark := range r.verdict.Remarks {
		if remark.Diags.HasErrors() {
			return true
		}
	}
	return false
}
