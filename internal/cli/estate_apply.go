package cli

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/view/paint"
)

func (p picked) request(o plan.Options) rollout.Request {
	return rollout.Request{Estate: p.Estate, Options: o, Picked: p.roots, Readers: p.readers}
}

func pickToPlan(a *app, o plan.Options) (picked, bool) {
	if o.Mode == plan.Destroy && a.cmd.IsSet("changed") {
		a.misuse("A destroy takes its roots by name, with -root, and not by what has changed.")
		return picked{}, false
	}
	p, ok := pickRoots(a, a.cmd.StringSlice("root"), nil)
	if ok {
		p.noteStrays(a)
		p, ok = p.withBehind(a, (*rollout.Rollout).Behind)
	}
	return p, ok
}

func planEstate(a *app, o plan.Options) {
	p, ok := pickToPlan(a, o)
	if !ok {
		return
	}
	shown := newEstateProgress(a, a.access("OperationTypePlan"))
	shown.know(p.Estate)
	var whole *rollout.Plan
	var diags hcl.Diagnostics
	if !a.cmd.IsSet("handoff") {
		whole, diags = shown.rollout.Plan(p.request(o))
	} else if job, ok := jobOf(a, p, o); ok {
		whole, diags = shown.rollout.PlanJob(job, a.secrets)
	}
	if whole != nil {
		shown.Planned(whole)
	}
	if !a.report(diags) || whole == nil {
		return
	}
	if a.ctx.Err() != nil {
		a.report(rollout.Interrupted())
		return
	}
	path := a.cmd.String("out")
	if path != "" && a.report(whole.Save(p.Estate, path, a.secrets.Mask)) && a.status == statusOK && whole.Unsettled() {
		a.ui.Note(fmt.Sprintf("Saved the plan to: %s\nTo make just these changes, run: loam apply %[1]q", path))
	}
	if a.status == statusOK && a.cmd.Bool("detailed-exitcode") && whole.Unsettled() {
		a.status = statusChanges
	}
}

func applyEstate(a *app, o plan.Options, approved bool) {
	p, ok := pickToPlan(a, o)
	if !ok {
		return
	}
	shown := newEstateProgress(a, a.access(applyOperation))
	shown.know(p.Estate)
	shown.finish(shown.rollout.Converge(p.request(o), func(whole *rollout.Plan) bool {
		changing := slices.DeleteFunc(slices.Clone(whole.Parts), func(part *rollout.Part) bool { return !part.Unsettled() })
		return approved || askApproval(a, o, " in "+paint.Count(len(changing), "root"))
	}))
}

// fitsEstateFlags is fitsFlags for a plan of several roots.
func fitsEstateFlags(a *app, whole *rollout.Plan) bool {
	i := slices.IndexFunc(whole.Parts, (*rollout.Part).Planned)
	return fitsEstate(a) && (i < 0 || fitsFlags(a, whole.Parts[i].Plan().Options))
}

func applySavedEstate(a *app, path string, data []byte) {
	whole, faults, ok := readEstate(a, path, data)
	if !ok || !fitsEstateFlags(a, whole) || !a.report(faults) {
		return
	}
	shown := newEstateProgress(a, a.access(applyOperation))
	for _, part := range whole.Parts {
		shown.knowRoot(part.Path, part.Dir)
		if part.Planned() {
			shown.roots[part.Path].parser = part.Saved.Parser
		}
	}
	outcomes := shown.rollout.Apply(whole)
	shown.finish(outcomes, nil)
	if a.status == statusOK && slices.ContainsFunc(outcomes, rollout.Outcome.Unfinished) {
		a.ui.Note("Some changes were deferred. Plan again to make them.")
	}
}

// jobOf reads the handoffs of a job in a pipeline.
func jobOf(a *app, p picked, o plan.Options) (rollout.Job, bool) {
	job := rollout.Job{Request: p.request(o), Folder: a.cmd.String("handoff")}
	switch last := a.cmd.Bool("last-pass"); {
	case job.Folder == "":
		a.misuse("A job needs the folder of its handoffs, as in -handoff=loam-handoff.")
	case o.Mode != plan.Normal || a.cmd.IsSet("changed") || a.cmd.IsSet("out"):
		a.misuse("-handoff does not go with -destroy, -refresh-only, -changed or -out.")
	case last && a.cmd.IsSet("root"):
		a.misuse("-last-pass finds its roots in the handoffs, so it does not go with -root.")
	case !last && len(p.roots) != 1:
		a.misuse("A job is for one root. Name it with -root.")
	default:
		var err error
		job.Elsewhere, err = rollout.ReadHandoffs(a.env, job.Folder, estate.Paths(p.Roots))
		return job, !a.fail("Handoff cannot be read", err)
	}
	return job, false
}

func applyJob(a *app, o plan.Options) {
	p, ok := pickToPlan(a, o)
	if !ok {
		return
	}
	job, ok := jobOf(a, p, o)
	if !ok {
		return
	}
	shown := newEstateProgress(a, a.access(applyOperation))
	shown.know(p.Estate)
	if a.cmd.Bool("last-pass") {
		shown.finish(nil, shown.rollout.LastPassJob(job))
	} else {
		shown.finish(shown.rollout.ApplyJob(job))
	}
}
