package cli

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

func pickFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("root", "take only the roots whose paths match `GLOB`"),
		stringFlag("changed", "take only the roots that read a file which differs from the git `REF`, and readers of what changes"),
	}
}

// estateFlags are those of every command that can work on several roots.
func estateFlags() []cli.Flag {
	return append(pickFlags(),
		boolFlag("all", "work on every root at or below this folder"),
		&cli.IntFlag{
			Name: "roots-at-once", Usage: "have up to `N` roots open, in place of as many as memory allows", Local: true,
			Validator: func(n int) error {
				if n < 0 {
					return errors.New("it must be at least 1, or 0 for the default")
				}
				return nil
			},
		},
	)
}

func handoffFlag() cli.Flag {
	return stringFlag("handoff", "as a job of a pipeline, pass actions and outputs to other jobs through the folder `DIR`")
}

func lastPassFlag() cli.Flag {
	return boolFlag("last-pass", "as the last job of a pipeline, take the roots with deletes that have waited")
}

// wantsEstate reports whether the command is for several roots. With a Spec, -all is Kusion's, which asks for every diff.
func (a *app) wantsEstate() bool {
	return a.cmd.Bool("all") && !a.cmd.IsSet("spec-file") ||
		slices.ContainsFunc([]string{"root", "changed", "handoff", "last-pass"}, a.cmd.IsSet)
}

// oneRootFlags name something that each root has for itself.
var oneRootFlags = []string{
	"target", "target-file", "exclude", "exclude-file", "replace", "invoke", "from-state", "generate-config-out", "generate-moved-out",
	"spec-file", "o",
	"state", "state-out", "backup", "from-module", "raw", "watch", "timeout",
}

// fitsEstate refuses what makes sense only for one root.
func fitsEstate(a *app) bool {
	if i := slices.IndexFunc(oneRootFlags, a.cmd.IsSet); i >= 0 {
		a.misuse("-%s is for one root, so it does not go with several. Run the command in that root's folder.", oneRootFlags[i])
		return false
	}
	return true
}

// picked is an estate, and the roots that the flags choose.
type picked struct {
	*estate.Estate
	roots []*estate.Root
	// readers are those downstream that -changed takes in if an output which they read changes.
	readers []*estate.Root
	// allowed are those that -changed has chosen from.
	allowed []*estate.Root
}

// pickRoots finds the roots. It takes the values of -root and of -backend-config.
func pickRoots(a *app, patterns, overrides []string) (picked, bool) {
	if !fitsEstate(a) {
		return picked{}, false
	}
	e, diags := estate.NewOpener(a.env, a.cwd, a.variables).Survey(a.ctx, overrides)
	if !a.report(diags) {
		return picked{}, false
	}
	allowed, err := e.Pick(patterns)
	if a.fail("Invalid command line", err) {
		return picked{}, false
	}
	if !a.cmd.IsSet("changed") {
		return picked{Estate: e, roots: allowed}, true
	}
	changed, diags := e.Changed(a.ctx, allowed, a.cmd.String("changed"))
	return picked{e, changed, intersection(e.Downstream(changed), allowed), allowed}, a.report(diags)
}

type behindFinder func(r *rollout.Rollout, roots, checkedLater []*estate.Root) ([]*estate.Root, hcl.Diagnostics)

// withBehind has -changed take in the roots that an earlier run has left behind. That reads states, which picking does not.
func (p picked) withBehind(a *app, find behindFinder) (picked, bool) {
	if !a.cmd.IsSet("changed") {
		return p, true
	}
	behind, diags := find(rollout.New(a.ctx, rollout.Settings{AtOnce: a.cmd.Int("roots-at-once")}), p.allowed, p.readers)
	p.roots = intersection(slices.Clone(p.allowed), slices.Concat(p.roots, behind))
	p.readers = intersection(p.Downstream(p.roots), p.allowed)
	return p, a.report(diags)
}

func intersection(some, others []*estate.Root) []*estate.Root {
	in := map[*estate.Root]bool{}
	for _, r := range others {
		in[r] = true
	}
	return slices.DeleteFunc(some, func(r *estate.Root) bool { return !in[r] })
}

// reachable is every root that a plan with the same flags may take in.
func (p picked) reachable() []*estate.Root {
	if p.readers != nil {
		return p.readers
	}
	return p.roots
}

// noteStrays names the folders that might have been meant as roots.
func (p picked) noteStrays(a *app) {
	if a.cmd.IsSet("root") {
		return
	}
	for _, note := range p.PassedOver() {
		a.ui.Note(note)
	}
}

// within is an app for one root. Its status is its own.
func (a *app) within(path string, dir *workdir.Dir) *app {
	sub := &app{
		env: dir.Env, program: a.program, prompter: a.prompter, cwd: dir.Cwd, parser: dir.Parser, root: dir,
		ctx: a.ctx, cmd: a.cmd, secrets: a.secrets,
	}
	sub.ui = a.ui.Within(path, sub.source)
	dir.Describe = func(ctx context.Context, s *state.State) ([]byte, error) { return describeState(ctx, sub, dir, s) }
	return sub
}

// eachRoot runs a command of one root in several, side by side. Each is opened anew, as the command may change its files.
func eachRoot(a *app, e *estate.Estate, roots []*estate.Root, run func(sub *app, root *estate.Root)) (failed []string) {
	var mu sync.Mutex
	rollout.New(a.ctx, rollout.Settings{AtOnce: a.cmd.Int("roots-at-once")}).Each(roots, func(root *estate.Root) {
		dir, diags := e.Reopen(root)
		sub := a.within(root.Path, dir)
		if a.ctx.Err() != nil {
			sub.status = statusFailed
		} else if sub.report(diags) {
			run(sub, root)
		}
		mu.Lock()
		defer mu.Unlock()
		if sub.status == statusFailed {
			failed = append(failed, root.Path)
			a.status = statusFailed
		}
	})
	slices.Sort(failed)
	return failed
}
