package sys

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Path is the name under which the system finds a path of this run. It is not cleaned, since ".." after a link
// leads elsewhere than the text suggests. The empty path stays empty.
func (e Env) Path(path string) string { return from(e.Place(), path) }

// Place is the folder at which relative paths start on disk.
func (e Env) Place() string { return cmp.Or(e.Copy, e.Dir) }

func from(dir, path string) string {
	if path == "" || filepath.VolumeName(path) != "" || dir == "" {
		return path
	}
	if os.IsPathSeparator(path[0]) {
		return filepath.VolumeName(dir) + path // on Windows, the top of this run's drive
	}
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + path
}

// Abs is a path as an absolute and clean one.
func (e Env) Abs(path string) string {
	path = from(e.Dir, cmp.Or(path, "."))
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return filepath.Clean(path)
}

// ReadFile reads a file. Here and below, an error names the path as it was given.
func (e Env) ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(e.Path(path))
	return data, Named(path, err)
}

// WriteFile writes a file in place, for all to read.
func (e Env) WriteFile(path string, data []byte) error {
	return Named(path, os.WriteFile(e.Path(path), data, 0o644))
}

// CreateFile is WriteFile for a file that must not exist. It leaves none behind if it fails.
func (e Env) CreateFile(path string, data []byte) error {
	f, err := os.OpenFile(e.Path(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return Named(path, err)
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Close())
	if err != nil {
		_ = os.Remove(e.Path(path)) // the first failure is the one to report
	}
	return Named(path, err)
}

// ReadText reads a file of settings as UTF-8, whichever byte order mark an editor has saved it with.
func (e Env) ReadText(path string) ([]byte, error) {
	data, err := e.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Open opens a file to read.
func (e Env) Open(path string) (*os.File, error) {
	f, err := os.Open(e.Path(path))
	return f, Named(path, err)
}

// ReadDir lists a folder.
func (e Env) ReadDir(path string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(e.Path(path))
	return entries, Named(path, err)
}

// Stat describes a file, following links.
func (e Env) Stat(path string) (os.FileInfo, error) {
	info, err := os.Stat(e.Path(path))
	return info, Named(path, err)
}

// Resolve follows the links in a path. One that is relative stays so.
func (e Env) Resolve(path string) (string, error) {
	physical, err := filepath.EvalSymlinks(e.Path(path))
	if err != nil || e.Path(path) == path {
		return physical, Named(path, err)
	}
	return filepath.Rel(e.In(".").Dir, physical)
}

// Named has the error of an operation on a file name it as the user did.
func Named(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = path
	}
	return err
}

// Shown takes the folder that Path put before a path out of an error, which may be about a file above or below that path.
func (e Env) Shown(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = strings.TrimPrefix(failure.Path, strings.TrimSuffix(e.Path(path), path))
	}
	return err
}

// Home is the user's folder, or empty.
func (e Env) Home() string {
	if runtime.GOOS == "windows" {
		return e.Get("USERPROFILE")
	}
	return e.Get("HOME")
}

// CacheDir is the folder of loam's caches, or empty if the user has none.
func (e Env) CacheDir() string {
	var base string
	switch home := e.Home(); {
	case runtime.GOOS == "windows":
		base = e.Get("LocalAppData")
	case runtime.GOOS == "darwin" && home != "":
		base = filepath.Join(home, "Library", "Caches")
	case e.Get("XDG_CACHE_HOME") != "":
		base = e.Get("XDG_CACHE_HOME")
	case home != "":
		base = filepath.Join(home, ".cache")
	}
	if !filepath.IsAbs(base) {
		return ""
	}
	return filepath.Join(base, "loam")
}

// ExpandHome replaces a leading ~ in a path.
func (e Env) ExpandHome(path string) string {
	if home := e.Home(); home != "" && (path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)) {
		return home + path[1:]
	}
	return path
}

// TempDir is the folder for temporary files.
func (e Env) TempDir() string {
	if runtime.GOOS == "windows" {
		return e.Abs(cmp.Or(e.Get("TMP", "TEMP", "USERPROFILE"), os.TempDir()))
	}
	return e.Abs(cmp.Or(e.Get("TMPDIR"), "/tmp"))
}
