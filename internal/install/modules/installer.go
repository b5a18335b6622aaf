package modules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2/maybe"
	"github.com/rogpeppe/go-internal/robustio"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/install/cliconfig"
	"github.com/loam-iac/loam/internal/install/registry"
	"github.com/loam-iac/loam/internal/install/unpack"
)

// Event reports a call that is new or has changed. Dir is empty before a download, and set once the module is in place.
type Event struct {
	// Key is the call's names joined by dots. Source has no secrets in it.
	Key, Source, Version, Dir string
	// Cached is set with Dir if the package came from the user's cache.
	Cached bool
}

// Options adjust an Installer.
type Options struct {
	// Upgrade fetches every remote module again, at its newest allowed version.
	Upgrade  bool
	Progress func(Event)
}

// Installer finds modules for one run of init or get, downloading those that are missing. It is safe for concurrent use.
type Installer struct {
	ctx     context.Context // the caller of Find has none to pass
	env     sys.Env
	dataDir string
	options Options
	client  *registry.Client

	mu      sync.Mutex
	records map[string]record
	// roots holds each call seen, with the folder of the package that it lies in, which is empty outside packages.
	roots     map[string]string
	versions  map[string][]string
	locations map[string]location
	// downloaded holds the folder of each package fetched in this run.
	downloaded map[string]string
	// ready holds the packages that Prefetch has put in the scratch folders.
	ready   map[string]fetched
	scratch []string
	// announced holds the calls whose download has been reported.
	announced map[string]bool
	// spelled holds the key of each call that has a package, by that key in lower case.
	spelled map[string]string
}

// location is a package and the host whose token goes with its download, if any.
type location struct {
	source
	tokenHost string
	// release is the registry module and version that named the package, if any did.
	release string
}

// NewInstaller starts from dataDir's manifest. Call Save when done, after a failure too.
func NewInstaller(ctx context.Context, dataDir string, config *cliconfig.Config, options Options) *Installer {
	records, _ := readManifest(config.Env, dataDir) // a damaged manifest only means that everything is fetched again
	if options.Progress == nil {
		options.Progress = func(Event) {}
	}
	return &Installer{
		ctx: ctx, env: config.Env, dataDir: dataDir, options: options, client: registry.New(config), records: records,
		roots: map[string]string{}, versions: map[string][]string{}, locations: map[string]location{}, downloaded: map[string]string{},
		ready: map[string]fetched{}, announced: map[string]bool{}, spelled: map[string]string{},
	}
}

// Find is Installed.Find, but installs the call's package where that would fail. Parents must be asked for first.
func (in *Installer) Find(call addr.Module, source, constraint, parentDir string) (dir, version string, err error) {
	r, err := parseRequest(source, constraint)
	if err != nil {
		return "", "", err
	}
	key := keyOf(call)
	if !filepath.IsLocal(key) || strings.ContainsAny(key, `/\`) {
		return "", "", fmt.Errorf("%q is not a valid module name", key)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	old := in.records[key]
	r.adoptHost(old)
	root := path.Join(filepath.ToSlash(in.dataDir), "modules", key)
	found := old
	cached := false
	switch {
	case r.local != "":
		root = in.roots[key[:max(strings.LastIndex(key, "."), 0)]]
		if root != "" && !staysInside(in.env, root, path.Join(parentDir, r.local)) {
			return "", "", fmt.Errorf(
				"the path %q leads outside the package that this module came in; name the whole package and put the subfolder after \"//\"",
				r.local,
			)
		}
		found = record{Key: key, Source: r.String()}
		found.Dir, err = localDir(in.env, parentDir, r.local)
	case in.sharesFolder(key, root):
		delete(in.records, key)
		return "", "", fmt.Errorf("this file system ignores case, so the modules %q and %q would share a folder; rename one",
			in.spelled[strings.ToLower(key)], key)
	case in.options.Upgrade || r.unmetBy(in.env, old) != nil:
		old = record{}
		found, cached, err = in.install(key, r, root)
	}
	if err != nil {
		return "", "", err
	}
	in.records[key] = found
	in.roots[key] = root
	if r.local == "" {
		in.spelled[strings.ToLower(key)] = key
	}
	if found != old {
		in.options.Progress(Event{key, r.shown(), found.Version, found.Dir, cached})
	}
	return found.Dir, found.Version, nil
}

// sharesFolder reports whether root is where an earlier call, whose name differs only in case, has its package.
func (in *Installer) sharesFolder(key, root string) bool {
	other, found := in.spelled[strings.ToLower(key)]
	if !found || other == key {
		return false
	}
	own, errOwn := os.Lstat(in.env.Path(root))
	others, errOthers := os.Lstat(in.env.Path(in.roots[other]))
	return errOwn == nil && errOthers == nil && os.SameFile(own, others)
}

// staysInside allows for a root that is a link, whose modules may be named by either path.
func staysInside(env sys.Env, root, dir string) bool {
	real, _ := env.Resolve(root)
	return slices.ContainsFunc([]string{root, real}, func(base string) bool {
		rel, err := filepath.Rel(base, dir)
		return base != "" && err == nil && filepath.IsLocal(rel)
	})
}

func (in *Installer) announce(key string, r request, version string) {
	if !in.announced[key] {
		in.announced[key] = true
		in.options.Progress(Event{Key: key, Source: r.shown(), Version: version})
	}
}

func (in *Installer) install(key string, r request, root string) (found record, cached bool, err error) {
	loc, chosen, err := in.locate(r)
	if err != nil {
		return record{}, false, err
	}
	in.announce(key, r, chosen)
	pkg := loc
	pkg.subdir = ""
	err = unpack.Replace(in.env.Path(root), func(staged string) error {
		cached, err = in.fetchOnce(pkg, staged)
		if err != nil {
			return fmt.Errorf("fetch %s: %w", pkg.shown(), err)
		}
		loc.subdir, err = findSubdir(staged, loc.subdir)
		if err != nil {
			return err
		}
		return in.forget(key)
	})
	if err != nil {
		return record{}, false, err
	}
	in.downloaded[pkg.key()] = in.env.Path(root)
	return record{key, r.String(), chosen, path.Join(root, loc.subdir)}, cached, nil
}

// forget comes before a package is replaced, so that a run which dies before Save leaves no record of what is gone.
func (in *Installer) forget(key string) error {
	delete(in.records, key)
	if err := os.Remove(in.env.Path(ManifestPath(in.dataDir))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (in *Installer) fetchOnce(pkg location, dir string) (cached bool, err error) {
	if first, ok := in.downloaded[pkg.key()]; ok && pkg.method() != "file" {
		return false, unpack.Copy(first, dir)
	}
	if ready, ok := in.ready[pkg.key()]; ok {
		delete(in.ready, pkg.key())
		return ready.cached, robustio.Rename(ready.dir, dir)
	}
	return in.fetchShared(pkg, dir)
}

// findSubdir expands a pattern such as "*", which archives with one top folder are addressed by.
func findSubdir(root, subdir string) (string, error) {
	if subdir == "" || isDir(filepath.Join(root, subdir)) {
		return subdir, nil
	}
	matches, _ := fs.Glob(os.DirFS(root), subdir) // a bad pattern matches nothing
	matches = slices.DeleteFunc(matches, func(m string) bool { return !isDir(filepath.Join(root, m)) })
	if len(matches) != 1 {
		return "", fmt.Errorf("the package has %d folders that match %q, and must have one", len(matches), subdir)
	}
	return matches[0], nil
}

// Save writes the manifest. If the whole tree was walked, calls that were not asked for are left out of it.
func (in *Installer) Save(wholeTree bool) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	clear(in.ready)
	for _, dir := range in.scratch {
		_ = os.RemoveAll(dir) // nothing refers to it
	}
	m := manifest{[]record{{Dir: "."}}}
	mode := fs.FileMode(0o644)
	for _, key := range slices.Sorted(maps.Keys(in.records)) {
		if _, seen := in.roots[key]; key == "" || wholeTree && !seen {
			continue
		}
		r := in.records[key]
		m.Modules = append(m.Modules, r)
		if s, err := parseSource(r.Source); err == nil && s.mayHoldSecret() {
			mode = 0o600
		}
	}
	file := in.env.Path(ManifestPath(in.dataDir))
	if len(m.Modules) == 1 && !isDir(filepath.Dir(file)) {
		return nil
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return maybe.WriteFile(file, text, mode)
}
