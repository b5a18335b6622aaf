package jsonplan

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/value"
)

func hasChildren(v cty.Value) bool {
	return !v.IsNull() && (value.Keyed(v.Type()) || value.Listed(v.Type()))
}

// unknown mirrors v with true for each unknown. Objects leave out what would be false.
func (w *writer) unknown(v cty.Value) {
	if v, _ = v.Unmark(); !v.IsKnown() || !hasChildren(v) {
		w.Bool(!v.IsKnown())
		return
	}
	w.Children(v, func(c cty.Value) bool { return !c.IsKnown() || hasChildren(c) }, w.unknown)
}

// sensitive mirrors v with true for each sensitive part. Objects leave out what would be false.
func (w *writer) sensitive(v cty.Value) {
	if v.IsMarked() || !hasChildren(v) {
		w.Bool(v.IsMarked())
		return
	}
	w.Children(v, func(c cty.Value) bool { return c.IsMarked() || hasChildren(c) }, w.sensitive)
}

func (w *writer) path(path cty.Path) {
	w.Array(func() {
		for _, step := range path {
			switch step := step.(type) {
			case cty.GetAttrStep:
				w.String(step.Name)
			case cty.IndexStep:
				w.Value(step.Key)
			}
		}
	})
}

// moduleTree nests resources under their module instances.
type moduleTree[T any] struct {
	modules map[addr.ModuleInstance]*moduleNode[T]
}

type moduleNode[T any] struct {
	resources []T
	children  []addr.ModuleInstance
}

func (t *moduleTree[T]) node(m addr.ModuleInstance) *moduleNode[T] {
	if t.modules == nil {
		t.modules = map[addr.ModuleInstance]*moduleNode[T]{addr.Root: {}}
	}
	n := t.modules[m]
	if n == nil {
		n = &moduleNode[T]{}
		t.modules[m] = n
		parent := t.node(m.Parent())
		parent.children = append(parent.children, m)
	}
	return n
}

func (t *moduleTree[T]) add(m addr.ModuleInstance, resource T) {
	n := t.node(m)
	n.resources = append(n.resources, resource)
}

func (t *moduleTree[T]) write(w *writer, m addr.ModuleInstance, members func(T)) {
	n := t.node(m)
	slices.SortFunc(n.children, func(a, b addr.ModuleInstance) int { return strings.Compare(a.String(), b.String()) })
	w.Object(func() {
		w.OptArray("resources", func() {
			for _, r := range n.resources {
				w.Object(func() { members(r) })
			}
		})
		w.OptString("address", m.String())
		w.OptArray("child_modules", func() {
			for _, child := range n.children {
				t.write(w, child, members)
			}
		})
	})
}
