// Package sys is the program's surroundings: its folder, its variables and its streams.
// Only this package and main ask the process for them, so that one process can work on many roots at once.
package sys

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Env is the surroundings of one run. It is not changed once made. The zero Env has no variables, and the process's folder.
type Env struct {
	// Dir is the absolute path against which relative ones are resolved.
	Dir string
	// Spelled is how Dir was named to In, before links were followed. It is empty if In has not been used.
	Spelled string
	// Copy, if set, is a copy of Dir, in which relative paths are opened and programs start. Abs still gives the real paths.
	Copy string
	// Stdin, Stdout and Stderr may be nil where nothing is asked or shown.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Chores is nil where the process ends with the run.
	Chores *Chores

	// variables are as NAME=value, in order of name. No name comes twice.
	variables []string
}

// Current is the surroundings of the process as they are now. It is for main, and for tests.
// Its Dir is empty if the working folder is gone.
func Current() Env {
	dir, _ := os.Getwd()
	env := Env{Dir: dir, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	return env.With(os.Environ()...)
}

// Trust has only the process's variables that say which certificates to trust. Go reads those once, for every run in the process.
func Trust() Env {
	others := func(variable string) bool { return !strings.HasPrefix(nameOf(variable), "SSL_CERT_") }
	return Env{}.With(slices.DeleteFunc(os.Environ(), others)...)
}

// With is the same surroundings with some more variables, each as NAME=value. A later one wins.
func (e Env) With(variables ...string) Env {
	byName := map[string]string{}
	for _, variable := range slices.Concat(e.variables, variables) {
		byName[nameOf(variable)] = variable
	}
	e.variables = make([]string, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		e.variables = append(e.variables, byName[name])
	}
	return e
}

// nameOf is the name of a variable as it is compared. Windows ignores case, and has names that start with "=".
func nameOf(variable string) string {
	name := variable
	if i := strings.IndexByte(variable[min(len(variable), 1):], '='); i >= 0 {
		name = variable[:i+1]
	}
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// In is the same surroundings in another folder, which may be given relative to this one.
func (e Env) In(dir string) Env {
	e.Spelled = e.Abs(dir)
	// Links are followed as the system would, so that ".." means there what it does on disk.
	physical, err := filepath.EvalSymlinks(e.Path(dir))
	if err == nil {
		dir = physical
	}
	e.Dir = e.Abs(dir)
	return e
}

// Lookup gives a variable's value, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	i, found := slices.BinarySearchFunc(e.variables, nameOf(name), func(variable, name string) int {
		return strings.Compare(nameOf(variable), name)
	})
	if !found {
		return "", false
	}
	return e.variables[i][min(len(name)+1, len(e.variables[i])):], true
}

// Get is the value of the first of the variables that is not empty.
func (e Env) Get(names ...string) string {
	for _, name := range names {
		if value, _ := e.Lookup(name); value != "" {
			return value
		}
	}
	return ""
}

// Environ lists the variables as NAME=value. The list is the caller's own.
func (e Env) Environ() []string { return append([]string{}, e.variables...) }

// Expand replaces $NAME and ${NAME} in a text.
func (e Env) Expand(text string) string {
	return os.Expand(text, func(name string) string { return e.Get(name) })
}

// Differing lists the variables with any of the prefixes that the process has otherwise. It is for libraries
// that read the process's own, and cannot be given these.
func (e Env) Differing(prefixes ...string) []string {
	process := Env{}.With(os.Environ()...)
	var names []string
	for _, variable := range e.With(process.variables...).variables {
		name := nameOf(variable)
		relevant := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if relevant && e.Get(name) != process.Get(name) {
			names = append(names, name)
		}
	}
	return names
}

// Elsewhere reports whether the process works in another folder.
func (e Env) Elsewhere() bool {
	own, errOwn := e.Stat(".")
	process, errProcess := os.Stat(".")
	return errOwn != nil || errProcess != nil || !os.SameFile(own, process)
}

// RequireProcess is an error that names the Differing variables, if there are any. library is what would read the process's.
func (e Env) RequireProcess(library string, prefixes ...string) error {
	return ErrorIfDiffering(library, e.Differing(prefixes...))
}

// ErrorIfDiffering is RequireProcess for some of the names that Differing gave.
func ErrorIfDiffering(library string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%s reads %s from the process, and this run's environment differs there; "+
		"make the two agree, or give the run a process of its own", library, strings.Join(names, ", "))
}

// Command is a program that runs in these surroundings. It is looked for on their PATH.
func (e Env) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := e.LookPath(name)
	cmd := exec.CommandContext(ctx, cmp.Or(path, name), args...)
	cmd.Args[0] = name
	cmd.Dir = e.Place()
	cmd.Env = e.Environ()
	if err != nil {
		cmd.Err = err
	}
	quoteForShell(cmd)
	return cmd
}

// LookPath finds a program. As in os/exec, entries of PATH that are not absolute are passed over.
func (e Env) LookPath(name string) (string, error) {
	if filepath.Base(name) != name {
		return exec.LookPath(e.Abs(name))
	}
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
