package estate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/project/provenance"
)

// Changed gives those of some roots that read a file which differs from a git ref. A root that has been removed is an error.
func (e *Estate) Changed(ctx context.Context, roots []*Root, ref string) ([]*Root, hcl.Diagnostics) {
	d, err := e.differences(ctx, ref)
	if err != nil {
		return nil, diag.Failure("Changes cannot be found", err)
	}
	if diags := e.refuseRemovedRoots(ctx, d); diags.HasErrors() {
		return nil, diags
	}
	owners := map[string]bool{}
	for _, r := range e.Roots {
		owners[r.Dir.Env.Dir] = true
	}
	// A file counts for the nearest root above it, and not for those that this one lies in.
	touched := map[string]bool{}
	for _, file := range d.files {
		folder := file
		for !owners[folder] && filepath.Dir(folder) != folder {
			folder = filepath.Dir(folder)
		}
		touched[folder] = true
	}
	picked := make([]bool, len(roots))
	inParallel(len(roots), func(i int) {
		r := roots[i]
		// What a broken root reads cannot be told in full, and the change may be what broke it.
		picked[i] = touched[r.Dir.Env.Dir] || len(d.files) > 0 && (r.Faults.HasErrors() || r.hasOpenLink() || r.reads().touchedBy(d))
	})
	var changed []*Root
	for i, r := range roots {
		if picked[i] {
			changed = append(changed, r)
		}
	}
	return changed, nil
}

func (r *Root) hasOpenLink() bool {
	return slices.ContainsFunc(r.Links, func(link Link) bool { return link.Open != "" })
}

// differences are the files that differ from a commit, or have differed since.
type differences struct {
	top, commit string
	// files are absolute, and sorted.
	files []string
}

func (e *Estate) differences(ctx context.Context, ref string) (differences, error) {
	d := differences{top: provenance.RepositoryTop(e.Env.Dir)}
	if d.top == "" {
		return d, errors.New("-changed compares with git, and this folder is in no repository")
	}
	if ref == "" {
		return d, errors.New("-changed is empty; name a git ref, or leave it out to take all roots")
	}
	env := e.Env.In(d.top)
	commit, err := git(ctx, env, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return d, fmt.Errorf("git knows no commit %q; in a shallow clone, fetch it first", ref)
	}
	d.commit = strings.TrimSpace(string(commit))
	edited, err := gitNames(ctx, env, "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", d.commit, "--")
	if err != nil {
		return d, err
	}
	// A commit that has been reverted since may have been applied. The first of a shallow clone would seem to add every file.
	passing, err := gitNames(ctx, env, "-c", "log.showRoot=false", "log", "-z", "--format=", "--name-only", "--no-renames",
		"--no-show-signature", "--first-parent", "-m", d.commit+"..HEAD", "--")
	if err != nil {
		return d, err
	}
	untracked, err := gitNames(ctx, env, "ls-files", "-z", "--others", "--exclude-standard")
	for _, name := range slices.Concat(edited, passing, slices.DeleteFunc(untracked, isWorkingFile)) {
		d.files = append(d.files, filepath.Join(d.top, name))
	}
	slices.Sort(d.files)
	d.files = slices.Compact(d.files)
	if err != nil {
		return d, err
	}
	tracked, err := gitNames(ctx, env, "ls-files", "-z", "--stage")
	var links []string
	for _, entry := range tracked {
		if info, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(info, symlinkMode) {
			links = append(links, filepath.Join(d.top, name))
		}
	}
	d.addLinks(links)
	return d, err
}

const symlinkMode = "120000"

// addLinks counts a symbolic link as differing if what it leads to does, through any number of others.
func (d *differences) addLinks(links []string) {
	for known := -1; known < len(d.files); {
		known = len(d.files)
		var differing []string
		links = slices.DeleteFunc(links, func(link string) bool {
			target, err := os.Readlink(link)
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(link), target)
			}
			differs := err == nil && (d.has(target) || d.hasUnder(target+string(filepath.Separator)))
			if differs {
				differing = append(differing, link)
			}
			return differs
		})
		d.files = append(d.files, differing...)
		slices.Sort(d.files)
	}
}

// isWorkingFile picks what init and apply leave in a root, which a repository may not have been told to ignore.
func isWorkingFile(name string) bool {
	return strings.Contains("/"+name, "/.terraform") || strings.Contains(filepath.Base(name), ".tfstate")
}

// has reports whether a file differs, or a link or submodule on the way to it.
func (d differences) has(path string) bool {
	for ; len(path) > len(d.top); path = filepath.Dir(path) {
		if _, found := slices.BinarySearch(d.files, path); found {
			return true
		}
	}
	return false
}

// hasUnder reports whether any path that starts with some text differs.
func (d differences) hasUnder(prefix string) bool {
	i, _ := slices.BinarySearch(d.files, prefix)
	return i < len(d.files) && strings.HasPrefix(d.files[i], prefix)
}

// readings are the absolute paths that a root's plan depends on.
type readings struct{ files, prefixes []string }

func (r readings) touchedBy(d differences) bool {
	return slices.ContainsFunc(r.files, d.has) || slices.ContainsFunc(r.prefixes, d.hasUnder)
}

func (r *Root) reads() readings {
	env := r.Dir.Env
	all := readings{files: slices.Clone(r.Dir.Declared.Files)}
	// A path counts as it is spelled and as it is found, since either the link or its target may have changed.
	spellings := func(path string) []string {
		return []string{filepath.Clean(env.Path(path)), durable.RealPath(env, path)}
	}
	for name := range maps.Keys(r.Dir.Parser.Sources()) {
		all.files = append(all.files, spellings(name)...)
	}
	for tree := range r.Tree.All() {
		if tree.Parent != nil {
			folders := spellings(tree.Dir)
			if isLocal(tree.Source) {
				folders = append(folders, filepath.Join(env.Path(tree.Parent.Dir), tree.Source))
			}
			for _, folder := range folders {
				all.files = append(all.files, folder)
				all.prefixes = append(all.prefixes, folder+string(filepath.Separator))
			}
		}
		for _, input := range r.fileInputs(tree) {
			switch {
			case input.whole:
				all.files = append(all.files, spellings(input.path)...)
			case input.path == "":
				all.prefixes = append(all.prefixes, "")
			default:
				all.prefixes = append(all.prefixes, spellings(input.path)...)
			}
		}
	}
	return all
}
