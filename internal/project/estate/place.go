package estate

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/provider/builtin"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
)

// locate finds where the root keeps its state: where init has set it up or, before that, where it would.
func (r *Root) locate(o *Opener, overrides []string) {
	dir := r.Dir
	t, _ := catalog.Lookup("local") // which always exists
	settings := cty.EmptyObjectVal
	if m := r.Tree.Module; m.Backend != nil {
		blockType, block, diags := dir.BlockSettings(m)
		if !diags.HasErrors() {
			t = blockType
			settings, diags = dir.Overlay(m, t, block, slices.Concat(dir.Declared.BackendConfig, o.OverridesFor(dir.Env, overrides)))
		}
		if diags.HasErrors() {
			r.Faults = diag.Tidy(append(r.Faults, diag.Errors(diags)...))
			return
		}
		r.declared = workdir.Backend{Type: t.Name, Config: backend.ToJSON(settings)}
		if saved, err := dir.SavedBackend(); err == nil && len(overrides) == 0 && saved.Describes(t, block) {
			settings = asInitialised(t, saved.Config, settings, len(dir.Declared.BackendConfig) > 0)
		}
	} else if r.Faults.HasErrors() {
		return // the fault may hide its backend
	}
	r.Place, _ = t.Locate(dir.Env, settings, dir.Workspace) // the settings have been converted
}

// asInitialised adds what init was given besides to the settings that files give. Those win only if they are firm.
func asInitialised(t *backend.Type, saved []byte, declared cty.Value, firm bool) cty.Value {
	settings, err := t.FromJSON(saved)
	if err == nil && firm {
		settings, err = t.Convert(settings, declared)
	}
	if err != nil {
		return declared
	}
	return settings
}

// OverridesFor gives values of -backend-config as one root is to read them.
func (o *Opener) OverridesFor(root sys.Env, overrides []string) []string {
	overrides = slices.Clone(overrides)
	for i, text := range overrides {
		if text != "" && !strings.Contains(text, "=") {
			overrides[i] = o.FromRoot(root, text)
		}
	}
	return overrides
}

// placeOf locates the state that a terraform_remote_state reads, as far as its arguments are known. It also names those
// that are not known and bear on the place.
func (r *Root) placeOf(arguments cty.Value) (_ backend.Place, unknown []string, _ error) {
	for _, name := range []string{"backend", "config", "workspace"} {
		if !arguments.GetAttr(name).IsKnown() {
			return backend.Place{}, []string{name}, nil
		}
	}
	if !builtin.Sound(arguments) {
		return backend.Place{}, nil, errors.New("its arguments are not valid")
	}
	name, given, workspace := builtin.RemoteStateSource(arguments)
	t, err := catalog.Lookup(name)
	if err != nil {
		return backend.Place{}, nil, err
	}
	known := given.AsValueMap()
	maps.DeleteFunc(known, func(_ string, v cty.Value) bool { return !value.Known(v) })
	place, err := t.Locate(r.Dir.Env, cty.ObjectVal(known), workspace)
	if err != nil {
		return place, nil, err
	}
	for _, argument := range slices.Sorted(maps.Keys(given.AsValueMap())) {
		if _, isKnown := known[argument]; !isKnown && r.decidesPlace(t, known, argument, workspace) {
			unknown = append(unknown, argument)
		}
	}
	return place, unknown, nil
}

// decidesPlace reports whether an argument bears on where a state is, and not only on how it is reached.
func (r *Root) decidesPlace(t *backend.Type, others map[string]cty.Value, argument, workspace string) bool {
	settings := map[string]cty.Value{}
	for name, ty := range t.Args {
		if ty == cty.String {
			settings[name] = cty.StringVal("http://other/other")
		}
	}
	maps.Copy(settings, others)
	before, _ := t.Locate(r.Dir.Env, cty.ObjectVal(settings), workspace) // a fault here is one in both
	settings[argument] = sample(t.Args[argument])
	after, err := t.Locate(r.Dir.Env, cty.ObjectVal(settings), workspace)
	return err != nil || before != after
}

// sample is a value that no other argument has.
func sample(ty cty.Type) cty.Value {
	switch {
	case ty == cty.String:
		return cty.StringVal("postgres://sample/sample")
	case ty == cty.NilType:
		return cty.NullVal(cty.String)
	case ty.IsObjectType():
		attributes := map[string]cty.Value{}
		for name, inner := range ty.AttributeTypes() {
			attributes[name] = sample(inner)
		}
		return cty.ObjectVal(attributes)
	}
	return cty.NullVal(ty)
}

// KeepsStateIn reports whether the root's state is a file at or below a folder, whose path is absolute.
func (r *Root) KeepsStateIn(folder string) bool {
	below, err := filepath.Rel(folder, r.Place.Container)
	return r.Place.Kind == "local" && err == nil && filepath.IsLocal(below)
}

// FilesFor gives paths from the command line as one root is to read them.
func (o *Opener) FilesFor(root sys.Env, paths []string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if path != "" {
			paths[i] = o.FromRoot(root, path)
		}
	}
	return paths
}
