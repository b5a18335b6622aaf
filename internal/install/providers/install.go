package providers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/install/cliconfig"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/registry"
)

const parallelDownloads = 8

// EventKind says what an Event reports.
type EventKind uint8

// The kinds of event.
const (
	// Searching begins the choice of a version. Detail holds the constraints.
	Searching EventKind = iota
	// Reused means that the package was installed already.
	Reused
	// Cached means that the package came from the plugin cache.
	Cached
	// Shared means that the package came from the user's cache.
	Shared
	// Waiting means that another run has the package's place in the user's cache.
	Waiting
	// Fetching begins the transfer of a package.
	Fetching
	// Downloading gives Done of Total bytes. Total is negative when unknown.
	Downloading
	// Fetched means that the package passed its checks. Detail holds the signing key's ID, if it was signed.
	Fetched
	// Warning holds a sentence for the user in Detail.
	Warning
)

// Event is a step in getting one provider.
type Event struct {
	Kind                      EventKind
	Provider                  addr.Provider
	Version, Platform, Detail string
	Done, Total               int64
}

// Options adjust the calls that fetch packages.
type Options struct {
	// Upgrade chooses versions afresh instead of keeping the locked ones.
	Upgrade bool
	// ReadOnly makes Install fail if the lock file's selections would have to change.
	ReadOnly bool
	// Methods, if any, replace the usual sources. See PluginDirs.
	Methods []cliconfig.Method
	// Progress, unless nil, gets one event at a time.
	Progress func(Event)
}

// PluginDirs gives the methods that -plugin-dir stands for.
func PluginDirs(dirs ...string) (methods []cliconfig.Method) {
	for _, dir := range dirs {
		methods = append(methods, cliconfig.Method{Kind: cliconfig.FilesystemMirror, Location: dir})
	}
	return methods
}

// Result is what Install chose.
type Result struct {
	// Lock is for the caller to write, and to put in Store.Lock. With ReadOnly it is the lock file as it was.
	Lock *lockfile.File
	// OnePlatform lists the providers newly locked with this platform's checksums alone.
	OnePlatform []addr.Provider
}

// run is one call's shared means.
type run struct {
	*Store
	options  Options
	methods  []cliconfig.Method
	client   *registry.Client
	progress sync.Mutex
	onDemand bool
}

func (s *Store) start(options Options, usual []cliconfig.Method) *run {
	if len(options.Methods) > 0 {
		usual = options.Methods
	}
	return &run{Store: s, options: options, methods: usual, client: registry.New(s.Config)}
}

func (r *run) report(e Event) {
	if r.options.Progress != nil {
		r.progress.Lock()
		defer r.progress.Unlock()
		r.options.Progress(e)
	}
}

// choose gives the provider's version, with the hashes that the lock file has for it.
func (r *run) choose(ctx context.Context, p addr.Provider, lists []string) (lockfile.Entry, error) {
	if p.Host == "" {
		return lockfile.Entry{}, errors.New("no host was chosen for it")
	}
	constraints, err := lockfile.ParseConstraints(lists...)
	if err != nil {
		return lockfile.Entry{}, err
	}
	entry, locked := r.Lock.Providers[p]
	entry.Constraints = constraints.String()
	if locked && !r.options.Upgrade {
		return entry, checkLocked(entry, constraints)
	}
	version, err := r.newest(ctx, p, constraints)
	if version != entry.Version {
		entry.Version = version
		entry.Hashes = nil
	}
	return entry, err
}

// each chooses a version of every provider and has get fetch it, several at a time. get returns hashes to add to the entry.
func (r *run) each(
	ctx context.Context,
	reqs Requirements,
	get func(addr.Provider, lockfile.Entry) ([]string, error),
) (map[addr.Provider]lockfile.Entry, error) {
	list := reqs.sorted()
	entries := make([]lockfile.Entry, len(list))
	errs := make([]error, len(list))
	var g spawn.ErrGroup
	g.SetLimit(parallelDownloads)
	for i, p := range list {
		g.Go(func() error {
			entry, err := r.choose(ctx, p, reqs[p])
			if err == nil {
				var hashes []string
				hashes, err = get(p, entry)
				entry.Hashes = lockfile.MergeHashes(entry.Hashes, hashes)
			}
			entries[i] = entry
			if err != nil {
				errs[i] = fmt.Errorf("provider %s: %w", p, err)
			}
			return nil // one failure must not hide the others
		})
	}
	_ = g.Wait()
	chosen := make(map[addr.Provider]lockfile.Entry, len(list))
	for i, p := range list {
		chosen[p] = entries[i]
	}
	return chosen, errors.Join(errs...)
}

func (r Requirements) only(keep func(addr.Provider) bool) Requirements {
	kept := maps.Clone(r)
	maps.DeleteFunc(kept, func(p addr.Provider, _ []string) bool { return !keep(p) })
	return kept
}

// Install puts every required provider in the data directory. Entries that are no longer required leave the lock file.
func (s *Store) Install(ctx context.Context, reqs Requirements, options Options) (Result, error) {
	managed := reqs.only(s.Managed)
	if options.ReadOnly {
		if err := s.checkReadOnly(reqs, options); err != nil {
			return Result{}, err
		}
	}
	r := s.start(options, s.Config.Methods)
	var result Result
	var mu sync.Mutex
	chosen, err := r.each(ctx, managed, func(p addr.Provider, entry lockfile.Entry) ([]string, error) {
		got, err := r.install(ctx, p, entry)
		if slices.Contains(entry.Hashes, got.h1) && !options.Upgrade {
			// The entry is enough. Sources differ in what more they know, and adding that would churn the file.
			return nil, err
		}
		if len(entry.Hashes) == 0 && len(got.trusted) == 0 {
			mu.Lock()
			defer mu.Unlock()
			result.OnePlatform = append(result.OnePlatform, p)
		}
		return got.all(), err
	})
	if err != nil {
		return Result{}, err
	}
	slices.SortFunc(result.OnePlatform, addr.Provider.Compare)
	for p, entry := range s.Lock.Providers {
		// One person's override must not take a provider out of the team's lock file.
		if _, required := reqs[p]; required && !s.Managed(p) {
			chosen[p] = entry
		}
	}
	result.Lock = s.Lock.With(chosen)
	if options.ReadOnly {
		if !result.Lock.Equal(s.Lock) {
			r.report(
				Event{
					Kind: Warning,
					Detail: "The lock file lacks checksums or constraints that init found, and is read-only. Run init " +
						"without -lockfile=readonly to record them.",
				},
			)
		}
		result = Result{Lock: s.Lock}
	}
	return result, nil
}

func (s *Store) checkReadOnly(reqs Requirements, options Options) error {
	if options.Upgrade {
		return errors.New("-upgrade cannot be used with -lockfile=readonly")
	}
	var changes []string
	for _, p := range reqs.sorted() {
		if _, locked := s.Lock.Providers[p]; !locked && s.Managed(p) {
			changes = append(changes, "add "+p.String())
		}
	}
	for _, p := range s.Lock.Sorted() {
		if _, required := reqs[p]; !required {
			changes = append(changes, "remove "+p.String())
		}
	}
	if changes != nil {
		return fmt.Errorf("the lock file is read-only, but init has to %s: run it without -lockfile=readonly", strings.Join(changes, ", "))
	}
	return nil
}

// Ensure installs one provider on demand, and needs and makes no lock entry. An empty version means the locked one, else
// the newest. If the lock file does hold the version, the package must match its hashes.
func (s *Store) Ensure(ctx context.Context, p addr.Provider, version string, options Options) (Package, error) {
	if !s.Managed(p) {
		return s.Locate(p)
	}
	r := s.start(options, s.Config.Methods)
	r.onDemand = true
	entry, err := r.exact(ctx, p, version)
	if err == nil {
		_, err = r.install(ctx, p, entry)
	}
	if err != nil {
		return Package{}, fmt.Errorf("provider %s: %w", p, err)
	}
	return s.installed(p, lockfile.Entry{Version: entry.Version})
}

func (r *run) exact(ctx context.Context, p addr.Provider, version string) (lockfile.Entry, error) {
	if version == "" || p.Host == "" {
		return r.choose(ctx, p, nil)
	}
	v, err := lockfile.ParseVersion(version)
	if err != nil {
		return lockfile.Entry{}, err
	}
	if entry := r.Lock.Providers[p]; entry.Version == v.String() {
		return entry, nil
	}
	return lockfile.Entry{Version: v.String()}, nil
}
