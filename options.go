package loam

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Options hold for every call on a [Root] or an [Estate]. The zero value is ready to use.
type Options struct {
	// Env is the whole environment of loam, providers and provisioners, as NAME=value. A later entry wins.
	// Only SSL_CERT_FILE and SSL_CERT_DIR come from the process, so that its credentials reach no root by accident.
	// To pass everything on, use os.Environ().
	Env []string

	// Variables are values of the root module's variables, and win over all other sources. Each must be declared. None may have
	// a cty mark: declare a secret as sensitive instead. One that is unknown gives a plan that can be read, but not applied or saved.
	Variables map[string]cty.Value
	// VarFiles are files of variables, from the folder that is opened. A later one wins.
	VarFiles []string

	// Workspace, if set, is used in place of the one that the folder has selected.
	Workspace string
	// Store, if set, keeps the state. It is for a root with no backend or cloud block, and not for an estate.
	Store Store
	// LockTimeout is how long to wait for a state that is locked. With zero, a call fails at once.
	LockTimeout time.Duration
	// Parallelism bounds the provider calls that one root has under way. Zero is ten, and more refreshes while the API keeps up.
	Parallelism int

	// OnEvent and OnWarning, if set, follow each call. They run on the goroutine that made it, and the work that is reported waits
	// for them. If one panics, the call is interrupted and gives a [*PanicError].
	OnEvent   func(Event)
	OnWarning func(Diagnostic)
}

func (o Options) check() error {
	switch {
	case o.Parallelism < 0 || o.LockTimeout < 0:
		return errors.New("neither Parallelism nor LockTimeout can be negative")
	case o.Workspace != "":
		return backend.CheckWorkspaceName(o.Workspace)
	}
	return nil
}

// environment is that of a run in the folder.
func (o Options) environment(folder string) (sys.Env, error) {
	if folder == "" {
		return sys.Env{}, errors.New(`no folder is named; for the working directory, give "."`)
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return sys.Env{}, err
	}
	info, err := os.Stat(folder)
	if err != nil {
		return sys.Env{}, err
	}
	if !info.IsDir() {
		return sys.Env{}, fmt.Errorf("%s is not a folder", folder)
	}
	for i, entry := range o.Env {
		if !strings.Contains(entry, "=") || strings.ContainsRune(entry, 0) {
			return sys.Env{}, fmt.Errorf("entry %d of Env is not NAME=value", i)
		}
	}
	env := sys.Trust().In(folder).With(o.Env...)
	if o.Workspace != "" {
		env = env.With(workdir.WorkspaceVariable + "=" + o.Workspace)
	}
	return env.With("PWD=" + env.Dir), nil
}

// inputs gives the files and values of variables, weakest first, and names the values that are not wholly known.
func (o Options) inputs() (flags []inputs.Flag, unknown []string, _ error) {
	for _, name := range o.VarFiles {
		flags = append(flags, inputs.Flag{File: true, Text: name})
	}
	for _, name := range slices.Sorted(maps.Keys(o.Variables)) {
		v := o.Variables[name]
		if err := checkValue(v); err != nil {
			return nil, nil, fmt.Errorf("the value of the variable %q %w", name, err)
		}
		if !value.Known(v) {
			unknown = append(unknown, name)
		}
		flags = append(flags, inputs.Flag{Text: name, Value: &v})
	}
	return flags, unknown, nil
}

// checkValue refuses what cty allows and no configuration could give.
func checkValue(v cty.Value) error {
	if err := checkType(v.Type()); err != nil {
		return err
	}
	if v.ContainsMarked() {
		return errors.New("has a cty mark; take that off, and declare the variable with sensitive = true")
	}
	if value.Infinite(v) {
		return errors.New("holds an infinite number")
	}
	return cty.Walk(v, func(path cty.Path, part cty.Value) (bool, error) {
		if !isText(part) || len(path) > 0 && !isText(keyOf(path[len(path)-1])) {
			return false, errors.New("holds a string that is not UTF-8, which no state can keep; encode it, as in base64")
		}
		return true, nil
	})
}

// isText is false only for a string that is not UTF-8.
func isText(v cty.Value) bool {
	return v.Type() != cty.String || !v.IsKnown() || v.IsNull() || utf8.ValidString(v.AsString())
}

func keyOf(step cty.PathStep) cty.Value {
	if attribute, ok := step.(cty.GetAttrStep); ok {
		return cty.StringVal(attribute.Name)
	}
	return step.(cty.IndexStep).Key
}

func checkType(ty cty.Type) error {
	var parts []cty.Type
	switch {
	case ty == cty.NilType:
		return errors.New("is or holds cty.NilVal; for a null, use cty.NullVal")
	case ty.IsCapsuleType():
		return errors.New("is or holds a capsule, which providers cannot take")
	case ty.IsCollectionType():
		parts = []cty.Type{ty.ElementType()}
	case ty.IsTupleType():
		parts = ty.TupleElementTypes()
	case ty.IsObjectType():
		parts = slices.Collect(maps.Values(ty.AttributeTypes()))
	}
	for _, part := range parts {
		if err := checkType(part); err != nil {
			return err
		}
	}
	return nil
}
