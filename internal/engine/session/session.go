// Package session holds what is open during one phase: configured providers and ephemeral resources. It does the part
// of answering an evaluator that validating, planning and applying have in common.
package session

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/pace"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// DefaultParallelism is how many provider calls may be under way at once, unless the user says otherwise.
const DefaultParallelism = 10

// Input is what every phase needs.
type Input struct {
	Program   *program.Program
	Env       eval.Env
	Providers provider.Source
	Observer  event.Observer
	// Parallelism bounds all calls. If it is zero, DefaultParallelism bounds all but refreshes, which go by Windows if that is set.
	Parallelism int
	// Carry is nil unless the phase is part of a command that may take several rounds.
	Carry *Carry
	// Links is nil unless several roots are planned together.
	Links Links
	// Turns and Windows, if set, are shared by the roots of one command.
	Turns   *Turns
	Windows *pace.Windows
	// Doubles is nil outside tests.
	Doubles Doubles
	// Stuck, if set, is told that an interrupted phase is still evaluating, and how the closing of all that was open went.
	Stuck func(closing hcl.Diagnostics)
}

// Session implements most of eval.Host. Its methods are safe for concurrent use.
type Session struct {
	Input
	// Ctx is for provider calls. An interrupt does not cancel it, as that would lose what they have done.
	Ctx context.Context

	interrupt context.Context
	phase     Phase
	ev        *eval.Evaluator
	door      *resource.Door
	used      func() []addr.Provider
	// evaluated ends when the evaluator has.
	evaluated     context.Context
	markEvaluated func()
	// unwatch lets the interrupt's context, which outlives the phase, go of all that the phase holds.
	unwatch func() bool
	closing sync.Mutex
	// lends is set once an ephemeral resource has gone into the Carry.
	lends atomic.Bool
	// described has a func() (provider.Schemas, error) for each addr.Provider; metas, a cty.Value for each metaKey;
	// told, the errors of providers that have been reported; empties, a func() provider.Provider for each addr.ProviderInstance.
	described, metas, told, empties sync.Map
	// settings has a state.Settings for each addr.ProviderConfig.
	settings sync.Map
	// windows has a *pace.Window for each addr.ProviderInstance that is open.
	windows sync.Map
	// houses has a *residence.House for each addr.Provider of a plugin, and residents a *residence.Resident for each of its instances.
	houses, residents sync.Map

	mu     sync.Mutex
	opened []opened
	// configured says, for each provider instance that was asked to take its configuration, whether it did.
	configured map[addr.ProviderInstance]bool
}

// opened is something to close, before anything of a lesser depth.
type opened struct {
	depth int32
	close func() hcl.Diagnostics
}

// Phase is how a session treats providers.
type Phase struct {
	configure func(*Session, *eval.ProviderBlock) provider.Provider
	// postpones marks a phase after which comes an apply, for which an ephemeral resource or a provider can wait.
	postpones bool
	// changes marks an apply: each instance's failure is its own, and what it opens is shared with later rounds.
	changes bool
}

// The phases.
var (
	Validating = Phase{configure: (*Session).validateProvider}
	Planning   = Phase{configure: (*Session).openProvider, postpones: true}
	Applying   = Phase{configure: (*Session).openProvider, changes: true}
	Inspecting = Phase{configure: (*Session).openProvider}
)

// Answer gives the value of a resource instance.
type Answer func(in *eval.Instance) eval.Result

type host struct {
	*Session
	answer Answer
}

func (h host) Configure(block *eval.ProviderBlock) provider.Provider {
	return h.phase.configure(h.Session, block)
}

func (h host) Resource(in *eval.Instance) eval.Result { return h.answer(in) }

// Start begins a phase. Once ctx is cancelled, providers are asked to stop and nothing new is begun.
// The options' Env, Host and Parallelism are filled in.
func Start(ctx context.Context, in Input, phase Phase, o eval.Options, answer Answer) (*Session, *eval.Evaluator) {
	if in.Parallelism > 0 {
		in.Windows = nil
	}
	in.Parallelism = cmp.Or(max(in.Parallelism, 0), DefaultParallelism)
	s := &Session{
		Input: in, Ctx: context.WithoutCancel(ctx), interrupt: ctx, phase: phase,
		configured: map[addr.ProviderInstance]bool{},
	}
	s.used = sync.OnceValue(in.Program.Tree.UsedProviders)
	s.evaluated, s.markEvaluated = context.WithCancel(context.Background())
	o.Env = in.Env
	o.Host = host{s, answer}
	o.Parallelism = in.Parallelism
	s.ev = eval.New(ctx, in.Program, o)
	if phase.postpones && s.ev.Defers() {
		s.Ctx = provider.AllowingDeferral(s.Ctx)
	}
	s.door = resource.NewDoor(s.Ctx, in.Observer, in.Parallelism)
	s.unwatch = context.AfterFunc(ctx, s.giveUp)
	return s, s.ev
}

// Interrupted reports whether the user has asked to stop.
func (s *Session) Interrupted() bool { return s.interrupt.Err() != nil }

// Interrupt is cancelled when the user asks to stop. It is for work that has no result to lose.
func (s *Session) Interrupt() context.Context { return s.interrupt }

// Schemas describes a provider.
func (s *Session) Schemas(p addr.Provider) (provider.Schemas, error) {
	get, ok := s.described.Load(p)
	if !ok {
		get, _ = s.described.LoadOrStore(p, sync.OnceValues(func() (provider.Schemas, error) { return s.Providers.Schemas(s.Ctx, p) }))
	}
	return get.(func() (provider.Schemas, error))()
}

// Schema is nil if the provider, or the type, is not to be had.
func (s *Session) Schema(p addr.Provider, r addr.Resource) *schema.Resource {
	schemas, err := s.Schemas(p)
	if err != nil {
		return nil
	}
	if r.Mode == addr.List {
		return listValueSchema(schemas, r.Type)
	}
	return schemas.Resource(r.Mode, r.Type)
}

// Functions are a provider's own.
func (s *Session) Functions(p addr.Provider) (map[string]function.Function, error) {
	return s.Providers.Functions(s.Ctx, p)
}

func (s *Session) keepOpen(depth int32, close func() hcl.Diagnostics) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = append(s.opened, opened{depth, close})
}

// Close waits for the evaluator, closes all that is open, and gives every diagnostic of the phase.
func (s *Session) Close() hcl.Diagnostics {
	s.ev.Wait()
	s.markEvaluated()
	s.unwatch()
	if !s.handOver() {
		s.ev.Report(s.closeOpened())
	}
	return s.ev.Diagnostics()
}

// closeOpened closes what was configured from an ephemeral resource before that; things of one depth close together.
func (s *Session) closeOpened() hcl.Diagnostics {
	s.closing.Lock()
	defer s.closing.Unlock()
	s.mu.Lock()
	all := s.opened
	s.opened = nil
	s.mu.Unlock()
	slices.SortStableFunc(all, func(a, b opened) int { return cmp.Compare(b.depth, a.depth) })
	results := make([]hcl.Diagnostics, len(all))
	var group spawn.ErrGroup
	group.SetLimit(s.Parallelism)
	for i, o := range all {
		if i > 0 && o.depth != all[i-1].depth {
			_ = group.Wait()
		}
		group.Go(func() error {
			results[i] = diag.Guard("what was open", o.close)
			return nil
		})
	}
	_ = group.Wait()
	return slices.Concat(results...)
}
