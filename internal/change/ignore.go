package change

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/ref"
	"github.com/loam-iac/loam/internal/schema"
	"github.com/loam-iac/loam/internal/value"
)

// Ignore is a block's ignore_changes.
type Ignore struct {
	Paths []hcl.Traversal
	All   bool
}

// config puts the prior values, and their sensitivity, where changes are ignored.
func (ig Ignore) config(block *schema.Block, prior Object, config Config) Config {
	if ig.All {
		return Config{Value: block.Configurable(prior.Value), Sensitive: prior.Sensitive}
	}
	if len(ig.Paths) == 0 {
		return config
	}
	ignored := func(p cty.Path) bool {
		return slices.ContainsFunc(ig.Paths, func(t hcl.Traversal) bool { return within(p, ref.PathOf(t)) && spelledFor(config.Value, ref.PathOf(t)) })
	}
	config.Value = ig.paths(prior.Value, config.Value)
	config.Sensitive = slices.DeleteFunc(slices.Clone(config.Sensitive), ignored)
	for _, p := range prior.Sensitive {
		if ignored(p) {
			config.Sensitive = append(config.Sensitive, p)
		}
	}
	return config
}

func (ig Ignore) paths(prior, v cty.Value) cty.Value {
	for _, t := range ig.Paths {
		if path := ref.PathOf(t); spelledFor(v, path) {
			v = keep(prior, v, path)
		}
	}
	return v
}

// spelledFor reports whether a path takes attributes by dots and keys by brackets. The peers pass over one that does not,
// unless the odd step is a last one in brackets.
func spelledFor(v cty.Value, path cty.Path) bool {
	for i, step := range path {
		_, bracketed := step.(cty.IndexStep)
		if !bracketed && v.Type().IsMapType() || bracketed && v.Type().IsObjectType() && i < len(path)-1 {
			return false
		}
		var found bool
		if v, found = at(v, path[i:i+1]); !found {
			break
		}
	}
	return true
}

// keep gives v the prior value at a path, where both have one. A path that ends in a map's key in brackets
// also takes over whether the key is there at all. As in the peers, such a key on anything but a map stands for the whole.
func keep(prior, v cty.Value, path cty.Path) cty.Value {
	if len(path) == 0 {
		return prior
	}
	key, ok := addr.StepKey(path[0])
	if _, bracketed := path[0].(cty.IndexStep); ok && bracketed && len(path) == 1 && key.Kind == addr.StringKind {
		if !v.Type().IsMapType() {
			return prior
		}
		if prior.Type().Equals(v.Type()) {
			return keepKey(prior, v, key.Str)
		}
	}
	if !ok || prior.IsNull() || v.IsNull() || !v.IsKnown() || v.Type().IsSetType() {
		return v
	}
	was, inPrior := at(prior, path[:1])
	is, inV := at(v, path[:1])
	if !inPrior || !inV {
		return v
	}
	kept, ty := keep(was, is, path[1:]), v.Type()
	if ty.IsCollectionType() && !kept.Type().Equals(ty.ElementType()) {
		return v
	}
	switch {
	case ty.IsObjectType() || ty.IsMapType():
		elements := v.AsValueMap()
		if elements[key.Str] = kept; ty.IsMapType() {
			return cty.MapVal(elements)
		}
		return cty.ObjectVal(elements)
	case key.Kind != addr.IntKind:
		return v
	}
	elements := v.AsValueSlice()
	if elements[key.Int] = kept; ty.IsListType() {
		return cty.ListVal(elements)
	}
	return cty.TupleVal(elements)
}

func keepKey(prior, v cty.Value, key string) cty.Value {
	if !v.IsKnown() {
		return v
	}
	elements := map[string]cty.Value{}
	if !v.IsNull() && v.LengthInt() > 0 {
		elements = v.AsValueMap()
	}
	if was, had := at(prior, cty.IndexStringPath(key)); had {
		elements[key] = was
	} else {
		delete(elements, key)
	}
	switch {
	case len(elements) > 0:
		return cty.MapVal(elements)
	case v.IsNull():
		return v
	}
	return cty.MapValEmpty(v.Type().ElementType())
}

// within reports whether a path leads to or into another, taking attributes and keys as the same.
func within(path, outer cty.Path) bool {
	return len(path) >= len(outer) && slices.EqualFunc(path[:len(outer)], outer, func(a, b cty.PathStep) bool {
		ka, _ := addr.StepKey(a)
		kb, _ := addr.StepKey(b)
		return ka == kb
	})
}

// Known reports whether every argument is known.
func (c Config) Known() bool { return value.Known(c.Value) }
