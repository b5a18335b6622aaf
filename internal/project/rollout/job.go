package rollout

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/provenance"
	"github.com/loam-iac/loam/internal/project/transfer"
	"github.com/loam-iac/loam/internal/state"
)

// Job is one root's share of a pipeline, whose other roots run on other machines.
type Job struct {
	Request
	// Folder holds the handoffs, which Request.Elsewhere has.
	Folder string
}

func missingHandoff(root, folder string) hcl.Diagnostics {
	return diag.Error(nil, "A root has not been planned", "%s has no handoff from the root %s. Its plan job must come first and pass "+
		"that folder on; if the roots or their links have changed, write the pipeline again with \"loam roots -ci\".", folder, root)
}

// PlanJob plans the job's root on the handoffs of those that it reads, and writes its own.
func (r *Rollout) PlanJob(job Job, secrets *secret.Set) (*Plan, hcl.Diagnostics) {
	delete(job.Elsewhere, job.Picked[0].Path)
	p := r.newPlanning(job.Request)
	m := p.byRoot()[job.Picked[0]]
	order, _ := estate.Arrange(len(p.members), p.edges) // the survey has refused a loop
	for _, i := range order.Waits[m.number] {
		if feeder := p.members[i]; job.Elsewhere[feeder.Path] == nil && !feeder.Skipped() {
			return nil, missingHandoff(feeder.Path, job.Folder)
		}
	}
	whole, diags := p.plan()
	if whole == nil || whole.Errored() {
		return whole, diags
	}
	h, err := handoffOf(m, job.Estate.Env.Dir, secrets)
	if err != nil {
		return whole, diag.Failure("Handoff cannot be written", err)
	}
	if refusal := refuseHandedStrays(h, job.Elsewhere); refusal != nil {
		m.result.part.fail(refusal)
		return whole, nil
	}
	whole.Diags = append(whole.Diags, p.warnOfEarlyDeletes(m, h)...)
	whole.Messages = plan.Messages(whole.Diags)
	if r.ctx.Err() != nil {
		return nil, Interrupted()
	}
	return whole, diag.Failure("Handoff cannot be written", h.write(job.Estate.Env, job.Folder))
}

func handoffOf(m *member, top string, secrets *secret.Set) (*Handoff, error) {
	part := m.result.part
	own := part.Plan()
	if len(own.Carried) > 0 {
		return nil, errors.New("the rounds of this root must be applied by one command, because:" + diag.List(own.Carried))
	}
	secrets.Add(own.Exposed)
	checkout := approval.Checkout(checkoutOf(top))
	h := &Handoff{
		Version: HandoffVersion, Root: m.Path, Identity: m.identity, Lineage: own.Prior.Lineage, Serial: own.Prior.Serial,
		Timestamp: own.Timestamp, Runs: map[string]int{},
		Changes: handedChanges(part, nameDigests(m, top, secrets), argumentDigests(m, checkout, secrets)),
	}
	h.noteClaims(m, top, secrets)
	read := maps.Clone(m.result.met)
	maps.Copy(read, m.result.former)
	delete(read, "")
	h.Reads = slices.Sorted(maps.Keys(read))
	for _, in := range own.Invocations {
		h.Runs[in.Action.String()]++
	}
	for _, d := range own.Deferred {
		h.Deferred = append(h.Deferred, d.Addr.String())
	}
	for _, at := range own.Held {
		h.Held = append(h.Held, at.String())
	}
	for _, block := range strayCreates(own.Prior, part.Saved.Tree) {
		h.Strays = append(h.Strays, block.String())
	}
	if slices.ContainsFunc(h.keys(), func(text string) bool { return secrets.Mask(text) != text }) {
		return nil, errors.New("the key of an instance holds a sensitive output of another root, and a handoff may hold no secret")
	}
	sealed := encrypts(m.Dir)
	withheld := func(name string, o state.Output) bool {
		return sealed || o.Sensitive || m.result.secretive[name] || len(secrets.Paths(cty.TupleVal([]cty.Value{o.Value}), nil)) > 0
	}
	h.OutputDigests = outputDigests(own, checkout, withheld)
	maps.DeleteFunc(h.OutputDigests, func(name string, _ approval.Digest) bool { return m.result.lookedUp[name] })
	var err error
	h.Outputs, err = handedOutputs(*m.result.forecast, func(name string, o state.Output) bool {
		// The apply job will store a path in its own checkout.
		return withheld(name, o) || checkout.Within(o.Value)
	})
	return h, err
}

// keys are the parts of the handoff's addresses that come from values.
func (h *Handoff) keys() []string {
	addresses := slices.Concat(h.Deferred, h.Held, slices.Collect(maps.Keys(h.Runs)))
	for _, c := range h.Changes {
		addresses = append(addresses, c.Address, c.From)
	}
	for i, address := range addresses {
		_, addresses[i], _ = strings.Cut(address, "[")
	}
	return addresses
}

// ApplyJob plans the job's root again, on what is stored, and applies that if it does no more than its handoff says.
func (r *Rollout) ApplyJob(job Job) ([]Outcome, hcl.Diagnostics) {
	r.job = &job
	root := job.Picked[0]
	own := job.Elsewhere[root.Path]
	for _, other := range job.Estate.Roots {
		if job.Elsewhere[other.Path] == nil && !other.Skipped() {
			return nil, missingHandoff(other.Path, job.Folder)
		}
	}
	refusals := slices.Concat(
		refuseLosingState(job.Estate, root), refuseHandedMoves(own, job.Elsewhere), refuseHandedStrays(own, job.Elsewhere))
	if refusals.HasErrors() {
		return nil, refusals
	}
	for _, feeder := range job.outline().part(root.Path).After {
		if _, diags := job.receipt(feeder); diags != nil {
			return nil, diags
		}
	}
	own.approved.Checkout = approval.Checkout(checkoutOf(job.Estate.Env.Dir))
	request := job.Request
	request.Elsewhere = map[string]*Handoff{}
	request.Later = own.later
	r.carry(root.Path, carried{Carry: session.CarryOn(own.Timestamp, nil)})
	p := r.newPlanning(request)
	whole, diags := p.plan()
	if whole == nil {
		return nil, diags
	}
	if part := whole.Parts[0]; part.Planned() {
		prior := part.Plan().Prior
		if stale := job.checkUnapplied(p.byRoot()[root].identity, own, prior); stale != nil {
			part.fail(stale)
		} else if excess := holdTo(own.approved, part.Plan()); excess != nil {
			part.fail(excess)
		} else if job.holdsDeletes()[root.Path] {
			part.spell = func(name string) string { return claimDigest(name, job.Estate.Env.Dir) }
			part.holdDeletes(handedClaims(job.Elsewhere))
		}
	}
	whole.LeftOut = nil
	r.Progress.Planned(whole)
	outcomes := r.firstPass(whole)
	if outcomes == nil || !outcomes[0].Applied {
		return outcomes, nil
	}
	return outcomes, job.writeReceipt(root.Path, outcomes[0])
}

func checkoutOf(folder string) string { return cmp.Or(provenance.RepositoryTop(folder), folder) }

// refuseLosingState is for a root that would write its state into a checkout which the runner then throws away.
func refuseLosingState(e *estate.Estate, root *estate.Root) hcl.Diagnostics {
	if e.Env.Get("GITLAB_CI", "GITHUB_ACTIONS") == "" || !root.KeepsStateIn(checkoutOf(e.Env.Dir)) {
		return nil
	}
	return diag.Error(nil, "State would be lost with the job",
		"The root %s keeps its state in the checkout, which no later job gets. Give it a remote backend.", root.Path)
}

// refuseHandedMoves is refuseMoves for jobs, which know only each other's addresses and digests of names.
func refuseHandedMoves(own *Handoff, all map[string]*Handoff) hcl.Diagnostics {
	// sought has the root's own addresses, by what the other half of a move would look like.
	sought := map[trace]string{}
	for _, c := range own.Changes {
		for _, t := range c.traces() {
			t.leaves = !t.leaves
			sought[t] = c.Address
		}
	}
	var commands []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if path == own.Root {
			continue
		}
		for _, c := range all[path].Changes {
			traces := c.traces()
			i := slices.IndexFunc(traces, func(t trace) bool { return sought[t] != "" })
			if i < 0 {
				continue
			}
			here, _ := addr.ParseTarget(sought[traces[i]]) // both were read when the handoffs were
			there, _ := addr.ParseTarget(c.Address)
			if traces[i].leaves {
				commands = append(commands, transfer.Command(path, own.Root, there, here))
			} else {
				commands = append(commands, transfer.Command(own.Root, path, here, there))
			}
		}
	}
	if commands == nil {
		return nil
	}
	return diag.Error(nil, "Objects would be destroyed by a move between roots",
		"Their blocks have left one root and are in another, which would make or import them. To keep the objects, move them first:%s\n\n"+
			"To destroy them and make others, first run a pipeline that only destroys them, or say so with a removed block "+
			"that has destroy = true in the root that they leave.",
		diag.List(commands))
}

// outline is a plan with a part for each handoff, which has only its place among the others.
func (job Job) outline() *Plan {
	owners := map[string]string{}
	for path, h := range job.Elsewhere {
		owners[h.Identity] = path
	}
	order, _ := estate.Arrange(len(job.Estate.Roots), job.Estate.Edges()) // the survey has refused a loop
	hasJob := func(i int32) bool { return job.Elsewhere[job.Estate.Roots[i].Path] != nil }
	whole := &Plan{estate: job.Estate}
	for _, i := range order.Sequence {
		root := job.Estate.Roots[i]
		h := job.Elsewhere[root.Path]
		if h == nil {
			continue
		}
		part := &Part{Dir: root.Dir}
		part.Path = root.Path
		for _, feeder := range nearestParts(order.Waits, i, hasJob) {
			part.After = append(part.After, job.Estate.Roots[feeder].Path)
		}
		part.Reads = slices.Clone(part.After)
		for _, identity := range h.Reads {
			if feeder := owners[identity]; feeder != root.Path {
				part.Reads = append(part.Reads, feeder)
			}
		}
		for _, feeder := range order.Loops[i] {
			part.Loops = append(part.Loops, job.Estate.Roots[feeder].Path)
		}
		part.Reads = append(part.Reads, part.Loops...)
		whole.Parts = append(whole.Parts, part)
	}
	return whole
}

// unfinished reports whether a root will have more to do after its job: it has deferred something, or it reads outputs that
// may change after it, in a loop or by an open link.
func (job Job) unfinished(part *Part) bool {
	feeders := part.Loops
	if job.Estate.Root(part.Path).HasOpenLink() {
		feeders = part.Reads
	}
	return len(job.Elsewhere[part.Path].Deferred) > 0 || slices.ContainsFunc(feeders, func(feeder string) bool {
		h := job.Elsewhere[feeder]
		return h != nil && len(h.Outputs) > 0 && !slices.Contains(part.After, feeder)
	})
}

// readBy is the set of roots that any which pick accepts reads, directly or not.
func (job Job) readBy(pick func(*Part) bool) map[string]bool {
	whole := job.outline()
	read := map[string]bool{}
	for i, reached := range whole.readBy(func(i int) bool { return pick(whole.Parts[i]) }) {
		read[whole.Parts[i].Path] = reached
	}
	return read
}

// holdsDeletes is the set of roots whose apply jobs leave deletes for the last pass.
func (job Job) holdsDeletes() map[string]bool {
	holding := job.readBy(func(part *Part) bool { return job.Elsewhere[part.Path].unsettled() || job.unfinished(part) })
	maps.DeleteFunc(holding, func(path string, read bool) bool { return !read || !job.Elsewhere[path].CanWait })
	return holding
}

// due are the roots that the last pass has work for. Those that an unfinished reader still needs wait for a later pipeline.
func (job Job) due() []*estate.Root {
	holding := job.holdsDeletes()
	needed := job.readBy(job.unfinished)
	return slices.DeleteFunc(slices.Clone(job.Estate.Roots), func(r *estate.Root) bool { return !holding[r.Path] || needed[r.Path] })
}

// LastPassRoots are those that are due and all that read them, whose states the last pass checks.
func (job Job) LastPassRoots() []*estate.Root {
	whole := job.outline()
	var starts []int32
	due := job.dueParts(whole)
	for i := range due {
		if due[i] {
			starts = append(starts, int32(i))
		}
	}
	var roots []*estate.Root
	for i, reached := range whole.reads().Reversed().Reach(starts) {
		if reached || due[i] {
			roots = append(roots, job.Estate.Root(whole.Parts[i].Path))
		}
	}
	return roots
}

func (job Job) dueParts(whole *Plan) []bool {
	roots := map[string]bool{}
	for _, root := range job.due() {
		roots[root.Path] = true
	}
	due := make([]bool, len(whole.Parts))
	for i, part := range whole.Parts {
		due[i] = roots[part.Path]
	}
	return due
}

// LastPassJob makes the deletes that the apply jobs have left. It must come after all of those have succeeded.
func (r *Rollout) LastPassJob(job Job) hcl.Diagnostics {
	r.job = &job
	receipts := map[string]receipt{}
	for _, root := range job.Estate.Roots {
		if root.Skipped() {
			continue
		}
		if job.Elsewhere[root.Path] == nil {
			return missingHandoff(root.Path, job.Folder)
		}
		var diags hcl.Diagnostics
		if receipts[root.Path], diags = job.receipt(root.Path); diags != nil {
			return diags
		}
	}
	whole := job.outline()
	due := job.dueParts(whole)
	doubts := r.doubtReceipts(job.LastPassRoots(), receipts)
	held := whole.readBy(func(i int) bool { return doubts[whole.Parts[i].Path] != "" })
	var waiting []string
	for i, part := range whole.Parts {
		if due[i] && held[i] {
			due[i] = false
			if !receipts[part.Path].NoneWaiting {
				waiting = append(waiting, part.Path)
			}
		}
	}
	job.AllowDeferral = true
	r.deleteInOrder(whole, due, func(i int32) bool {
		part := whole.Parts[i]
		root := job.Estate.Root(part.Path)
		defer r.enter(root.Tree)()
		h := job.Elsewhere[part.Path]
		run, diags := r.openForLastPass(root, h, receipts[part.Path])
		return r.deleteLate(part, run, diags, leftover{job.Options, h.Timestamp, h.later, h.approved})
	})
	if waiting == nil {
		return nil
	}
	return diag.Error(nil, "Readers may still need what would be deleted",
		"These roots may not be as their apply jobs left them:%s\n\nSo the deletes of %s were not made. If a state cannot be read, "+
			"put that right and run this job again. Otherwise start a new pipeline.",
		diag.List(slices.Sorted(maps.Values(doubts))), strings.Join(waiting, ", "))
}

func (r *Rollout) openForLastPass(root *estate.Root, h *Handoff, applied receipt) (*project.Run, hcl.Diagnostics) {
	if root.Faults.HasErrors() {
		return nil, root.Faults
	}
	o := r.Run(root.Path)
	o.State.Plans = true
	run, diags := r.watch(project.Open(r.ctx, root.Dir, o))
	if run == nil {
		return nil, diags
	}
	identity, _ := root.Dir.StateIdentity(r.ctx, root.Tree.Module) // the state has just been opened
	diags = slices.Concat(diags, checkState(identity, h, run.State.State(), applied.Lineage, applied.Serial), diag.Errors(run.Check(r.ctx)))
	if diags.HasErrors() {
		return nil, append(diags, r.close(run)...)
	}
	return run, diags
}
