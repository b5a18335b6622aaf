package testfile

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// DefaultDir is searched for test files, beside the working folder, unless the user names another.
const DefaultDir = "tests"

// Suite is test files, in order of name.
type Suite []*File

// Find names the test files of the root module and of the test folder, in order.
func Find(env sys.Env, root, testDir string) ([]string, hcl.Diagnostics) {
	var names []string
	var diags hcl.Diagnostics
	if !filepath.IsAbs(testDir) {
		testDir = filepath.Join(root, testDir)
	}
	root = path.Clean(filepath.ToSlash(root))
	testDir = path.Clean(filepath.ToSlash(testDir))
	for _, dir := range slices.Compact([]string{root, testDir}) {
		entries, err := env.ReadDir(dir)
		switch info, _ := env.Stat(dir); {
		case errors.Is(err, fs.ErrNotExist) || info != nil && !info.IsDir():
			if dir != path.Join(root, DefaultDir) {
				diags = append(diags, diag.Warning(nil, "Test directory does not exist", "There is no folder %s.", dir)...)
			}
		case err != nil:
			diags = append(diags, diag.Failure("Test directory cannot be read", err)...)
		}
		for _, entry := range entries {
			stem, kind, format := split(entry.Name())
			if kind == "" || entry.IsDir() || strings.HasPrefix(stem, ".") {
				continue
			}
			if _, err := env.Stat(path.Join(dir, stem+".tofutest"+format)); kind == ".tofutest" || err != nil {
				names = append(names, path.Join(dir, entry.Name()))
			}
		}
	}
	slices.Sort(names)
	return names, diags
}

// split takes the name of a test file apart. The kind is empty for any other name.
func split(name string) (stem, kind, format string) {
	format = path.Ext(name)
	stem = strings.TrimSuffix(name, format)
	kind = path.Ext(stem)
	if format != ".hcl" && format != ".json" || kind != ".tftest" && kind != ".tofutest" {
		return name, "", ""
	}
	return strings.TrimSuffix(stem, kind), kind, format
}

// HoldsTests reports whether a file, by its name, is a test file or a source of mocks.
func HoldsTests(name string) bool {
	_, kind, _ := split(name)
	return kind != "" || isMockFile(name)
}

// Load reads test files. After errors, the suite holds what could be made out.
func Load(env sys.Env, parser *config.Parser, names []string) (Suite, hcl.Diagnostics) {
	d := &decoder{env: env, parser: parser}
	var suite Suite
	for _, name := range names {
		suite = append(suite, d.file(name))
	}
	return suite, d.Diags
}

// LoadHelpers gives each helper module its tree.
func (s Suite) LoadHelpers(dir *workdir.Dir, locate workdir.Locator) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for f, run := range s.helped() {
		h := run.Helper
		h.Call = callOf(f, run)
		folder, _, err := locate(h.Call, h.Source, h.Version, ".")
		if err != nil {
			diags = append(diags, diag.Map(diag.Failure("Module is not available", err), func(d *hcl.Diagnostic) {
				d.Subject = &h.Range
			})...)
			continue
		}
		var more hcl.Diagnostics
		h.Tree, more = dir.LoadWith(folder, locate.Under(h.Call))
		diags = append(diags, more...)
	}
	return diag.Tidy(diags)
}

// callOf is the name under which the peers record a helper module, so that a folder which they initialised works as it is.
func callOf(f *File, run *Run) addr.Module {
	var call addr.Module
	for _, part := range f.Path() {
		call = call.Child(part)
	}
	return call.Child(run.Name)
}

// Path names the file as the peers do among modules: tests/a.tftest.hcl is test, tests, a.
func (f *File) Path() []string {
	stem, _, _ := split(f.Name)
	return strings.FieldsFunc("test."+stem, func(r rune) bool { return strings.ContainsRune("/.:", r) })
}

func (s Suite) helped() iter.Seq2[*File, *Run] {
	return func(yield func(*File, *Run) bool) {
		for _, f := range s {
			for _, run := range f.Runs {
				if run.Helper != nil && !yield(f, run) {
					return
				}
			}
		}
	}
}

// Helpers lists the trees of the helper modules, one for each folder.
func (s Suite) Helpers() []*config.Tree {
	var trees []*config.Tree
	seen := map[string]bool{}
	for _, run := range s.helped() {
		if tree := run.Helper.Tree; tree != nil && !seen[tree.Dir] {
			seen[tree.Dir] = true
			trees = append(trees, tree)
		}
	}
	return trees
}

// Host has the helpers choose the hosts of providers as the root does.
func (s Suite) Host(root *config.Tree) {
	for _, run := range s.helped() {
		run.Helper.Tree.Host = root.Host
	}
}

// Require adds the providers that the tests need, with the root's choice of hosts.
// A test's provider block that no module uses is never evaluated, so it needs nothing.
func (s Suite) Require(root *config.Tree, required map[addr.Provider][]string) {
	s.Host(root)
	for _, run := range s.helped() {
		for p, constraints := range run.Helper.Tree.RequiredProviders() {
			required[p] = append(required[p], constraints...)
		}
	}
	for p, constraints := range required {
		slices.Sort(constraints)
		required[p] = slices.Compact(constraints)
	}
}
