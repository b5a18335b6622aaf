package providers

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/install/cliconfig"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/install/registry"
)

// LockPlatforms gives the lock file with the checksums of these platforms added (this one's, if none is given), and installs
// nothing. It asks the providers' own registries unless options.Methods is set. Entries not in reqs are kept.
func (s *Store) LockPlatforms(ctx context.Context, reqs Requirements, platforms []string, options Options) (*lockfile.File, error) {
	chosen, err := s.acrossPlatforms(ctx, reqs, platforms, options, "")
	if err != nil {
		return nil, err
	}
	all := map[addr.Provider]lockfile.Entry{}
	maps.Copy(all, s.Lock.Providers)
	maps.Copy(all, chosen)
	return s.Lock.With(all), nil
}

// Mirror downloads the providers from their own registries into dir, which then serves as a filesystem or network mirror.
func (s *Store) Mirror(ctx context.Context, reqs Requirements, platforms []string, dir string, options Options) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	chosen, err := s.acrossPlatforms(ctx, reqs, platforms, options, dir)
	if err != nil {
		return err
	}
	for p := range chosen {
		if err := writeIndexes(packageDir(dir, p, "", ""), p); err != nil {
			return err
		}
	}
	return nil
}

// acrossPlatforms fetches and checks each package, and keeps its zip in mirror unless that is empty.
func (s *Store) acrossPlatforms(ctx context.Context, reqs Requirements, platforms []string, options Options, mirror string) (map[addr.Provider]lockfile.Entry, error) {
	if len(platforms) == 0 {
		platforms = []string{Platform}
	}
	for _, platform := range platforms {
		if goos, arch, _ := strings.Cut(platform, "_"); goos == "" || arch == "" || strings.Trim(goos+arch, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
			return nil, fmt.Errorf("%q is not a platform: write OS_ARCH, such as linux_amd64", platform)
		}
	}
	r := s.start(options, []cliconfig.Method{{Kind: cliconfig.Direct}})
	reqs = reqs.only(func(p addr.Provider) bool { return !p.IsBuiltin() })
	return r.each(ctx, reqs, func(p addr.Provider, entry lockfile.Entry) (hashes []string, err error) {
		for _, platform := range platforms {
			got, err := r.sample(ctx, p, entry.Version, platform, mirror)
			if err != nil {
				return nil, err
			}
			hashes = append(hashes, got.all()...)
		}
		return hashes, nil
	})
}

// sample does not hold the package to the lock file, which may know nothing of its platform.
func (r *run) sample(ctx context.Context, p addr.Provider, version, platform, mirror string) (checksums, error) {
	o, err := r.find(ctx, p, version, platform)
	if err != nil {
		return checksums{}, err
	}
	if mirror != "" && o.URL == nil {
		return checksums{}, fmt.Errorf("a mirror is made from servers, and %s is a folder", r.places(p))
	}
	scratch, err := os.MkdirTemp(mirror, ".partial-")
	if err != nil {
		return checksums{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	staged := filepath.Join(scratch, "package")
	got, err := r.fetch(ctx, p, lockfile.Entry{Version: version}, platform, o, staged)
	if err != nil || mirror == "" {
		return got, err
	}
	dir := packageDir(mirror, p, "", "")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return got, err
	}
	return got, os.Rename(staged+".zip", filepath.Join(dir, zipName(p, version, platform)))
}

// writeIndexes describes every zip in a provider's folder of a mirror, those of earlier runs too.
func writeIndexes(dir string, p addr.Provider) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	index := registry.MirrorIndex{Versions: map[string]struct{}{}}
	releases := map[string]registry.MirrorRelease{}
	for _, e := range entries {
		parts := strings.Split(strings.TrimSuffix(e.Name(), ".zip"), "_")
		if len(parts) != 4 {
			continue
		}
		version, platform := parts[1], parts[2]+"_"+parts[3]
		if e.Name() != zipName(p, version, platform) {
			continue
		}
		h1, err := dirhash.HashZip(filepath.Join(dir, e.Name()), dirhash.Hash1)
		if err != nil {
			return fmt.Errorf("%s: %w", e.Name(), err)
		}
		if _, seen := releases[version]; !seen {
			index.Versions[version] = struct{}{}
			releases[version] = registry.MirrorRelease{Archives: map[string]registry.MirrorArchive{}}
		}
		releases[version].Archives[platform] = registry.MirrorArchive{Hashes: []string{h1}, URL: e.Name()}
	}
	for _, version := range slices.Sorted(maps.Keys(releases)) {
		if err := writeJSON(filepath.Join(dir, version+".json"), releases[version]); err != nil {
			return err
		}
	}
	return writeJSON(filepath.Join(dir, "index.json"), index)
}

func writeJSON[T registry.MirrorIndex | registry.MirrorRelease](path string, document T) error {
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return maybe.WriteFile(path, text, 0o644)
}
