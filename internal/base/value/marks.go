package value

import (
	"errors"

	"github.com/zclconf/go-cty/cty"
)

// Mark is a property that follows a value through expressions.
type Mark string

const (
	// Sensitive values are never shown.
	Sensitive Mark = "sensitive"
	// Ephemeral values are never stored.
	Ephemeral Mark = "ephemeral"
)

// ErrHidden takes the place of an error that could quote a marked value.
var ErrHidden = errors.New("the input is not valid; the reason is hidden because it could reveal a sensitive or ephemeral value")

// Has reports whether v or anything inside it carries mark.
func Has(v cty.Value, mark Mark) bool { return Marked(v) && has(v, mark) }

func has(v cty.Value, mark Mark) bool {
	if v.IsMarked() {
		if v.HasMark(mark) {
			return true
		}
		v, _ = v.Unmark()
	}
	return anyChild(v, func(c cty.Value) bool { return has(c, mark) })
}

// Marked reports whether v or anything inside it carries any mark.
func Marked(v cty.Value) bool {
	return v.IsMarked() || isContainer(v) && !v.Type().IsSetType() && markedWithin.about(v, hasMarkedChild)
}

func hasMarkedChild(v cty.Value) bool { return anyChild(v, Marked) }

// Unmark removes every mark and returns where the two kinds were, parents
// first and siblings by index or key.
func Unmark(v cty.Value) (plain cty.Value, sensitive, ephemeral []cty.Path) {
	if !Marked(v) {
		return v, nil, nil
	}
	var u unmarker
	plain = u.strip(v, nil)
	return plain, u.sensitive, u.ephemeral
}

type unmarker struct{ sensitive, ephemeral []cty.Path }

func (u *unmarker) strip(v cty.Value, path cty.Path) cty.Value {
	if v.HasMark(Sensitive) {
		u.sensitive = append(u.sensitive, path.Copy())
	}
	if v.HasMark(Ephemeral) {
		u.ephemeral = append(u.ephemeral, path.Copy())
	}
	v, _ = v.Unmark()
	if !Marked(v) {
		return v
	}
	ty := v.Type()
	attrs, keyed := payload(v).(map[string]any)
	if !keyed {
		return mapChildren(v, func(i int, _ string, c cty.Value) cty.Value {
			return u.strip(c, append(path, cty.IndexStep{Key: cty.NumberIntVal(int64(i))}))
		})
	}
	out := make(map[string]any, len(attrs))
	for _, k := range sortedKeys(attrs) {
		out[k] = payload(u.strip(assemble(typeOf(ty, k), attrs[k]), append(path, keyStep(ty, k))))
	}
	return assemble(ty, out)
}

// MarkPaths marks the values at paths, and ignores paths that lead nowhere.
// A path into a set marks the set, since its elements cannot hold marks.
func MarkPaths(v cty.Value, paths []cty.Path, mark Mark) cty.Value {
	if len(paths) == 0 {
		return v
	}
	v, own := v.Unmark()
	here := false
	byKey := map[string][]cty.Path{}
	byIndex := map[int][]cty.Path{}
	for _, p := range paths {
		if len(p) == 0 || v.Type().IsSetType() && !v.IsNull() {
			here = true
			continue
		}
		switch step := p[0].(type) {
		case cty.GetAttrStep:
			byKey[step.Name] = append(byKey[step.Name], p[1:])
		case cty.IndexStep:
			switch key, _ := step.Key.Unmark(); {
			case !key.IsKnown() || key.IsNull():
			case key.Type() == cty.String:
				byKey[key.AsString()] = append(byKey[key.AsString()], p[1:])
			case key.Type() == cty.Number:
				if i, ok := smallInt(key); ok {
					byIndex[int(i)] = append(byIndex[int(i)], p[1:])
				}
			}
		}
	}
	if len(byKey)+len(byIndex) > 0 {
		v = mapChildren(v, func(i int, key string, c cty.Value) cty.Value {
			if i < 0 {
				return MarkPaths(c, byKey[key], mark)
			}
			return MarkPaths(c, byIndex[i], mark)
		})
	}
	if here {
		v = v.Mark(mark)
	}
	return v.WithMarks(own)
}
