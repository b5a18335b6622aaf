package schema

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// SensitivePaths lists the attributes of v that the schema calls sensitive, null ones too.
// A set that holds one is listed itself, since nothing inside a set can carry a mark.
func (b *Block) SensitivePaths(v cty.Value) []cty.Path {
	return b.layoutFor(v).paths(nil, v, nil, sensitive)
}

// WriteOnlyPaths lists the write-only attributes of v that are not null.
func (b *Block) WriteOnlyPaths(v cty.Value) []cty.Path {
	return b.layoutFor(v).paths(nil, v, nil, writeOnly)
}

func (l *layout) paths(found []cty.Path, v cty.Value, path cty.Path, t trait) []cty.Path {
	if l.holds&t == 0 || !present(v) {
		return found
	}
	for _, f := range l.fields {
		if !f.has(t) {
			continue
		}
		inner := f.get(v)
		at := path.GetAttr(f.name)
		switch {
		case f.is&t != 0:
			if t == sensitive || !inner.IsNull() {
				found = append(found, at)
			}
		case f.nesting.single():
			found = f.inner.paths(found, inner, at, t)
		default:
			keys, objects := elements(inner)
			before := len(found)
			for i, object := range objects {
				found = f.inner.paths(found, object, append(at, step(keys, i)), t)
				if f.nesting == NestSet && len(found) > before {
					found = append(found[:before], at)
					break
				}
			}
		}
	}
	return found
}

func step(keys []string, i int) cty.PathStep {
	if keys != nil {
		return cty.IndexStep{Key: cty.StringVal(keys[i])}
	}
	return cty.IndexStep{Key: cty.NumberIntVal(int64(i))}
}

// stepName is the attribute or key that a step selects, if it is a string.
func stepName(s cty.PathStep) (string, bool) {
	switch s := s.(type) {
	case cty.GetAttrStep:
		return s.Name, true
	case cty.IndexStep:
		if present(s.Key) && s.Key.Type() == cty.String && !s.Key.IsMarked() {
			return s.Key.AsString(), true
		}
	}
	return "", false
}

func stepIndex(s cty.PathStep) (int, bool) {
	if s, ok := s.(cty.IndexStep); ok && present(s.Key) && s.Key.Type() == cty.Number && !s.Key.IsMarked() {
		i, _ := s.Key.AsBigFloat().Int64()
		return int(i), i >= 0
	}
	return 0, false
}

// IsWriteOnly says whether a path leads to or into a write-only attribute.
func (b *Block) IsWriteOnly(path cty.Path) bool {
	for l := b.layout(); l != nil && l.holds&writeOnly != 0 && len(path) > 0; {
		name, _ := stepName(path[0])
		f := l.byName[name]
		if f == nil {
			return false
		}
		if f.is&writeOnly != 0 {
			return true
		}
		l = f.inner
		path = path[1:]
		if !f.nesting.single() && len(path) > 0 {
			path = path[1:]
		}
	}
	return false
}

func formatPath(path cty.Path) string { return strings.TrimPrefix(value.PathString(path), ".") }

// IsLive reports whether a path leads to or into a live attribute.
func (b *Block) IsLive(path cty.Path) bool {
	if len(path) == 0 {
		return false
	}
	step, named := path[0].(cty.GetAttrStep)
	return named && b.Attributes[step.Name] != nil && b.Attributes[step.Name].Live
}

// Unready reports whether an object says by its Readiness that it does not work yet. The schema may be nil.
func (r *Resource) Unready(object cty.Value) bool {
	object, _ = object.Unmark()
	if r == nil || !object.IsKnown() || object.IsNull() {
		return false
	}
	for name, a := range r.Block.Attributes {
		if a.Readiness && object.Type().HasAttribute(name) {
			ready, _ := object.GetAttr(name).Unmark()
			return ready.RawEquals(cty.False)
		}
	}
	return false
}
