// Package estate finds the roots below a folder, and the links between them. It needs no credentials and no init.
package estate

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Estate is the roots at and below a folder. Paths are from that folder, with forward slashes.
type Estate struct {
	*Opener
	// Roots are in the order of their paths, and include those that are skipped.
	Roots []*Root
	// Strays are the folders with configuration that are neither root nor module.
	Strays []string
	// Called have a backend block, but a root calls them, so they count as modules.
	Called []string

	byPath map[string]*Root
}

// Root is one folder with a state of its own.
type Root struct {
	Path string
	Dir  *workdir.Dir
	// Tree lacks the modules that are not installed, which Uninstalled names.
	Tree        *config.Tree
	Uninstalled []string
	Place       backend.Place
	// Links are in address order.
	Links []Link
	After []*Root
	// Faults are the errors that keep it from being planned.
	Faults hcl.Diagnostics
	// Sharing is the one of those that says that another root has the same state, if any has.
	Sharing hcl.Diagnostics

	// declared is the backend that init would set up.
	declared workdir.Backend
}

// Skipped reports whether loam.hcl keeps the root out of every run.
func (r *Root) Skipped() bool { return r.Dir.Declared.Skip }

// Opener opens the folders of roots, so that they share what they can.
type Opener struct {
	Env       sys.Env
	variables []inputs.Flag
	shared    workdir.Shared
	parsed    config.Parsed
}

// NewOpener is for a command that works in the folder of env and was started in cwd. Its flags hold for every root.
func NewOpener(env sys.Env, cwd string, variables []inputs.Flag) *Opener {
	return &Opener{Env: env, variables: variables, shared: workdir.Shared{Files: loamfile.NewReader(env, cwd)}}
}

// Open gives a root's folder as if loam had been started there. The Dir is usable even with errors.
func (o *Opener) Open(path string) (*workdir.Dir, hcl.Diagnostics) {
	env := o.Env.In(filepath.FromSlash(path))
	env = env.With("PWD=" + env.Dir)
	parser := config.NewParser(env)
	parser.Shared = &o.parsed
	variables := slices.Clone(o.variables)
	for i, flag := range variables {
		if flag.File {
			variables[i].Text = o.FromRoot(env, flag.Text)
		}
	}
	dir, diags := o.shared.Open(env, env.Dir, parser, variables)
	if !filepath.IsLocal(dir.DataDir) {
		diags = append(diags, diag.Error(nil, "Roots would share a data folder",
			"TF_DATA_DIR is %s, which is not inside each root. Unset it, or make it a plain name.", dir.DataDir)...)
	}
	return dir, diags
}

// FromRoot gives the way from a root to a file that was named on the command line.
func (o *Opener) FromRoot(root sys.Env, file string) string {
	if relative, err := filepath.Rel(root.Dir, o.Env.Path(file)); err == nil {
		return relative
	}
	return o.Env.Path(file)
}

// Survey finds the roots. Overrides are values of -backend-config for each. A fault of one root is in that root,
// and an error here means that the estate as a whole cannot be worked on.
func (o *Opener) Survey(ctx context.Context, overrides []string) (*Estate, hcl.Diagnostics) {
	if _, diags := o.shared.Files.For(o.Env); diags.HasErrors() {
		return nil, diags
	}
	folders, err := configFolders(ctx, o.Env)
	if err != nil {
		return nil, diag.Failure("Roots cannot be found", err)
	}
	candidates := make([]candidate, len(folders))
	inParallel(len(folders), func(i int) { candidates[i] = o.examine(folders[i]) })
	for _, c := range candidates {
		if c.unreadable.HasErrors() {
			return nil, c.unreadable
		}
	}
	e := &Estate{Opener: o, byPath: map[string]*Root{}}
	e.sortOut(candidates)
	if len(e.Roots) == 0 {
		return nil, noRoots(e.Strays)
	}
	for _, r := range e.Roots {
		e.byPath[r.Path] = r
	}
	inParallel(len(e.Roots), func(i int) {
		e.Roots[i].locate(o, overrides)
		e.Roots[i].findLinks(ctx)
	})
	if err := ctx.Err(); err != nil {
		return nil, diag.Error(nil, "The search for roots was interrupted", "Nothing has been changed.")
	}
	e.resolveLinks()
	e.refuseSharedStates()
	return e, slices.Concat(e.resolveAfter(), e.shareVariables())
}

func noRoots(strays []string) hcl.Diagnostics {
	hint := ""
	if strays != nil {
		hint = " These have configuration, but neither:" + diag.List(strays)
	}
	return diag.Error(nil, "No roots found",
		"A root is a folder at or below this one that has a backend or cloud block, or that a root block in %s "+
			"names.%s", loamfile.Name, hint)
}

// Root is the root at a path, or nil.
func (e *Estate) Root(path string) *Root { return e.byPath[path] }

// Reopen reads a root's folder anew, for work that may change its files.
func (e *Estate) Reopen(root *Root) (*workdir.Dir, hcl.Diagnostics) {
	dir, diags := e.Open(root.Path)
	dir.Inputs.Elsewhere = root.Dir.Inputs.Elsewhere
	return dir, diags
}

// PassedOver names the folders that might have been meant as roots.
func (e *Estate) PassedOver() (notes []string) {
	if e.Strays != nil {
		notes = append(notes, "These folders have configuration and no backend block, and nothing calls them, so they are passed over:"+
			diag.List(e.Strays))
	}
	if e.Called != nil {
		notes = append(notes, "These folders have a backend block, but a root calls them as modules, so their own states are passed over:"+
			diag.List(e.Called))
	}
	return notes
}

func inParallel(n int, do func(i int)) {
	var group spawn.ErrGroup
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

// refuseSharedStates breaks each root whose plan would delete what another has made.
func (e *Estate) refuseSharedStates() {
	users := map[backend.Place][]*Root{}
	for _, r := range e.Roots {
		if r.Place.Complete() && !r.Skipped() {
			users[r.Place] = append(users[r.Place], r)
		}
	}
	for _, sharing := range users {
		if len(sharing) > 1 {
			fault := SharedState(Paths(sharing))
			for _, r := range sharing {
				r.Faults = append(r.Faults, fault...)
				r.Sharing = fault
			}
		}
	}
}

// SharedState is the error of roots that keep their state in one place.
func SharedState(paths []string) hcl.Diagnostics {
	return diag.Error(nil, "Roots share one state",
		"Each of these would delete what the others make:%s\n\nGive each a state of its own in its backend block, or skip all but "+
			"one in %s.",
		diag.List(paths), loamfile.Name)
}

// Paths are those of some roots.
func Paths(roots []*Root) []string {
	paths := make([]string, len(roots))
	for i, r := range roots {
		paths[i] = r.Path
	}
	return paths
}

func (e *Estate) resolveAfter() hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, r := range e.Roots {
		for _, text := range r.Dir.Declared.After {
			path := filepath.ToSlash(filepath.Join(r.Path, text))
			other := e.byPath[path]
			outside := path == ".." || strings.HasPrefix(path, "../")
			_, err := e.Env.Stat(path)
			switch {
			case other == r, outside && err == nil:
			case other != nil:
				r.After = append(r.After, other)
			default:
				diags = append(diags, diag.Error(&r.Dir.Declared.AfterRange, "No such root",
					"From %s, %q leads to %s, which is not a root.%s", r.Path, text, path, diag.Suggest(path, Paths(e.Roots)))...)
			}
		}
	}
	if _, err := Arrange(len(e.Roots), e.Edges()); err != nil {
		diags = append(diags, err.About(Paths(e.Roots))...)
	}
	return diag.Tidy(diags)
}

// shareVariables lets a value that is given to all roots be for only some of them.
func (e *Estate) shareVariables() hcl.Diagnostics {
	trees := make([]*config.Tree, len(e.Roots))
	for i, r := range e.Roots {
		trees[i] = r.Tree
	}
	declared := Variables(trees)
	for _, r := range e.Roots {
		r.Dir.Inputs.Elsewhere = declared
	}
	return e.CheckVariables(declared)
}

// Variables is the set of those that any of some root modules declares.
func Variables(trees []*config.Tree) map[string]bool {
	declared := map[string]bool{}
	for _, tree := range trees {
		for name := range tree.Variables {
			declared[name] = true
		}
	}
	return declared
}

// Given is the set of variables that a -var gives a value.
func (o *Opener) Given() map[string]bool {
	given := map[string]bool{}
	for _, flag := range o.variables {
		if name, named := flag.Name(); named {
			given[name] = true
		}
	}
	return given
}

// CheckVariables refuses a -var that no root declares.
func (o *Opener) CheckVariables(declared map[string]bool) hcl.Diagnostics {
	var diags hcl.Diagnostics
	giver := "-var"
	if slices.ContainsFunc(o.variables, func(f inputs.Flag) bool { return f.Value != nil }) {
		giver = "The program"
	}
	for _, name := range slices.Sorted(maps.Keys(o.Given())) {
		if !declared[name] {
			diags = append(diags,
				diag.Error(nil, "Value for undeclared variable", "%s gives a value to %q, but no root has such a variable.%s",
					giver, name, diag.Suggest(name, slices.Collect(maps.Keys(declared))))...)
		}
	}
	return diags
}

// Matches reports whether a value of -root takes in a path.
func Matches(pattern, path string) bool {
	return loamfile.Matches(filepath.ToSlash(filepath.Clean(pattern)), path)
}

// Pick gives the roots that match any of the patterns, or all with none. Those that are skipped are never picked.
func (e *Estate) Pick(patterns []string) ([]*Root, error) {
	matched := map[*Root]bool{}
	for _, given := range patterns {
		pattern := filepath.ToSlash(filepath.Clean(given))
		matching := slices.DeleteFunc(slices.Clone(e.Roots), func(r *Root) bool { return !Matches(given, r.Path) })
		if exact := e.byPath[pattern]; exact != nil {
			matching = []*Root{exact}
		}
		switch {
		case given == "":
			return nil, fmt.Errorf("-root is empty; to take all roots, leave it out")
		case len(matching) == 0:
			return nil, fmt.Errorf("-root=%s matches no root.%s \"loam roots\" lists them", given, diag.Suggest(pattern, Paths(e.Roots)))
		case !slices.ContainsFunc(matching, func(r *Root) bool { return !r.Skipped() }):
			return nil, fmt.Errorf("-root=%s matches only roots that %s skips", given, loamfile.Name)
		}
		for _, r := range matching {
			matched[r] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(e.Roots), func(r *Root) bool { return r.Skipped() || len(patterns) > 0 && !matched[r] }), nil
}
