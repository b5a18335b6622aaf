package funcs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
)

// folder is where relative file names start.
type folder struct{ env sys.Env }

func fileDefs(env sys.Env) []def {
	dir := folder{env}
	defs := []def{
		text("abspath", "Makes a path absolute, with forward slashes.", "path", func(path string) (string, error) {
			return filepath.ToSlash(env.Abs(path)), nil
		}),
		text("basename", "Gives the last part of a path.", "path", infallible(filepath.Base)),
		text("dirname", "Gives a path without its last part.", "path", infallible(filepath.Dir)),
		text("pathexpand", "Replaces a leading ~ with the home folder.", "path", dir.expand),
		text("file", "Reads a file of UTF-8 text.", "path", dir.readText),
		text("filebase64", "Reads any file as Base64.", "path", func(path string) (string, error) {
			return dir.read(path, func(r io.Reader) (string, error) {
				data, err := readLimited(r)
				return toBase64(data), err
			})
		}),
		strict("fileexists", "Tells whether a file exists.", cty.Bool, dir.exists, str("path")),
		strict(
			"fileset",
			"Finds the files under a folder that match a pattern.",
			cty.Set(cty.String),
			dir.glob,
			str("path"),
			str("pattern"),
		),
	}
	for _, d := range digests() {
		defs = append(defs, text("file"+d.name, "Gives a file's "+d.title+".", "path", func(path string) (string, error) {
			return dir.read(path, d.of)
		}))
	}
	return defs
}

func (f folder) expand(path string) (string, error) {
	rest, atHome := strings.CutPrefix(path, "~")
	switch {
	case !atHome:
		return path, nil
	case rest != "" && rest[0] != '/' && rest[0] != '\\':
		return "", errors.New("only the user's own home folder can be named with ~")
	case f.env.Home() != "":
		return filepath.Join(f.env.Home(), rest), nil
	}
	account, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("the home folder is not known (%w): set HOME", err)
	}
	return filepath.Join(account.HomeDir, rest), nil
}

func (f folder) read(path string, consume func(io.Reader) (string, error)) (string, error) {
	full, err := f.expand(path)
	if err != nil {
		return "", err
	}
	file, err := f.env.Open(filepath.Clean(full))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf(
			"there is no file %q; it must exist before the run starts, so take what a resource writes from that resource's attributes",
			path,
		)
	} else if err != nil {
		return "", err
	}
	var from io.Reader = file
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() { // a device or a pipe may have no end
		data, err := readLimited(file)
		if err != nil {
			return "", errors.Join(err, file.Close())
		}
		from = bytes.NewReader(data)
	}
	s, err := consume(from)
	return s, errors.Join(err, file.Close())
}

func (f folder) readText(path string) (string, error) {
	return f.read(path, func(r io.Reader) (string, error) {
		data, err := readLimited(r)
		if err == nil && !utf8.Valid(data) {
			err = fmt.Errorf("%q is not UTF-8 text; save it as UTF-8, or read its bytes with filebase64", path)
		}
		return string(data), err
	})
}

func (f folder) exists(args []cty.Value) (cty.Value, error) {
	path, err := f.expand(args[0].AsString())
	if err != nil {
		return cty.NilVal, argError(0, err)
	}
	switch info, err := f.env.Stat(filepath.Clean(path)); {
	case errors.Is(err, fs.ErrNotExist):
		return cty.False, nil
	case err != nil:
		return cty.NilVal, argError(0, err)
	case !info.Mode().IsRegular():
		return badArg(0, "%q is a folder or a special file, not a regular file", path)
	}
	return cty.True, nil
}

func (f folder) glob(args []cty.Value) (cty.Value, error) {
	root := filepath.Clean(args[0].AsString())
	// The base folder goes into the root, never the pattern, as its name may hold [ or {.
	start, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Join(args[0].AsString(), args[1].AsString())))
	matches, err := doublestar.Glob(os.DirFS(f.env.Path(start)), pattern)
	if err != nil {
		return cty.NilVal, argError(1, err)
	}
	var files []cty.Value
	for _, match := range matches {
		path := filepath.Join(start, match)
		info, err := f.env.Stat(path)
		if err != nil {
			return cty.NilVal, err
		}
		if !info.Mode().IsRegular() {
			continue
		}
		path, err = filepath.Rel(root, path)
		if err != nil {
			return cty.NilVal, err
		}
		files = append(files, cty.StringVal(filepath.ToSlash(path)))
	}
	if len(files) == 0 {
		return cty.SetValEmpty(cty.String), nil
	}
	return value.SetOf(files), nil
}

// settling is longer than a tick of the clock that stamps files. One that is younger could be rewritten and keep its time.
const settling = 20 * time.Millisecond

// Stamp gives a value that changes whenever the file at a path does. It reports false if there can be none, as for a folder.
func Stamp(env sys.Env, path cty.Value) (cty.Value, bool) {
	name, err := folder{env}.expand(value.TextOf(path))
	if err != nil || name == "" {
		return cty.NilVal, false
	}
	info, err := env.Stat(filepath.Clean(name))
	if err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()) < settling {
		return cty.NilVal, false
	}
	return cty.StringVal(fmt.Sprint(info.Size(), info.ModTime().UnixNano())), true
}
