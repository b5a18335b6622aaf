package providers

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/install/cliconfig"
	"github.com/loam-iac/loam/internal/install/lockfile"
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

// acrossPlatforms fetches and checks each package, and keeps its zip in mirror unless that is empty.
func (s *Store) acrossPlatforms(
	ctx context.Context,
	reqs Requirements,
	platforms []string,
	options Options,
	mirror string,
) (map[addr.Provider]lockfile.Entry, error) {
	if len(platforms) == 0 {
		platforms = []string{Platform}
	}
	for _, platform := range platforms {
		goos, arch, _ := strings.Cut(platform, "_")
		if goos == "" || arch == "" || strings.Trim(goos+arch, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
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
	return got, robustio.Rename(staged+".zip", filepath.Join(dir, zipName(p, version, platform)))
}
