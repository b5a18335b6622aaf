// Package secret follows sensitive values that have lost their mark, so that views can mask them.
//
// A mark is lost in two ways: a provider, which gets no marks, copies an argument to an attribute of its own, or
// terraform_remote_state reads a sensitive output. To mark these would refuse configurations that the peers take.
// Other secrets are not followed: their marks hold, and what nonsensitive() reveals stays revealed.
package secret

import (
	"slices"
	"unicode"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// shortest spares what is too short to be told from other text.
const shortest = 4

// Text is a secret that is about without its mark, and the block at which that was lost.
type Text struct {
	Text string
	From addr.Block
}

// Anywhere is the source of a secret that has come from outside the configuration, so that any block may hold it.
var Anywhere addr.Block

// Copied picks, of the sensitive paths of an unmarked object, those whose text also stands in a computed attribute.
// What the schema calls sensitive is left out, as the provider knows of it; so is what another argument says openly,
// and what is in a live attribute, which is itself a copy.
func Copied(b *schema.Block, object cty.Value, sensitive []cty.Path) []cty.Path {
	if len(sensitive) == 0 || object == cty.NilVal || object.IsNull() {
		return nil
	}
	declared := map[string]bool{}
	for _, path := range b.SensitivePaths(object) {
		declared[value.PathString(path)] = true
	}
	candidates := slices.DeleteFunc(slices.Clone(sensitive), func(path cty.Path) bool {
		return declared[value.PathString(path)] || b.IsLive(path)
	})
	if len(candidates) == 0 {
		return nil
	}
	own := NewSet(At(addr.Block{}, object, candidates))
	copied := map[string]bool{}
	open := map[string]bool{}
	for _, e := range value.AppendEntries(nil, value.MarkPaths(object, sensitive, value.Sensitive)) {
		found := open
		if attr := b.Attributes[e.Key]; attr != nil && attr.Computed {
			found = copied
		}
		for _, text := range appendTexts(nil, e.Value) {
			for start, end := range own.find(text, nil) {
				found[text[start:end]] = true
			}
		}
	}
	return slices.DeleteFunc(candidates, func(path cty.Path) bool {
		texts := At(addr.Block{}, object, []cty.Path{path})
		return !slices.ContainsFunc(texts, func(t Text) bool { return copied[t.Text] && !open[t.Text] })
	})
}

// At lists the texts at some paths of an unmarked object.
func At(from addr.Block, object cty.Value, paths []cty.Path) []Text {
	var list []Text
	for _, path := range paths {
		v := object
		for _, step := range path {
			v = child(v, step)
		}
		for _, text := range appendTexts(nil, v) {
			list = append(list, Text{text, from})
		}
	}
	return list
}

// child takes attributes and keys alike, since a record is read with no schema. It is cty.NilVal if there is none.
func child(v cty.Value, step cty.PathStep) cty.Value {
	key, _ := addr.StepKey(step)
	switch ty := v.Type(); {
	case v == cty.NilVal || v.IsNull() || !v.IsKnown():
	case ty.IsObjectType() && ty.HasAttribute(key.Str):
		return v.GetAttr(key.Str)
	case (ty.IsMapType() || ty.IsListType() || ty.IsTupleType()) && v.HasIndex(key.Value()).RawEquals(cty.True):
		return v.Index(key.Value())
	}
	return cty.NilVal
}

// tokenLike tells the keys that are data from those that are names, such as "password", which would mask half of a plan.
func tokenLike(key string) bool {
	const short, long, manyDigits = 8, 32, 3
	digits := 0
	for _, r := range key {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return len(key) >= long || len(key) >= short && digits >= manyDigits
}

// appendTexts lists the strings and numbers in a value that are not marked.
func appendTexts(texts []string, v cty.Value) []string {
	if v == cty.NilVal {
		return texts
	}
	if text := textOf(v); len(text) >= shortest {
		return append(texts, text)
	}
	for _, e := range value.AppendEntries(nil, v) {
		if tokenLike(e.Key) {
			texts = append(texts, e.Key)
		}
		texts = appendTexts(texts, e.Value)
	}
	return texts
}

func textOf(v cty.Value) string {
	switch {
	case v.IsMarked() || !v.IsKnown() || v.IsNull():
	case v.Type() == cty.String:
		return v.AsString()
	case v.Type() == cty.Number:
		return string(value.AppendSimpleJSON(nil, v))
	}
	return ""
}

// InState lists the texts that the records and outputs of a state, which may be nil, say are exposed.
func InState(s *state.State) []Text {
	if s == nil {
		return nil
	}
	var list []Text
	for a, o := range s.Objects {
		list = append(list, inRecord(a.Block(), o, o.Exposed)...)
		list = append(list, inKeys(a, o)...)
	}
	// The object that an output has its secret from may have left the state.
	for _, o := range s.Outputs {
		list = append(list, At(Anywhere, o.Value, o.Exposed)...)
	}
	return list
}

// Replaced lists what a record, which may be nil, has at the paths where its successor has secrets.
func Replaced(from addr.Block, record, successor *state.Record) []Text {
	return inRecord(from, record, successor.Exposed)
}

func inRecord(from addr.Block, record *state.Record, paths []cty.Path) []Text {
	if len(paths) == 0 {
		return nil
	}
	return At(from, attributes(record), paths)
}

// attributes reads a record with no schema. It gives cty.NilVal for one that is nil or does not parse.
func attributes(record *state.Record) cty.Value {
	var loose ctyjson.SimpleJSONValue
	if record == nil || loose.UnmarshalJSON(record.Attrs) != nil {
		return cty.NilVal
	}
	return untyped(loose.Value)
}

// ExposeRecord gives a record, which may be nil, with the paths at which it holds a secret added to those that are exposed.
func (s *Set) ExposeRecord(record *state.Record) *state.Record {
	if record == nil || s.Empty() {
		return record
	}
	known := map[string]bool{}
	for _, path := range record.Exposed {
		known[value.PathString(path)] = true
	}
	found := slices.DeleteFunc(s.Paths(attributes(record), nil), func(path cty.Path) bool { return known[value.PathString(path)] })
	exposed := *record
	exposed.Exposed = slices.Concat(record.Exposed, found)
	return &exposed
}

// untyped takes away the pair of type and value in which state keeps each attribute of dynamic type.
func untyped(v cty.Value) cty.Value {
	plain, _ := cty.Transform(v, func(_ cty.Path, v cty.Value) (cty.Value, error) { // this never fails
		if ty := v.Type(); ty.IsObjectType() && len(ty.AttributeTypes()) == 2 && ty.HasAttribute("type") && ty.HasAttribute("value") {
			if _, err := ctyjson.UnmarshalType(value.AppendSimpleJSON(nil, v.GetAttr("type"))); err == nil {
				return v.GetAttr("value"), nil
			}
		}
		return v, nil
	})
	return plain
}
