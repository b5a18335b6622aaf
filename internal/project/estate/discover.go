package estate

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// configFolders lists, in order, the folders that hold configuration and are neither hidden nor ignored by git.
func configFolders(ctx context.Context, env sys.Env) ([]string, error) {
	ignored, err := ignoredFolders(ctx, env)
	if err != nil {
		return nil, err
	}
	dataDir := filepath.ToSlash(filepath.Clean(workdir.DataDir(env)))
	found := map[string]bool{}
	err = fs.WalkDir(os.DirFS(env.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(path.Base(name), ".")
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			if !hidden && config.IsFile(name) {
				found[path.Dir(name)] = true
			}
		case hidden || ignored[name] || strings.HasSuffix("/"+name, "/"+dataDir):
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return slices.Sorted(maps.Keys(found)), err
}

// candidate is a folder with configuration. Its root is nil unless it has a backend, may have one, or is named.
type candidate struct {
	path, real string
	root       *Root
	// doubtful marks a root that is one only because its terraform block cannot be made out.
	doubtful bool
	// calls are the real paths of the modules that it calls.
	calls []string
	// unreadable are the faults of a loam.hcl, without which it cannot be told what the folder is.
	unreadable hcl.Diagnostics
}

// storageBlock finds, in a file that cannot be parsed, what would make its folder a root.
var storageBlock = regexp.MustCompile(`(?m)^[^#/\n]*\b(backend\s+"|cloud\s*\{)|"(backend|cloud)"\s*:\s*[\[{]`)

// hasStorageBlock goes by the text, for files that do not parse.
func hasStorageBlock(dir *workdir.Dir) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(dir.Parser.ModuleSources())), storageBlock.Match)
}

func (o *Opener) examine(folder string) candidate {
	dir, diags := o.Open(folder)
	c := candidate{path: folder, real: dir.Env.Dir}
	_, c.unreadable = o.shared.Files.For(dir.Env)
	m, faults := dir.Parser.Module(".")
	hidden := faults.HasErrors() && hasStorageBlock(dir)
	evident := m.Backend != nil || dir.Declared.Named || hidden
	c.doubtful = !evident && faults.HasErrors() && dir.Parser.HasGarbledSettings(".")
	if !evident && !c.doubtful {
		for _, call := range m.Calls {
			if source := constantSource(call); source != "" {
				c.calls = append(c.calls, durable.RealPath(dir.Env, source))
			}
		}
		return c
	}
	c.root = &Root{Path: folder, Dir: dir}
	c.root.Faults = diag.Errors(diag.Tidy(append(diags, c.root.load()...)))
	for tree := range c.root.Tree.All() {
		if tree.Parent != nil {
			c.calls = append(c.calls, durable.RealPath(dir.Env, tree.Dir))
		}
	}
	return c
}

func constantSource(call *config.Call) string {
	if call.Source == nil {
		return ""
	}
	v, diags := bound.Constant(call.Source)
	if diags.HasErrors() || v.Type() != cty.String || v.IsNull() || !isLocal(v.AsString()) {
		return ""
	}
	return v.AsString()
}

func isLocal(source string) bool {
	source = strings.ReplaceAll(source, `\`, "/") + "/"
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

// load passes over the modules that init has yet to fetch.
func (r *Root) load() hcl.Diagnostics {
	installed := modules.NewInstalled(r.Dir.Env, r.Dir.DataDir)
	var diags hcl.Diagnostics
	r.Tree, diags = r.Dir.LoadWith(".", func(call addr.Module, source, constraint, parentDir string) (string, string, error) {
		dir, version, err := installed.Find(call, source, constraint, parentDir)
		if err != nil && !isLocal(source) {
			r.Uninstalled = append(r.Uninstalled, string(call))
			return "", "", nil
		}
		return dir, version, err
	})
	return diags
}

// sortOut leaves as roots those that no root calls. A wrapper or an example that calls one does not unmake it,
// unless it is doubtful.
func (e *Estate) sortOut(candidates []candidate) {
	called := map[string]bool{}
	for _, c := range candidates {
		for _, module := range c.calls {
			called[module] = called[module] || module != c.real
		}
	}
	calledByRoot := map[string]bool{}
	for i := range candidates {
		c := &candidates[i]
		if c.doubtful && called[c.real] {
			c.root = nil
		}
		for _, module := range c.calls {
			calledByRoot[module] = calledByRoot[module] || c.root != nil && module != c.real
		}
	}
	for _, c := range candidates {
		switch {
		case c.root != nil && !calledByRoot[c.real]:
			e.Roots = append(e.Roots, c.root)
		case c.root != nil && c.root.Tree.Backend != nil:
			e.Called = append(e.Called, c.path)
		case !called[c.real]:
			e.Strays = append(e.Strays, c.path)
		}
	}
}
