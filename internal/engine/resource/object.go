// Package resource is the one door for calls about an object. It takes one through upgrade, refresh, plan and apply, and
// on every call it limits concurrency, traces, masks secrets in what the provider says, and checks the answer.
package resource

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/pace"
	"github.com/loam-iac/loam/internal/engine/residence"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// Subject is the object that is worked on, and the provider instance that does the work.
type Subject struct {
	Door *Door
	Addr addr.Instance
	// Deposed is the key of an object that has a successor at its address.
	Deposed  string
	Provider provider.Provider
	// Server is the address of that provider instance.
	Server addr.ProviderInstance
	Traits provider.Traits
	Schema *schema.Resource
	// Meta is the module's provider_meta, or cty.NilVal.
	Meta cty.Value
	// Resident is set if the instance's process may have been stopped.
	Resident *residence.Resident
	// Window, if set, paces refreshes.
	Window *pace.Window
}

// At is the address of the object.
func (s Subject) At() addr.Object { return addr.Object{Instance: s.Addr, Deposed: s.Deposed} }

// Object is an object's value without marks, and the paths in it that are sensitive.
type Object struct {
	provider.Snapshot
	Sensitive []cty.Path
	// Unmarked are the paths that the provider says are secret, but that the language does not treat so.
	Unmarked []cty.Path
	// Unsettled marks an object that has been made, and is yet to be awaited.
	Unsettled bool
}

// Exists reports whether there is an object at all.
func (o Object) Exists() bool { return o.Value.Type() != cty.NilType && !o.Value.IsNull() }

// Marked is the value as the language sees it.
func (o Object) Marked() cty.Value { return value.MarkPaths(o.Value, o.Sensitive, value.Sensitive) }

// Unmarked takes a value of a plan apart again.
func Unmarked(v, identity cty.Value, private []byte) Object {
	plain, sensitive, _ := value.Unmark(v)
	return Object{Snapshot: provider.Snapshot{Value: plain, Private: private, Identity: identity}, Sensitive: sensitive}
}

// None is the absence of an object of the subject's type.
func (s Subject) None() Object {
	return Object{Snapshot: provider.Snapshot{Value: cty.NullVal(s.Schema.Block.ImpliedType())}}
}

// WithSecrets pairs an object with the given paths, as far as it has them, and those that its schema calls sensitive.
func WithSecrets(sch *schema.Resource, o provider.Snapshot, paths []cty.Path) Object {
	paths = slices.Concat(paths, sch.Block.SensitivePaths(o.Value))
	if sch.Secrets != nil {
		paths = sch.Secrets(o.Value, paths)
	}
	if len(paths) > 0 {
		_, paths, _ = value.Unmark(value.MarkPaths(o.Value, paths, value.Sensitive))
	}
	return Object{Snapshot: o, Sensitive: paths}
}

// liveSecrets are the sensitive paths in an object's live attributes. No argument accounts for them, so they are handed on.
func (s Subject) liveSecrets(o Object) (paths []cty.Path) {
	for _, path := range o.Sensitive {
		if s.Schema.Block.IsLive(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// liveCopies are the paths in v's live attributes that have the text of a live secret of an earlier object, as after a list is reordered.
func (s Subject) liveCopies(earlier Object, v cty.Value) (paths []cty.Path) {
	isText := func(v cty.Value) bool { return v.IsKnown() && !v.IsNull() && v.Type() == cty.String }
	texts := map[string]bool{}
	for _, path := range s.liveSecrets(earlier) {
		leaf, found := at(earlier.Value, path)
		if found && isText(leaf) {
			texts[leaf.AsString()] = true
		}
	}
	if len(texts) == 0 {
		return nil
	}
	for path, leaf := range cty.DeepValues(v) {
		if isText(leaf) && texts[leaf.AsString()] && s.Schema.Block.IsLive(path) {
			paths = append(paths, path.Copy())
		}
	}
	return paths
}

// Exposed are the paths of an object's secrets that are about without their mark.
func (s Subject) Exposed(o Object) []cty.Path {
	if len(o.Sensitive) == 0 {
		return o.Unmarked
	}
	return slices.Concat(o.Unmarked, secret.Copied(s.Schema.Block, o.Value, o.Sensitive))
}

// Record is the base with the object in place of whatever it held.
func (s Subject) Record(base state.Record, o Object) (*state.Record, hcl.Diagnostics) {
	var err error
	base.Provider = s.Server
	base.SchemaVersion = s.Schema.Version
	base.Flatmap = nil
	base.Sensitive = o.Sensitive
	base.Private = o.Private
	base.Identity = nil
	base.IdentityVersion = 0
	base.Exposed = union(base.Exposed, s.Exposed(o))
	trimmed := s.Schema.Block.Trim(o.Value)
	base.Attrs, err = exactJSON(trimmed, s.Schema.Block.TypeOf(trimmed))
	if id := o.Identity; err == nil && s.Schema.Identity != nil && id.Type() != cty.NilType && !id.IsNull() && value.Known(id) {
		base.Identity, err = exactJSON(id, s.Schema.Identity.ImpliedType())
		base.IdentityVersion = s.Schema.IdentityVersion
	}
	if err != nil {
		return nil, diag.Error(nil, "Object cannot be stored", "%s cannot be written as JSON: %s.", s.Addr, value.ErrorText(err))
	}
	return &base, nil
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// exactJSON leaves no spare room behind the text, which is kept for as long as the run.
func exactJSON(v cty.Value, ty cty.Type) (_ []byte, err error) {
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	*buf, err = value.AppendJSON((*buf)[:0], v, ty)
	return bytes.Clone(*buf), err
}

// Recorded decodes a record that is already of the schema's version, without its provider.
func Recorded(sch *schema.Resource, record *state.Record) (Object, bool) {
	if sch == nil || record == nil || record.SchemaVersion != sch.Version || record.Attrs == nil {
		return Object{}, false
	}
	v, err := sch.Block.FromJSON(record.Attrs)
	if err != nil {
		v, err = sch.Block.FromJSON(provider.StripRemoved(record.Attrs, sch.Block.ImpliedType()))
	}
	if err != nil {
		return Object{}, false
	}
	return WithSecrets(sch, provider.Snapshot{Value: v, Private: record.Private}, record.Sensitive), true
}

// Name is the attribute that best tells the object apart, if it has one that may be shown.
func (o Object) Name() (key, id string) {
	if !o.Exists() || !o.Value.IsKnown() {
		return "", ""
	}
	for _, key := range []string{"id", "name"} {
		if !o.Value.Type().HasAttribute(key) || slices.ContainsFunc(o.Sensitive, cty.GetAttrPath(key).HasPrefix) {
			continue
		}
		if v := o.Value.GetAttr(key); v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
			return key, v.AsString()
		}
	}
	return "", ""
}

const maxFaultsShown = 5

// fault blames the provider for an answer that breaks the protocol's rules.
func (s Subject) fault(summary, what string, errs ...error) hcl.Diagnostics {
	var list strings.Builder
	for _, err := range errs[:min(len(errs), maxFaultsShown)] {
		list.WriteString("\n  " + value.ErrorText(err))
	}
	return diag.Error(nil, summary, "For %s, the provider %s %s%s\n\nThe fault is the provider's; please report it to its authors.",
		s.Addr, s.Server.Provider, what, &list)
}

func (s Subject) noWriteOnly(v cty.Value, summary string) hcl.Diagnostics {
	if paths := s.Schema.Block.WriteOnlyPaths(v); len(paths) > 0 {
		return s.fault(summary, "gave back a value for the write-only attribute "+value.PathString(paths[0])+".")
	}
	return nil
}

// Answered reports whether the provider said what became of the object, if only that there is none.
func (o Object) Answered() bool { return o.Value.Type() != cty.NilType }

func union(paths, more []cty.Path) []cty.Path {
	if len(paths) == 0 {
		return more
	}
	paths = slices.Clone(paths)
	for _, path := range more {
		if !slices.ContainsFunc(paths, path.Equals) {
			paths = append(paths, path)
		}
	}
	return paths
}
