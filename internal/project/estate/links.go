package estate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/builtin"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Link is one terraform_remote_state. It leads To a root, or is Open, or else reads a state outside the estate.
type Link struct {
	Addr  addr.Instance
	Range hcl.Range
	Use   program.OutputUse
	// Defaults are the outputs that it can do without.
	Defaults []string
	To       *Root
	// Open says why it cannot be told which state is read.
	Open string
	// Place is as much as is known of that state. Secret marks one whose arguments hold something sensitive.
	Place  backend.Place
	Secret bool
}

// Needs reports whether the link cannot do without an output.
func (l Link) Needs(output string) bool {
	_, named := l.Use.Named[output]
	return named && !slices.Contains(l.Defaults, output)
}

// HasOpenLink reports whether the root may read any other.
func (r *Root) HasOpenLink() bool {
	return slices.ContainsFunc(r.Links, func(link Link) bool { return link.Open != "" })
}

// linkFinder is an eval.Host for which every resource is unknown.
type linkFinder struct {
	root *Root

	mu    sync.Mutex
	links []Link
	// unset are the variables that were asked for and have no value.
	unset map[string]bool
}

func (r *Root) findLinks(ctx context.Context) {
	if !holdsRemoteState(r.Tree) {
		return
	}
	f := &linkFinder{root: r, unset: map[string]bool{}}
	compiled, ev := f.start(ctx)
	ev.WalkBlocks(ref.IsRemoteState)
	ev.Wait()
	uses := compiled.OutputUses()
	f.noteUnreached(ev, uses)
	for i := range f.links {
		link := &f.links[i]
		link.Use = uses[link.Addr.Block()]
		link.Range = r.Tree.Block(link.Addr.Block()).Range
		if strings.HasSuffix(link.Open, notKnown) && len(f.unset) > 0 {
			link.Open += "; no value is given for " + strings.Join(slices.Sorted(maps.Keys(f.unset)), ", ")
		}
	}
	r.Links = slices.SortedFunc(slices.Values(f.links), func(a, b Link) int { return a.Addr.Compare(b.Addr) })
}

func (f *linkFinder) start(ctx context.Context) (*program.Program, *eval.Evaluator) {
	compiled, _ := program.Compile(f.root.Tree) // the cells that a fault affects report it again
	env := f.root.Dir.EvalEnv()
	env.Inputs = f.input
	return compiled, eval.New(ctx, compiled,
		eval.Options{Reader: eval.Deferring{Reader: eval.Planning{}}, Env: env, Host: f, Parallelism: 1})
}

// Lacks reports whether a key in an address is surely none that a root's configuration gives.
func Lacks(ctx context.Context, dir *workdir.Dir, tree *config.Tree, t addr.Target) bool {
	f := &linkFinder{root: &Root{Dir: dir, Tree: tree}, unset: map[string]bool{}}
	_, ev := f.start(ctx)
	defer ev.Wait()
	switch {
	case t.IsModule() && t.Module.Last().Key == addr.NoKey:
		return ev.Task().ModuleFate(t.Module.Parent()).Gone()
	case t.Key == addr.NoKey:
		return ev.Task().ModuleFate(t.Module).Gone()
	}
	return ev.Task().Fate(t.Instance()).Gone()
}

// Lacking gives those of some instances that a root's configuration surely does not have.
func Lacking(ctx context.Context, dir *workdir.Dir, tree *config.Tree, instances []addr.Instance) []addr.Instance {
	f := &linkFinder{root: &Root{Dir: dir, Tree: tree}, unset: map[string]bool{}}
	_, ev := f.start(ctx)
	defer ev.Wait()
	task := ev.Task()
	return slices.DeleteFunc(slices.Clone(instances), func(at addr.Instance) bool { return !task.Fate(at).Gone() })
}

func holdsRemoteState(root *config.Tree) bool {
	for tree := range root.All() {
		for r := range tree.Resources {
			if ref.IsRemoteState(r) {
				return true
			}
		}
	}
	return false
}

const notKnown = " not known before planning"

// noteUnreached gives an open link to each block whose instances could not all be found.
func (f *linkFinder) noteUnreached(ev *eval.Evaluator, blocks map[addr.Block]program.OutputUse) {
	reached := map[addr.Block]bool{}
	for _, link := range f.links {
		reached[link.Addr.Block()] = true
	}
	causes := map[addr.Block]string{}
	for _, d := range ev.Deferrals() {
		at := d.Addr.Instance().Block()
		if _, seen := causes[at]; !seen && (d.Addr.IsModule() || !reached[at]) {
			causes[at] = strings.TrimSuffix(d.Cause, " not known yet") + notKnown
		}
	}
	fault := ""
	if diags := ev.Diagnostics(); diags.HasErrors() {
		fault = describe(diags)
	}
	for block := range blocks {
		at := addr.Instance{Module: block.Module.Unkeyed(), Resource: block.Resource}
		cause := causes[block]
		for m := at.Module; cause == "" && !m.IsRoot(); m = m.Parent() {
			cause = causes[addr.Block{Module: m.Module()}]
		}
		if cause == "" && !reached[block] && fault != "" && !hasNoInstance(ev, at) {
			cause = fault
		}
		if cause != "" {
			f.links = append(f.links, Link{Addr: at, Open: cause})
		}
	}
}

func hasNoInstance(ev *eval.Evaluator, at addr.Instance) bool {
	return at.Module.IsRoot() && ev.Task().Fate(at).Gone()
}

// describe leaves out the details of an error, which may quote a value.
func describe(diags hcl.Diagnostics) string {
	first := diags[slices.IndexFunc(diags, func(d *hcl.Diagnostic) bool { return d.Severity == hcl.DiagError })]
	if first.Subject == nil {
		return "it cannot be evaluated: " + first.Summary
	}
	return fmt.Sprintf("it cannot be evaluated: %s, at %s:%d", first.Summary, first.Subject.Filename, first.Subject.Start.Line)
}

func (f *linkFinder) input(v *config.Variable) (eval.Input, bool) {
	if input, given := f.root.Dir.Inputs.For(v); given || v.Default.Type() != cty.NilType {
		return input, given
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unset["var."+v.Name] = true
	return eval.Input{Value: cty.DynamicVal}, true
}

func (f *linkFinder) Resource(in *eval.Instance) eval.Result {
	if ref.IsRemoteState(in.Addr.Resource) {
		link := f.evaluate(in)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.links = append(f.links, link)
	}
	return eval.Result{Value: cty.DynamicVal}
}

func (f *linkFinder) evaluate(in *eval.Instance) Link {
	link := Link{Addr: in.Addr}
	in.Demand()
	if !in.Evaluable() {
		link.Open = "it refers to something that is not declared, or to a module that is not installed"
		return link
	}
	arguments, diags := builtin.RemoteStateSchema().Decode(in.Body, in.Context())
	if diags.HasErrors() {
		link.Open = describe(diags)
		return link
	}
	link.Secret = value.Marked(arguments)
	arguments, _, _ = value.Unmark(arguments)
	place, unknown, err := f.root.placeOf(arguments)
	link.Place = place
	switch {
	case err != nil:
		link.Open = err.Error()
	case len(unknown) == 1:
		link.Open = "its " + unknown[0] + " is" + notKnown
	case len(unknown) > 1:
		link.Open = "its " + strings.Join(unknown, " and ") + " are" + notKnown
	case !place.Complete():
		link.Open = "its config does not say in full where the state is"
	}
	if defaults := arguments.GetAttr("defaults"); defaults.IsKnown() && !defaults.IsNull() && value.Keyed(defaults.Type()) {
		link.Defaults = slices.Collect(maps.Keys(defaults.AsValueMap()))
	}
	return link
}

func (*linkFinder) Configure(*eval.ProviderBlock) provider.Provider { return nil }

func (*linkFinder) Schema(addr.Provider, addr.Resource) *schema.Resource { return nil }

func (*linkFinder) Functions(addr.Provider) (map[string]function.Function, error) {
	return nil, errors.New("no provider is started to find links")
}

// resolveLinks finds the root that each link leads to. A link that only nearly fits one is left open, and says so.
func (e *Estate) resolveLinks() {
	type label struct{ kind, name string }
	byPlace := map[backend.Place][]*Root{}
	byName := map[label][]*Root{}
	for _, r := range e.Roots {
		byPlace[r.Place] = append(byPlace[r.Place], r)
		if r.Place.Kind != "local" && r.Place.Name != "" {
			byName[label{r.Place.Kind, r.Place.Name}] = append(byName[label{r.Place.Kind, r.Place.Name}], r)
		}
	}
	for _, r := range e.Roots {
		for i := range r.Links {
			link := &r.Links[i]
			alike := byName[label{link.Place.Kind, link.Place.Name}]
			if exact := byPlace[link.Place]; link.Open == "" && exact != nil {
				link.To = exact[max(0, slices.IndexFunc(exact, func(r *Root) bool { return !r.Skipped() }))]
			} else {
				link.Open = doubt(*link, alike)
			}
		}
	}
}

// doubt says what keeps a link from leading to one of the roots whose states have its name. It is empty if it leads to none.
func doubt(link Link, alike []*Root) string {
	for _, other := range alike {
		switch {
		case link.Open != "" && len(alike) == 1:
			return link.Open + ". It may read " + other.Path
		case link.Open != "":
			return link.Open
		case !other.Place.Complete():
			return "it may read " + other.Path + ", whose backend block is partial; run init there, or give it backend_config in loam.hcl"
		case other.Place.Container == link.Place.Container:
			return "it may read " + other.Path + ", whose backend names its server in another way"
		}
	}
	return link.Open
}
