package schema

import (
	"github.com/zclconf/go-cty/cty"
)

// rule gives a new value for a field, or false to leave it and look inside.
type rule func(f *field, v cty.Value) (cty.Value, bool)

// rewrite applies a rule to the fields with a trait. It keeps marks, and rebuilds only what changes.
func (l *layout) rewrite(v cty.Value, t trait, r rule) (cty.Value, bool) {
	if l.holds&t == 0 || !present(v) {
		return v, false
	}
	object, marks := v.Unmark()
	var values map[string]cty.Value
	for _, f := range l.fields {
		if !f.has(t) {
			continue
		}
		if next, changed := f.rewrite(f.get(object), t, r); changed {
			if values == nil {
				values = make(map[string]cty.Value, len(l.fields))
				for _, f := range l.fields {
					values[f.name] = f.get(object)
				}
			}
			values[f.name] = next
		}
	}
	if values == nil {
		return v, false
	}
	return cty.ObjectVal(values).WithMarks(marks), true
}

func (f *field) rewrite(v cty.Value, t trait, r rule) (cty.Value, bool) {
	if f.is&t != 0 {
		if next, ok := r(f, v); ok {
			return next, true
		}
	}
	switch {
	case f.inner == nil || f.inner.holds&t == 0:
		return v, false
	case f.nesting.single():
		return f.inner.rewrite(v, t, r)
	}
	keys, objects := elements(v)
	changed := false
	for i, object := range objects {
		if next, ok := f.inner.rewrite(object, t, r); ok {
			objects[i] = next
			changed = true
		}
	}
	if !changed {
		return v, false
	}
	return f.gather(keys, objects).WithSameMarks(v), true
}

// NullWriteOnly replaces write-only attributes with unmarked nulls.
func (b *Block) NullWriteOnly(v cty.Value) cty.Value {
	v, _ = b.layoutFor(v).rewrite(v, writeOnly, func(f *field, v cty.Value) (cty.Value, bool) {
		return f.empty, !v.IsNull() || v.IsMarked()
	})
	return v
}

// Configurable nulls the attributes that a configuration cannot set.
func (b *Block) Configurable(v cty.Value) cty.Value {
	v, _ = b.layout().rewrite(v, computed, func(f *field, v cty.Value) (cty.Value, bool) {
		return f.empty, f.computedOnly() && !v.IsNull()
	})
	return v
}

// PlannedData is the value of a data source that cannot be read yet: its unset computed attributes are unknown.
func (b *Block) PlannedData(config cty.Value) cty.Value {
	config, _ = b.layout().rewrite(config, computed, unsetToUnknown)
	return config
}

func unsetToUnknown(f *field, v cty.Value) (cty.Value, bool) {
	if !f.leftToProvider(v) {
		return v, false
	}
	return cty.UnknownVal(f.ty).WithSameMarks(v), true
}

// Normalize repairs the blocks of an SDKv2 answer: a null collection becomes empty, and an unknown one a single block of unknowns.
func (b *Block) Normalize(v cty.Value) cty.Value {
	v, _ = b.layoutFor(v).rewrite(v, isBlock, func(f *field, v cty.Value) (cty.Value, bool) {
		switch {
		case present(v) || f.ty == cty.DynamicPseudoType || f.nesting == NestMap:
			return v, false
		case v.IsNull():
			return f.empty.WithSameMarks(v), f.nesting != NestSingle
		case f.is&computed != 0:
			return v, false
		}
		return f.stub().WithSameMarks(v), true
	})
	return v
}

func (f *field) stub() cty.Value {
	if f.attr != nil || f.nesting == NestMap {
		return cty.UnknownVal(f.ty)
	}
	values := make(map[string]cty.Value, len(f.inner.fields))
	for _, inner := range f.inner.fields {
		values[inner.name] = inner.stub()
	}
	if f.nesting.single() {
		return cty.ObjectVal(values)
	}
	return f.gather(nil, []cty.Value{cty.ObjectVal(values)})
}
