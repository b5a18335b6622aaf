package rollout

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/state"
)

// Request says what to plan.
type Request struct {
	Estate *estate.Estate
	plan.Options
	// Picked are planned. Readers are planned too if an output that they read changes.
	Picked, Readers []*estate.Root
	// Elsewhere has, by path, the roots that other jobs have planned. With it set, a reader that is left out is taken to have a job too.
	Elsewhere map[string]*Handoff
}

// planning is the making of one Plan. Its members are numbered as the estate's roots.
type planning struct {
	*Rollout
	Request
	round   int
	members []*member
	// edges grow as planning meets links that the survey left open.
	edges []estate.Edge
	order estate.Order
	// owners has each root by the identity of its state.
	owners map[string]*member
	// formerOwners has those that are left out in the same way, as far as findFormerLinks has needed them.
	formerOwners map[string]*member
	// readers has the links that the survey found into each root.
	readers     map[*estate.Root][]reading
	openReaders func() map[*member][]reading
}

type reading struct {
	*member
	link estate.Link
}

// member is one root while the estate is planned.
type member struct {
	*estate.Root
	number int32
	// A root that is eligible and not picked is planned only if an output that it reads changes.
	picked, eligible bool
	identity         string
	faults           hcl.Diagnostics
	// result is nil until the root has had its turn.
	result *result
}

type result struct {
	// part is nil for a root that is left out, and forecast for one that has no plan here or elsewhere.
	part     *Part
	forecast *plan.Forecast
	// stored are its outputs, if its state was read.
	stored map[string]state.Output
	// secretive is set for a job, and has the outputs that may be made from a secret with no mark.
	secretive map[string]bool
	// secretiveBlock says the same of a block.
	secretiveBlock func(addr.Block) bool
	// lookedUp has the outputs that read a data source, which may answer each job in its own way, as with who is calling.
	lookedUp map[string]bool
	// waits is what the order was at its turn.
	waits []int32
	// met are the states that it reads, and had read at its last apply, by their identities.
	met, former map[string]bool
	// readsAny marks a root with no plan whose state cannot be read. The identity is that of a root which is left out.
	readsAny bool
	identity string
	// marks are the unfinished moves that its state has, if that was read.
	marks []mark
	// outside is the follower's.
	outside map[addr.Instance]string
}

// Plan plans one round. The result is nil if the estate as a whole has an error.
func (r *Rollout) Plan(request Request) (*Plan, hcl.Diagnostics) {
	p := r.newPlanning(request)
	return p.plan()
}

func (r *Rollout) newPlanning(request Request) *planning {
	p := &planning{Rollout: r, Request: request, edges: request.Estate.Edges(), readers: map[*estate.Root][]reading{}}
	p.AllowDeferral = p.Converges()
	p.openReaders = sync.OnceValue(p.findOpenReaders)
	for i, root := range request.Estate.Roots {
		m := &member{Root: root, number: int32(i), faults: root.Faults}
		p.members = append(p.members, m)
		for _, link := range root.Links {
			if link.To != nil && link.To != root {
				p.readers[link.To] = append(p.readers[link.To], reading{m, link})
			}
		}
	}
	byRoot := p.byRoot()
	for _, root := range request.Picked {
		byRoot[root].picked = true
	}
	for _, root := range slices.Concat(request.Picked, request.Readers) {
		byRoot[root].eligible = true
	}
	p.identify()
	return p
}

func (p *planning) byRoot() map[*estate.Root]*member {
	members := make(map[*estate.Root]*member, len(p.members))
	for _, m := range p.members {
		members[m.Root] = m
	}
	return members
}

// identify asks each backend which state it is, as it knows better than its settings alone can tell.
func (p *planning) identify() {
	inOrder(make([][]int32, len(p.members)), func(i int32) {
		m := p.members[i]
		switch handoff := p.Elsewhere[m.Path]; {
		case m.eligible && !m.faults.HasErrors():
			defer p.enter(m.Tree)()
			m.identity, _ = m.Dir.StateIdentity(p.ctx, m.Tree.Module) // opening the root reports the same fault
		case handoff != nil:
			m.identity = handoff.Identity
		}
	})
	p.owners = map[string]*member{}
	sharing := map[string][]string{}
	for _, m := range p.members {
		if m.identity != "" {
			p.owners[m.identity] = m
			sharing[m.identity] = append(sharing[m.identity], m.Path)
		}
	}
	for _, m := range p.members {
		if paths := sharing[m.identity]; len(paths) > 1 {
			m.faults = estate.SharedState(paths)
		}
	}
}

func (p *planning) plan() (*Plan, hcl.Diagnostics) {
	p.round++
	for _, m := range p.members {
		m.result = nil
	}
	for more := true; more; more = p.takeInNewLinks() {
		var loop estate.LoopError
		p.order, loop = estate.Arrange(len(p.members), p.edges)
		if loop != nil {
			return nil, loop.About(estate.Paths(p.Estate.Roots))
		}
		p.forgetOutdated()
		inOrder(p.order.Waits, func(i int32) {
			if m := p.members[i]; m.result == nil {
				m.result = p.turn(m)
			}
		})
		if p.ctx.Err() != nil {
			return nil, Interrupted()
		}
	}
	whole := p.assemble()
	if p.ctx.Err() != nil {
		return nil, Interrupted() // the checks of other roots may have been cut short
	}
	return whole, nil
}

// Interrupted is the error of a plan that an interrupt has met.
func Interrupted() hcl.Diagnostics {
	return diag.Error(nil, "Planning was interrupted", "Nothing has been changed.")
}

// takeInNewLinks reports whether a root has read another that it was not ordered after. It then has another turn.
func (p *planning) takeInNewLinks() bool {
	known := len(p.edges)
	for _, m := range p.members {
		before := len(p.edges)
		for _, identity := range slices.Sorted(maps.Keys(m.result.met)) {
			if feeder := p.owners[identity]; feeder != nil && feeder != m && !p.waitsFor(m, feeder) && !p.loopsTo(m, feeder) {
				p.edges = append(p.edges, estate.Edge{Reader: m.number, Feeder: feeder.number})
			}
		}
		if len(p.edges) > before {
			m.result = nil
		}
	}
	return len(p.edges) > known
}

func (p *planning) waitsFor(m, feeder *member) bool {
	_, found := slices.BinarySearch(p.order.Waits[m.number], feeder.number)
	return found
}

func (p *planning) loopsTo(m, feeder *member) bool {
	return slices.Contains(p.order.Loops[m.number], feeder.number)
}

// forgetOutdated gives another turn to each root whose place in the order has changed, and to all after it.
func (p *planning) forgetOutdated() {
	for _, i := range p.order.Sequence {
		m := p.members[i]
		waits := p.order.Waits[i]
		again := slices.ContainsFunc(waits, func(feeder int32) bool { return p.members[feeder].result == nil })
		if m.result != nil && (again || !slices.Equal(m.result.waits, waits)) {
			m.result = nil
		}
	}
}

func (p *planning) turn(m *member) *result {
	r := &result{waits: p.order.Waits[m.number]}
	if !m.eligible || !m.picked && !p.readsChange(m) && (p.round > 1 || !p.isBehind(m, r)) {
		if handoff := p.Elsewhere[m.Path]; handoff != nil {
			r.forecast = &handoff.forecast
		}
		return r
	}
	r.part = &Part{Dir: m.Dir}
	r.part.Path = m.Path
	if m.faults.HasErrors() {
		r.part.fail(m.faults)
		return r
	}
	for _, i := range r.waits {
		if feeder := p.members[i].result.part; feeder != nil && !feeder.Planned() {
			r.part.block(feeder)
			return r
		}
	}
	defer p.enter(m.Tree)()
	if p.ctx.Err() == nil {
		p.planRoot(m, r)
	} else {
		r.part.fail(Interrupted())
	}
	return r
}

// readsChange reports whether a root reads an output that an earlier one is about to change.
func (p *planning) readsChange(m *member) bool {
	return slices.ContainsFunc(p.order.Waits[m.number], func(i int32) bool {
		feeder := p.members[i]
		f := feeder.result.forecast
		return f != nil && m.mayRead(feeder, slices.Concat(f.Changing, f.Undecided))
	})
}

// mayRead reports whether any of another root's outputs may reach this one.
func (m *member) mayRead(feeder *member, outputs []string) bool {
	return slices.ContainsFunc(m.Links, func(link estate.Link) bool {
		return (link.To == feeder.Root || link.To == nil) && link.Use.ReadsAny(outputs)
	})
}

func (p *planning) planRoot(m *member, r *result) {
	kept := p.carriedBy(m.Path)
	run := kept.run
	var diags hcl.Diagnostics
	if run == nil {
		o := p.planAccess(m.Path)
		o.Empty = p.Mode != plan.Normal
		run, diags = p.watch(project.Open(p.ctx, m.Dir, o))
		if run == nil {
			r.part.fail(diags)
			return
		}
		diags = append(diags, run.Check(p.ctx)...)
	}
	if !diags.HasErrors() {
		run.Carry = kept.Carry
		diags = p.planRun(m, r, run, diags)
	}
	if kept.run == nil {
		diags = append(diags, p.close(run)...)
	}
	if diags.HasErrors() {
		r.forecast = nil
		r.part.fail(diags)
	} else {
		r.part.Diags = diags
	}
}

func (r *Rollout) planAccess(root string) project.Options {
	o := r.Run(root)
	o.State = new(o.State.ToPlan())
	return o
}

// planRun takes what has been said so far, and gives all that has been said.
func (p *planning) planRun(m *member, r *result, run *project.Run, said hcl.Diagnostics) hcl.Diagnostics {
	links := newFollower(p, m, run)
	run.Links = links
	o := p.Options
	if first := p.unfinishedForerunner(m); first != "" {
		o.Later = everything(run, "it comes after the root "+first+", which has a round to come")
	}
	own, diags := run.Plan(p.ctx, o)
	run.Links = nil
	r.met = links.met
	r.outside = links.outsideLineages(p.ctx)
	current := run.State.State()
	r.stored = current.Outputs
	r.marks = marksOf(m, current)
	r.former = links.former(p.ctx, current)
	said = diag.Tidy(append(said, diags...))
	if said.HasErrors() {
		return said
	}
	if p.Elsewhere != nil {
		r.secretiveBlock = secretiveBlocks(run.Program, own)
		r.secretive = run.Program.OutputsReading(r.secretiveBlock)
		r.lookedUp = run.Program.OutputsReading(func(b addr.Block) bool { return b.Mode == addr.Data })
	}
	if p.Mode != plan.Destroy {
		r.forecast = new(own.Forecast(slices.Collect(maps.Keys(run.Program.Tree.Outputs))))
		r.forecast.Expose(own, current.Outputs)
		said = append(said, p.refuseRemovedOutputs(m, *r.forecast)...)
	}
	r.part.Saved, diags = run.Keep(own, run.Observer.Secrets.MaskDiagnostics(said))
	return append(said, diags...)
}

// unfinishedForerunner names a root that this one is to come after, and that leaves something for a later round.
func (p *planning) unfinishedForerunner(m *member) string {
	for _, i := range p.order.Waits[m.number] {
		other := p.members[i]
		if !slices.Contains(m.After, other.Root) {
			continue
		}
		part := other.result.part
		handoff := p.Elsewhere[other.Path]
		if part != nil && len(part.Plan().Deferred) > 0 || part == nil && handoff != nil && len(handoff.Deferred) > 0 {
			return other.Path
		}
	}
	return ""
}

// everything defers all that a root has or declares.
func everything(run *project.Run, cause string) []plan.Deferral {
	var all []plan.Deferral
	for r := range run.Program.Tree.Resources {
		all = append(all, plan.Deferral{Addr: addr.Target{Resource: r}, Cause: cause})
	}
	for name := range run.Program.Tree.Calls {
		all = append(all, plan.Deferral{Addr: addr.Target{Module: addr.Root.Child(name, addr.NoKey)}, Cause: cause})
	}
	for a := range run.State.State().Objects {
		if run.Program.Resource(a.Instance) == nil {
			all = append(all, plan.Deferral{Addr: addr.Target(a.Instance), Cause: cause})
		}
	}
	return all
}

// assemble puts the roots in order, and judges what can be seen only of them all.
func (p *planning) assemble() *Plan {
	blind := p.findFormerLinks()
	reads := p.reads()
	inPlan := func(i int32) bool { return p.members[i].result.part != nil }
	order := p.order
	if p.Mode == plan.Destroy {
		order = p.destroyOrder()
	}
	whole := &Plan{opener: p.Estate.Opener, estate: p.Estate, Diags: blind}
	for _, i := range order.Sequence {
		m := p.members[i]
		part := m.result.part
		if part == nil {
			whole.LeftOut = append(whole.LeftOut, m.Path)
			continue
		}
		part.After = p.pathsOf(nearestParts(order.Waits, i, inPlan))
		part.Loops = p.pathsOf(order.Loops[i])
		part.Reads = slices.Concat(part.After, p.pathsOf(reads[i]), p.pathsOf(nearestParts(reads, i, inPlan)))
		slices.Sort(part.Reads)
		part.Reads = slices.DeleteFunc(slices.Compact(part.Reads), func(path string) bool { return path == m.Path })
		whole.Parts = append(whole.Parts, part)
	}
	slices.Sort(whole.LeftOut)
	held, warning := p.refuseDeletingHeld(whole)
	whole.Diags = slices.Concat(whole.Diags, warning, p.warnOfCopiesRead())
	if p.Mode == plan.Destroy {
		p.refuseLeavingPending(reads)
		p.refuseLeavingReaders()
	} else {
		p.refuseBreakingReaders()
		p.noteReadersLeftOut(reads)
		// All judge the same plans, since a root that one refuses would hide its half of a move from the other.
		unseen, unchecked := p.unseenMoves()
		shared := deletesOfKept(whole)
		early := earlyTakers(whole)
		overwriting := overwritesOfProtected(whole)
		whole.Diags = slices.Concat(whole.Diags, refuseMoves(whole), p.warnOfReadersLeftOut(), warnOfUnchecked(unchecked))
		for _, u := range unchecked {
			whole.Unchecked = append(whole.Unchecked, u.root)
		}
		slices.Sort(whole.Unchecked)
		for part, refusal := range unseen {
			part.fail(refusal)
		}
		refuseTwins(shared, early, overwriting)
	}
	refuseTwins(held)
	p.holdEndsOfMoves()
	p.refuseStaleReads()
	p.refuseUnmatchedRules()
	whole.Messages = plan.Messages(whole.Diags)
	whole.blockFollowers()
	whole.orderTakers()
	whole.findLateDeletes()
	return whole
}

// nearestParts looks through the roots that are left out, so that the others keep their order.
func nearestParts(waits [][]int32, from int32, inPlan func(int32) bool) []int32 {
	var found []int32
	seen := map[int32]bool{}
	for queue := slices.Clone(waits[from]); len(queue) > 0; queue = queue[1:] {
		switch next := queue[0]; {
		case seen[next]:
		case inPlan(next):
			found = append(found, next)
		default:
			queue = append(queue, waits[next]...)
		}
		seen[queue[0]] = true
	}
	return found
}

func (p *planning) pathsOf(numbers []int32) []string {
	var paths []string
	for _, i := range numbers {
		paths = append(paths, p.members[i].Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// feedersOf lists all that a root depends on, or did at its last apply.
func (p *planning) feedersOf(m *member) []int32 {
	feeders := slices.Concat(p.order.Waits[m.number], p.order.Loops[m.number])
	for identity := range m.result.former {
		if feeder := cmp.Or(p.owners[identity], p.formerOwners[identity]); feeder != nil && feeder != m {
			feeders = append(feeders, feeder.number)
		}
	}
	if m.result.readsAny {
		for _, other := range p.members {
			if other != m && other.result.part != nil {
				feeders = append(feeders, other.number)
			}
		}
	}
	slices.Sort(feeders)
	return slices.Compact(feeders)
}

// destroyOrder has each root wait for its readers, and for those that still have objects from when they were.
func (p *planning) destroyOrder() estate.Order {
	var edges []estate.Edge
	for _, m := range p.members {
		for _, feeder := range p.feedersOf(m) {
			if !slices.Contains(p.order.Loops[m.number], feeder) {
				edges = append(edges, estate.Edge{Reader: feeder, Feeder: m.number, Firm: p.waitsFor(m, p.members[feeder])})
			}
		}
	}
	order, _ := estate.Arrange(len(p.members), edges) // the firm ones are those of an order, turned round
	clear(order.Loops)
	return order
}
