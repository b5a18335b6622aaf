// Package modules finds the folder of each module call, and installs the packages that remote sources name.
package modules

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/go-version"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
)

// ErrNeedsInit marks the errors that running init would cure.
var ErrNeedsInit = errors.New(`run "loam init"`)

// record is one call in modules.json.
type record struct {
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
}

type manifest struct{ Modules []record }

// ManifestPath is the file that lists the installed modules.
func ManifestPath(dataDir string) string { return filepath.Join(dataDir, "modules", "modules.json") }

func keyOf(call addr.Module) string { return strings.Join(call.Names(), ".") }

func readManifest(env sys.Env, dataDir string) (map[string]record, error) {
	records := map[string]record{}
	src, err := env.ReadText(ManifestPath(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return records, nil
	}
	var m manifest
	if err == nil {
		err = json.Unmarshal(src, &m)
	}
	if err != nil {
		return records, fmt.Errorf("%s cannot be read (%w): %w", ManifestPath(dataDir), err, ErrNeedsInit)
	}
	for _, r := range m.Modules {
		r.Dir = filepath.ToSlash(r.Dir)
		records[r.Key] = r
	}
	return records, nil
}

// request is what a module call asks for.
type request struct {
	source
	constraints version.Constraints
}

func parseRequest(rawSource, constraint string) (r request, err error) {
	r.source, err = parseSource(rawSource)
	if err != nil || constraint == "" {
		return r, err
	}
	if r.module == "" {
		return r, errors.New("only a module from a registry has versions: remove the version argument")
	}
	r.constraints, err = version.NewConstraint(constraint)
	if err != nil {
		return r, fmt.Errorf("%q is not a version constraint: write terms such as \">= 1.2\" or \"~> 1.2.3\", with commas between",
			constraint)
	}
	return r, nil
}

// adoptHost gives a registry address with no host the public registry that the call was installed from, else the default.
func (r *request) adoptHost(installed record) {
	if r.module != "" && r.host == "" {
		r.host = addr.DefaultHost
		if strings.HasPrefix(installed.Source, addr.TerraformHost+"/") {
			r.host = addr.TerraformHost
		}
	}
}

// unmetBy says why the installed package will not do, or returns nil.
func (r request) unmetBy(env sys.Env, installed record) error {
	if installed.Dir == "" || !isDir(env.Path(installed.Dir)) {
		return fmt.Errorf("the module is not installed: %w", ErrNeedsInit)
	}
	was, err := parseRequest(installed.Source, "")
	was.adoptHost(record{})
	if err != nil || was.key() != r.key() {
		return fmt.Errorf("the module's source has changed since it was installed: %w", ErrNeedsInit)
	}
	if r.constraints != nil {
		if v, err := version.NewVersion(installed.Version); err != nil || !r.constraints.Check(v) {
			return fmt.Errorf("the installed version %q does not meet %q: %w", installed.Version, r.constraints, ErrNeedsInit)
		}
	}
	return nil
}

func isDir(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.IsDir()
}

// localDir resolves links, so that a path through ".." from the result means what it does on disk.
func localDir(env sys.Env, parentDir, local string) (string, error) {
	joined := path.Join(parentDir, local)
	dir, err := env.Resolve(joined)
	if err != nil || !isDir(env.Path(dir)) {
		return "", fmt.Errorf("there is no readable folder %q: check the module's source", joined)
	}
	return filepath.ToSlash(dir), nil
}

// Installed finds modules without changing anything. It is safe for concurrent use.
type Installed struct {
	env     sys.Env
	records func() (map[string]record, error)
}

// NewInstalled makes a finder that reads dataDir's manifest when it first meets a remote source.
func NewInstalled(env sys.Env, dataDir string) *Installed {
	return &Installed{env, sync.OnceValues(func() (map[string]record, error) { return readManifest(env, dataDir) })}
}

// Find gives a call's folder, slash-separated and relative to the working directory, and its version if it is from a registry.
func (f *Installed) Find(call addr.Module, source, constraint, parentDir string) (dir, version string, err error) {
	r, err := parseRequest(source, constraint)
	if err != nil {
		return "", "", err
	}
	if r.local != "" {
		dir, err = localDir(f.env, parentDir, r.local)
		return dir, "", err
	}
	records, err := f.records()
	if err != nil {
		return "", "", err
	}
	installed := records[keyOf(call)]
	r.adoptHost(installed)
	if err := r.unmetBy(f.env, installed); err != nil {
		return "", "", err
	}
	return installed.Dir, installed.Version, nil
}
