// Package loamfile reads loam.hcl, which says about roots what their own configuration cannot. The peers ignore the file.
package loamfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/lang/config"
)

// Name is the file's name in any folder.
const Name = "loam.hcl"

// Settings are what the files say of one root. Paths are from that root.
type Settings struct {
	// Named is set if any root block matches the folder.
	Named                   bool
	VarFiles, BackendConfig []string
	Workspace               string
	Env                     map[string]string
	After                   []string
	// AfterRange is where After is written.
	AfterRange hcl.Range
	Skip       bool
	History    History
	// Rules are those of every file, the outermost first.
	Rules []Rule
	// Files are the absolute paths at which a loam.hcl would bear on the root, whether or not there is one.
	Files []string
}

// Variables is Env as NAME=VALUE, in order.
func (s Settings) Variables() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		list = append(list, name+"="+s.Env[name])
	}
	return list
}

// EnvDigest differs for settings that may reach another account. It is empty for no variables.
func (s Settings) EnvDigest() string {
	if len(s.Env) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", s.Variables())))
}

// Reader reads each file once. It is safe for concurrent use.
type Reader struct {
	env    sys.Env
	cwd    string
	parser *config.Parser
	// files has a func() (*file, hcl.Diagnostics) for each folder.
	files sync.Map
}

// NewReader is for a command that works in the folder of env, and was started in cwd.
func NewReader(env sys.Env, cwd string) *Reader {
	return &Reader{env: env.In("."), cwd: env.In(cwd).Dir, parser: config.NewParser(env)}
}

// For gives the settings of the root in a folder. They go by where that really is, as its state does, and not by the
// links that lead there. Later blocks and nearer files win.
func (r *Reader) For(env sys.Env) (Settings, hcl.Diagnostics) {
	s := Settings{History: History{Keep: defaultKeep}}
	root := env.In(".").Dir
	folders := r.foldersAbove(root)
	diags := r.refuseBypass(cmp.Or(env.Spelled, env.Dir), folders)
	for _, folder := range slices.Backward(folders) {
		s.Files = append(s.Files, filepath.Join(folder, Name))
		f, more := r.file(folder)
		diags = append(diags, more...)
		below, _ := filepath.Rel(folder, root) // both are absolute
		for _, rule := range f.rules {
			above, _ := filepath.Rel(root, filepath.Join(folder, Name))
			rule.written.Range.Filename = filepath.ToSlash(above)
			rule.written.Inherited = folder != root
			s.Rules = append(s.Rules, rule)
		}
		f.history.apply(&s.History)
		for _, b := range f.roots {
			if Matches(b.pattern, filepath.ToSlash(below)) {
				s.Named = true
				b.apply(&s)
			}
		}
	}
	return s, diags
}

// Matches takes a pattern for a path first as it is written, since a folder's name may hold any character.
func Matches(pattern, path string) bool {
	if path == "." {
		return pattern == "." || pattern == "**"
	}
	return pattern == path || doublestar.MatchUnvalidated(pattern, path)
}

// refuseBypass is for a root that is reached by a link, from under a file that is not among those of its folders.
// Whoever goes that way would believe the file to hold.
func (r *Reader) refuseBypass(spelled string, folders []string) hcl.Diagnostics {
	root := folders[0]
	if spelled == root || r.env.In(spelled).Dir != root {
		return nil
	}
	for _, folder := range r.foldersAbove(spelled) {
		path := filepath.Join(folder, Name)
		if _, err := os.Lstat(path); err == nil && !slices.Contains(folders, r.env.In(folder).Dir) {
			return diag.Error(nil, "A link leads out from under "+Name,
				"%s is a link to %s, for which %s does not hold. If it should, move it above that folder. If not, run loam by that path.",
				spelled, root, path)
		}
	}
	return nil
}

// foldersAbove goes from a root up to the top of its repository or, with none, to the folder that loam runs in.
func (r *Reader) foldersAbove(root string) []string {
	var folders []string
	outermost := 0
	for folder := root; ; folder = filepath.Dir(folder) {
		folders = append(folders, folder)
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folders
		}
		if real := r.env.In(folder).Dir; real == r.env.Dir || real == r.cwd {
			outermost = len(folders) - 1
		}
		if filepath.Dir(folder) == folder {
			return folders[:outermost+1]
		}
	}
}

func (r *Reader) file(folder string) (*file, hcl.Diagnostics) {
	read, _ := r.files.LoadOrStore(folder, sync.OnceValues(func() (*file, hcl.Diagnostics) {
		path := filepath.Join(folder, Name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return &file{}, nil
		}
		if relative, err := filepath.Rel(r.env.Dir, path); err == nil {
			path = relative
		}
		parsed, diags := r.parser.File(path)
		if diags.HasErrors() {
			return &file{}, diags
		}
		return decode(parsed.Body, os.DirFS(folder))
	}))
	return read.(func() (*file, hcl.Diagnostics))()
}
