package state

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/value"
)

// Equal reports whether a and b record the same objects, outputs and checks, whatever their lineages and serials.
func Equal(a, b *State) bool {
	return maps.EqualFunc(a.Objects, b.Objects, (*Record).Equal) &&
		maps.EqualFunc(a.Outputs, b.Outputs, Output.Equal) &&
		slices.EqualFunc(a.Checks, b.Checks, sameResult)
}

// EquallyComplete reports whether two states say the same of what an apply has left undone.
func EquallyComplete(a, b *State) bool {
	return a.Incomplete == b.Incomplete && slices.Equal(a.StaleOutputs, b.StaleOutputs)
}

// Diff is the updates, in address order, that give from the objects of to.
func Diff(from, to *State) []Update {
	var updates []Update
	for a, o := range to.Objects {
		if !o.Equal(from.Objects[a]) {
			updates = append(updates, Update{a, o})
		}
	}
	for a := range from.Objects {
		if to.Objects[a] == nil {
			updates = append(updates, Update{Addr: a})
		}
	}
	slices.SortFunc(updates, func(a, b Update) int { return a.Addr.Compare(b.Addr) })
	return updates
}

// Equal reports whether two records, either of which may be nil, say the same.
func (o *Record) Equal(p *Record) bool {
	if o == p || o == nil || p == nil {
		return o == p
	}
	return o.Provider == p.Provider && o.SchemaVersion == p.SchemaVersion && o.IdentityVersion == p.IdentityVersion &&
		o.Tainted == p.Tainted && o.CreateBeforeDestroy == p.CreateBeforeDestroy && o.SkipDestroy == p.SkipDestroy &&
		SameJSON(o.Attrs, p.Attrs) && SameJSON(o.Identity, p.Identity) && SameJSON(o.Origin, p.Origin) && o.Moving == p.Moving &&
		o.Unheeded == p.Unheeded && o.TriggeredBy == p.TriggeredBy && slices.Equal(o.SecretKeys, p.SecretKeys) &&
		bytes.Equal(o.Private, p.Private) && maps.Equal(o.Flatmap, p.Flatmap) && samePaths(o.Sensitive, p.Sensitive) &&
		slices.Equal(o.Dependencies, p.Dependencies) && slices.Equal(o.Edges, p.Edges) && samePaths(o.Exposed, p.Exposed) &&
		o.ProviderSettings == p.ProviderSettings
}

// Equal reports whether two outputs are the same in type, value, sensitivity and deprecation.
func (o Output) Equal(p Output) bool {
	return o.Sensitive == p.Sensitive && o.Deprecated == p.Deprecated && o.Value.Type().Equals(p.Value.Type()) &&
		value.Equal(o.Value, p.Value) && samePaths(o.Exposed, p.Exposed)
}

// SameJSON compares compact JSON, in which writers differ only in the characters that they escape.
func SameJSON(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	if escape := []byte(`\u`); !bytes.Contains(a, escape) && !bytes.Contains(b, escape) {
		return false
	}
	a, errA := jsontext.AppendFormat(nil, a)
	b, errB := jsontext.AppendFormat(nil, b)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// samePaths ignores order, which the peers do not keep.
func samePaths(a, b []cty.Path) bool {
	if len(a) != len(b) {
		return false
	}
	sorted := func(paths []cty.Path) (out []string) {
		for _, path := range paths {
			out = append(out, string(marshal(encodePath(path))))
		}
		slices.Sort(out)
		return out
	}
	return slices.EqualFunc(a, b, cty.Path.Equals) || slices.Equal(sorted(a), sorted(b))
}

// sameResult ignores the order of instances, which the peers do not keep.
func sameResult(a, b check.Result) bool {
	if a.Kind != b.Kind || a.Addr != b.Addr || a.Status != b.Status || len(a.Objects) != len(b.Objects) {
		return false
	}
	byAddr := make(map[string]check.Instance, len(a.Objects))
	for _, o := range a.Objects {
		byAddr[o.Addr] = o
	}
	return !slices.ContainsFunc(b.Objects, func(o check.Instance) bool {
		p, ok := byAddr[o.Addr]
		return !ok || p.Status != o.Status || !slices.Equal(p.Messages, o.Messages)
	})
}
