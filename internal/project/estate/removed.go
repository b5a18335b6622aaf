package estate

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
	"github.com/loam-iac/loam/internal/state/backend/local"
	"github.com/loam-iac/loam/internal/state/store"
)

// refuseRemovedRoots finds the folders that were roots at the commit, and whose objects nothing would now manage.
func (e *Estate) refuseRemovedRoots(ctx context.Context, d differences) hcl.Diagnostics {
	folders := map[string]bool{}
	for _, file := range d.files {
		below, err := filepath.Rel(e.Env.Dir, filepath.Dir(file))
		below = filepath.ToSlash(below)
		hidden := below != "." && strings.Contains("/"+below, "/.")
		if err == nil && !hidden && config.IsFile(file) && e.byPath[below] == nil {
			folders[below] = true
		}
	}
	for _, folder := range e.Called {
		folders[folder] = true
	}
	var removed []string
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		was, err := e.formerRoot(ctx, d, folder)
		if err != nil {
			return diag.Failure("Changes cannot be found", err)
		}
		if was != nil && !e.accountsFor(ctx, was, folder) {
			removed = append(removed, folder)
		}
	}
	if removed == nil {
		return nil
	}
	return diag.Error(nil, "A root was removed",
		"These were roots at %.12s and are not now, so nothing would manage what they have made:%s\n\n"+
			"Put each back, and first destroy its objects or move them to another root. If that is done, run without -changed.",
		d.commit, diag.List(removed))
}

// formerRoot gives the settings that a folder had at the commit, or nil if it was no root.
func (e *Estate) formerRoot(ctx context.Context, d differences, folder string) (*config.Module, error) {
	fromTop, err := filepath.Rel(d.top, filepath.Join(e.Env.Dir, folder))
	if err != nil {
		return nil, err
	}
	env := e.Env.In(d.top).With("GIT_LITERAL_PATHSPECS=1")
	names, err := gitNames(ctx, env, "ls-tree", "-z", "--name-only", d.commit, "--", filepath.ToSlash(fromTop)+"/")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !config.IsFile(name) }) {
		files[path.Base(name)], err = d.formerText(ctx, env, name)
		if err != nil {
			return nil, err
		}
	}
	m, _ := config.NewSnapshotParser(files).Settings(".") // what was broken then may still have had a state
	if m.Backend != nil {
		if slices.Contains(e.Called, folder) && e.wasCalled(ctx, d, folder) {
			return nil, nil
		}
		return m, nil
	}
	if len(files) == 0 || config.NewParser(e.Env).HasFiles(folder) {
		return nil, nil
	}
	if named, err := d.wasNamed(ctx, env, fromTop); !named {
		return nil, err
	}
	return m, nil
}

// formerText is empty for what was no file at the commit. The name is from the top of the repository, where env is.
func (d differences) formerText(ctx context.Context, env sys.Env, name string) ([]byte, error) {
	text, err := git(ctx, env, "cat-file", "blob", d.commit+":"+name)
	if err == nil {
		return text, nil
	}
	entry, listErr := git(ctx, env, "ls-tree", d.commit, "--", name)
	if kind, _, _ := strings.Cut(string(entry), "\t"); listErr != nil || strings.Contains(kind, " blob ") {
		return nil, err
	}
	return nil, nil
}

// wasCalled reports whether any configuration at the commit had a source that ends in the folder's name.
func (e *Estate) wasCalled(ctx context.Context, d differences, folder string) bool {
	name := filepath.Base(filepath.Join(e.Env.Dir, folder))
	_, err := git(ctx, e.Env.In(d.top), "grep", "-q", "-F", "-e", "/"+name+`"`, "-e", "/"+name+`/"`, d.commit, "--", "*.tf*", "*.tofu*")
	return err == nil
}

// wasNamed reports whether a root block matched a folder at the commit. The folder's path is from the top of the repository.
func (d differences) wasNamed(ctx context.Context, env sys.Env, folder string) (bool, error) {
	for above := folder; ; above = filepath.Dir(above) {
		text, err := d.formerText(ctx, env, filepath.ToSlash(filepath.Join(above, loamfile.Name)))
		if err != nil {
			return false, err
		}
		below, _ := filepath.Rel(above, folder) // both are from the top
		if named := loamfile.Names(text, filepath.ToSlash(below)); named || above == "." {
			return named, nil
		}
	}
}

// accountsFor reports whether a former root's state has passed to a root that exists, or is known to hold no object.
func (e *Estate) accountsFor(ctx context.Context, was *config.Module, folder string) bool {
	if was.Backend == nil {
		return false
	}
	t, err := catalog.Lookup(was.Backend.Type)
	if err != nil {
		return false
	}
	settings, diags := t.Decode(was.Backend.Body, bound.Constant)
	if diags.HasErrors() {
		return false
	}
	if was.Backend.Type == "local" {
		settings = local.Anchored(settings, filepath.Join(e.Env.Dir, folder))
	}
	return e.hasMoved(t, settings) || holdsNothing(ctx, e, t, settings)
}

func (e *Estate) hasMoved(t *backend.Type, settings cty.Value) bool {
	return slices.ContainsFunc(e.Roots, func(r *Root) bool {
		place, err := t.Locate(r.Dir.Env, settings, r.Dir.Workspace)
		return err == nil && place.Complete() && place == r.Place
	})
}

// holdsNothing wants a state to be there, since to find none may only mean that it was looked for in the wrong place.
func holdsNothing(ctx context.Context, e *Estate, t *backend.Type, settings cty.Value) bool {
	b, err := t.Open(ctx, e.Env, settings)
	if err != nil {
		return false
	}
	defer func() { _ = b.Close() }() // nothing is pending on it
	workspaces, err := b.Workspaces(ctx)
	if err != nil {
		return false
	}
	found := false
	for _, workspace := range workspaces {
		s, err := store.Peek(ctx, b, workspace, nil)
		if err != nil || s != nil && HoldsObjects(s) {
			return false
		}
		found = found || s != nil
	}
	return found
}

// HoldsObjects reports whether a state has any managed object, or may have one that it does not track.
func HoldsObjects(s *state.State) bool {
	for a := range s.Objects {
		if a.Mode == addr.Managed {
			return true
		}
	}
	return len(s.Pending) > 0 || s.Run != nil
}
