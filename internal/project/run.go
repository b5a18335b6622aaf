// Package project is the operations on a working folder: it loads, locks, validates, plans and applies.
package project

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/sys/logs"
	"github.com/loam-iac/loam/internal/engine/applier"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/planner"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/engine/telemetry"
	"github.com/loam-iac/loam/internal/engine/validate"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/state"
)

// Options say how to open a run.
type Options struct {
	// State is nil for a run that needs none.
	State *workdir.Access
	// Salvage goes on with what still works of the configuration, and installs the providers that are missing.
	Salvage bool
	// Empty allows a folder with no configuration.
	Empty bool
	// Unfinished leaves faults in references to a caller that adds to the configuration, as a test adds providers.
	Unfinished bool
	// Idle starts no provider until one is needed.
	Idle        bool
	Observer    event.Observer
	Parallelism int
	// Spec, if set, has the resources, and the folder only the settings of state.
	Spec *spec.Document
	// Watcher, if set, collects the Kubernetes objects of the run.
	Watcher *kube.Watcher
}

// Run is a configuration with its providers and, if it was asked for, its state, locked.
type Run struct {
	Options
	Dir       *workdir.Dir
	Program   *program.Program
	Providers *workdir.Providers
	State     *workdir.State

	// Carry is set while the run goes in rounds, and Links while it is planned with other roots.
	Carry *session.Carry
	Links session.Links

	rules func() (plan.Rules, hcl.Diagnostics)
	// admit is nil unless the run works in a copy of its folder.
	admit func(path string) error
	// applied is set once Apply has been called.
	applied bool
}

// Open loads the folder's configuration. With errors there is no Run; otherwise the caller closes it.
func Open(ctx context.Context, dir *workdir.Dir, o Options) (_ *Run, all hcl.Diagnostics) {
	_, end := telemetry.Phase(ctx, "load")
	defer end(&all)
	if !o.Empty && !o.Salvage && o.Spec == nil && !dir.Parser.HasFiles(".") {
		return nil, diag.Error(nil, "No configuration files",
			"This folder has no .tf or .tofu files. Change to the right folder, give a Spec with -spec-file or, to delete "+
				"all that state holds, run \"loam destroy\".")
	}
	r, diags := start(dir, o)
	if diags.HasErrors() {
		return nil, diags
	}
	defer r.closeOnPanic()
	tree, loading := dir.Load()
	r.prestart(tree.UsedProviders())
	settings := tree.Module
	more := loading
	if o.Salvage {
		settings, more = salvageSettings(dir)
	}
	diags = append(diags, more...)
	if !diags.HasErrors() && o.State != nil {
		r.State, more = r.openState(ctx, settings)
		diags = append(diags, more...)
	}
	if o.Salvage && !diags.HasErrors() {
		if helper := r.testHelper(); helper != nil {
			tree, loading = dir.LoadHelper(*helper)
		}
		diags = append(diags, r.checkGuardsAreRead(loading)...)
	}
	return r.compile(ctx, tree, diags)
}

func start(dir *workdir.Dir, o Options) (*Run, hcl.Diagnostics) {
	pool, err := dir.Providers()
	if err != nil {
		return nil, diag.Failure("Providers cannot be found", err)
	}
	pool.Kube.Watcher = o.Watcher
	r := &Run{Options: o, Dir: dir, Providers: pool}
	r.rules = r.declaredRules
	return r, configWarnings(pool)
}

// prestart has some of the installed providers start while the state is read. Which host they are from is not settled yet.
func (r *Run) prestart(used []addr.Provider) {
	if r.Idle || r.Salvage || r.Spec != nil {
		return
	}
	for _, installed := range r.Providers.Store.Lock.Sorted() {
		if slices.ContainsFunc(used, func(p addr.Provider) bool { return p.Short() == installed.Short() }) {
			r.Providers.Prestart(installed)
		}
	}
}

func (r *Run) compile(ctx context.Context, tree *config.Tree, diags hcl.Diagnostics) (*Run, hcl.Diagnostics) {
	if !diags.HasErrors() {
		var stored *state.State
		if r.State != nil {
			stored = r.State.State()
			r.Providers.Keys = r.State.Keys
		}
		tree.Host = r.Providers.Host(stored)
		var more hcl.Diagnostics
		tree, more = r.withSpec(ctx, tree, stored)
		diags = append(diags, more...)
		r.Program, more = program.Compile(tree)
		if r.Salvage {
			r.Providers.Install = func(p addr.Provider) (providers.Package, error) {
				return r.Providers.Store.Ensure(ctx, p, "", providers.Options{})
			}
		} else if diags = append(diags, r.checkProviders(tree)...); !r.Unfinished {
			diags = append(diags, more...)
		}
	}
	if diags.HasErrors() {
		return nil, append(diag.Tidy(diags), r.Close()...)
	}
	return r, diags
}

func (r *Run) checkProviders(tree *config.Tree) hcl.Diagnostics {
	required := tree.RequiredProviders()
	maps.DeleteFunc(required, func(p addr.Provider, _ []string) bool { return r.Providers.Pinned[p] != nil })
	if err := r.Providers.Store.Check(required); err != nil {
		diags := diag.Failure("Inconsistent dependency lock file", err)
		if tree.HasLists() {
			diags[0].Detail += "\n\ninit does not read query files, so name each provider that they use in required_providers."
		}
		return diags
	}
	var diags hcl.Diagnostics
	for _, p := range slices.SortedFunc(maps.Keys(required), addr.Provider.Compare) {
		if dir, overridden := r.Providers.Store.Config.DevOverride(p); overridden {
			diags = append(diags, diag.Warning(nil, "Provider development overrides are in effect",
				"%s is taken from %s, whatever the lock file says. What it stores may not suit a released version.", p, dir)...)
		}
	}
	return diags
}

// Close ends the providers, stores what has changed, and unlocks.
func (r *Run) Close() hcl.Diagnostics {
	var ending spawn.Group
	ending.Go(func() { _ = r.Providers.Close() }) // a process that will not end is killed
	defer ending.Wait()
	if r.State == nil {
		return nil
	}
	diags := r.State.Close()
	if r.applied {
		diags = append(diags, r.Dir.ResealTestStates(context.Background(), r.State.Keys, false)...)
	}
	return diags
}

// closeOnPanic is deferred while a run is opened, as its caller cannot close it yet.
func (r *Run) closeOnPanic() {
	if problem := recover(); problem != nil {
		r.Close()
		panic(problem)
	}
}

// Input is what a phase of the run needs.
func (r *Run) Input() session.Input {
	in := session.Input{
		Program: r.Program, Env: r.Dir.EvalEnv(), Providers: r.Providers.Pool,
		Observer: r.Observer, Parallelism: r.Parallelism, Carry: r.Carry, Links: r.Links, Turns: r.Dir.Turns, Windows: r.Dir.Windows,
	}
	if r.admit != nil {
		in.Env.System.Copy = r.Providers.Folder
		in.Providers = admitting{in.Providers, r.admit}
	}
	return in
}

// phase is Input for one phase, with its span open if the run is traced.
func (r *Run) phase(ctx context.Context, name string) (_ context.Context, _ session.Input, end func(*hcl.Diagnostics)) {
	logs.Core().Debug("phase starts", "phase", name)
	in := r.Input()
	in.Providers = telemetry.Providers(ctx, in.Providers)
	in.Observer = telemetry.Observe(ctx, in.Observer)
	ctx, end = telemetry.Phase(ctx, name)
	return ctx, in, end
}

// Validate checks the configuration, whatever its inputs and state.
func (r *Run) Validate(ctx context.Context) (diags hcl.Diagnostics) {
	ctx, in, end := r.phase(ctx, "validate")
	defer end(&diags)
	_, diags = interruptible(in, "Validation", func(in session.Input) (*plan.Plan, hcl.Diagnostics) { return nil, validate.Run(ctx, in) })
	return diags
}

// Check reads the values of the variables and validates, as is done once before planning.
func (r *Run) Check(ctx context.Context) hcl.Diagnostics {
	if r.Salvage {
		return nil
	}
	diags := r.Dir.Inputs.Check(r.Program.Tree.Variables, true)
	if diags.HasErrors() {
		return diags
	}
	return append(diags, r.Validate(ctx)...)
}

// Plan plans against the state as it now stands.
func (r *Run) Plan(ctx context.Context, o plan.Options) (_ *plan.Plan, diags hcl.Diagnostics) {
	ctx, in, end := r.phase(ctx, "plan")
	defer end(&diags)
	// A run that plans a further round has not succeeded until it has applied that too.
	defer func() { r.conclude(ctx, !diags.HasErrors() && !r.applied) }()
	o.Rules, diags = r.rules()
	if diags.HasErrors() {
		return nil, diags
	}
	prior := r.Current()
	p, diags := interruptible(in,
		"Planning", func(in session.Input) (*plan.Plan, hcl.Diagnostics) { return planner.Plan(ctx, in, prior, o) })
	remarks := r.checkSpec(p)
	if remarks.HasErrors() {
		return nil, remarks
	}
	return p, slices.Concat(diags, remarks, r.skippedProvisioners(p))
}

// Apply carries out a plan that was made from the state as it now stands. If that holds a create, it does the rest and fails.
func (r *Run) Apply(ctx context.Context, p *plan.Plan) (applier.Result, hcl.Diagnostics) {
	result, diags := r.applyRound(ctx, p)
	if !diags.HasErrors() && len(p.Held) > 0 {
		diags = append(diags, p.HeldError()...)
	}
	return result, diags
}

// applyRound is for Converge, which goes on past a held create, and fails once it has done all else.
func (r *Run) applyRound(ctx context.Context, p *plan.Plan) (_ applier.Result, diags hcl.Diagnostics) {
	ctx, in, end := r.phase(ctx, "apply")
	defer end(&diags)
	r.applied = true
	succeeded := false // which holds after a refusal or a panic
	defer func() { r.conclude(ctx, succeeded) }()
	// What is done so far is stored at once, as whoever interrupts may well kill next. Close reports a failure to store.
	flushed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(flushed)
		_ = diag.Guard("the state", func() hcl.Diagnostics { return diag.Failure("State cannot be stored", r.State.Flush()) })
	})
	defer func() {
		if !stop() {
			<-flushed
		}
	}()
	if p.HasChanges() {
		if err := r.State.CheckSeal(); err != nil {
			return applier.Result{}, diag.Error(nil, "State cannot be stored", "%s. Nothing has been changed.", err)
		}
	}
	stored := r.State.State()
	if moved := r.pendingMoves(stored); len(moved) > 0 {
		if err := r.State.MovePending(moved); err != nil {
			return applier.Result{}, diag.Failure("State cannot be stored", err)
		}
	}
	if p.Owed != nil {
		if err := r.State.Readdress(p.Prior.Owed, p.Owed); err != nil {
			return applier.Result{}, diag.Failure("State cannot be stored", err)
		}
	}
	r.explain(p)
	if err := r.embark(p, stored); err != nil {
		return applier.Result{}, diag.Error(nil, "State cannot be stored", "%s. Nothing has been changed.", err)
	}
	result, diags := applier.Apply(ctx, in, p, stored, r.recorder())
	succeeded = !diags.HasErrors() && len(p.Held) == 0
	r.settleUnchanged(p)
	r.noteWhatIsLeft(p, stored, succeeded)
	return result, diags
}

// Current is the state, with each provider of a public registry under the host that the lock file has it on.
// A team that moves between the peers has state that names the other registry.
// Whatever reads the state may quote it, so from here on the run masks the secrets that it holds with no mark.
func (r *Run) Current() *state.State {
	s := r.State.State()
	r.Observer.Secrets.Add(secret.InState(s))
	locked := map[addr.Provider]addr.Provider{}
	for _, p := range s.Providers() {
		if other := r.Providers.AsLocked(p); other != p {
			locked[p] = other
		}
	}
	if len(locked) == 0 {
		return s
	}
	for a, record := range s.Objects {
		if other, found := locked[record.Provider.Provider]; found {
			rehosted := *record
			rehosted.Provider.Provider, s.Objects[a] = other, &rehosted
		}
	}
	return s
}
