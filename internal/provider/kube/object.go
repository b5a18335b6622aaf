package kube

import (
	"maps"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/loam-iac/loam/internal/base/value"
)

const (
	// lastApplied is kubectl's copy of a manifest, which would show a Secret's values.
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// TokenSecret is the type of the one Secret whose values the cluster itself writes.
	TokenSecret = "kubernetes.io/service-account-token"
)

// published is the attribute object: what the server holds, less its bookkeeping and what state must not have.
// Nothing else turns an answer of the server into that attribute.
func (p *instance) published(manifest cty.Value, live *unstructured.Unstructured) cty.Value {
	object := maps.Clone(live.Object)
	metadata := maps.Clone(member(object, "metadata"))
	object["metadata"] = metadata
	for _, name := range []string{"managedFields", "resourceVersion", "selfLink"} {
		delete(metadata, name)
	}
	retain(metadata, "annotations", func(name string) bool { return name != lastApplied })
	if id, _ := identify(manifest); id.isSecret() {
		// A key that the manifest lacks is someone else's, or came from a store. Tools copy values into annotations of their own.
		refs := p.refs(manifest)
		written := func(names ...string) bool { return !attribute(manifest, names...).IsNull() }
		retain(object, dataField, func(key string) bool {
			return refs[key] == "" && (written(dataField, key) || written(stringDataField, key) || object["type"] == TokenSecret)
		})
		retain(metadata, "annotations", func(name string) bool {
			return written("metadata", "annotations", name) || strings.HasPrefix(name, "kubernetes.io/service-account.")
		})
	}
	return fromJSON(object)
}

// retain puts in a map's place a copy with some of its keys, or nothing if that is empty.
func retain(parent fields, name string, wanted func(key string) bool) {
	kept := maps.Clone(member(parent, name))
	maps.DeleteFunc(kept, func(key string, _ any) bool { return !wanted(key) })
	delete(parent, name)
	if len(kept) > 0 {
		parent[name] = kept
	}
}

// pinned is a planned object with its unknown parts as they have turned out. Its readers were planned with the known ones,
// so those stay even if the cluster has moved on; the next refresh brings them up to date.
func pinned(planned, live cty.Value) cty.Value {
	switch {
	case !planned.IsKnown():
		return live
	case value.Known(planned):
		return planned
	}
	beside := counterparts(planned, live)
	return rebuilt(planned, func(i int, e value.Entry) cty.Value { return pinned(e.Value, beside[i]) })
}

// rebuilt is an object or a tuple with other children.
func rebuilt(v cty.Value, child func(i int, e value.Entry) cty.Value) cty.Value {
	entries := value.AppendEntries(nil, v)
	if !value.Keyed(v.Type()) {
		items := make([]cty.Value, len(entries))
		for i, e := range entries {
			items[i] = child(i, e)
		}
		return cty.TupleVal(items)
	}
	attrs := make(map[string]cty.Value, len(entries))
	for i, e := range entries {
		attrs[e.Key] = child(i, e)
	}
	return cty.ObjectVal(attrs)
}

// counterparts has, for each child of v, the child of other with its key, its name or else its position. It is null where there is none.
func counterparts(v, other cty.Value) []cty.Value {
	entries := value.AppendEntries(nil, v)
	found := make([]cty.Value, len(entries))
	if value.Keyed(v.Type()) {
		for i, e := range entries {
			found[i] = attribute(other, e.Key)
		}
		return found
	}
	others := value.AppendEntries(nil, other)
	named := map[string]cty.Value{}
	for _, e := range others {
		named[text(e.Value, "name")] = e.Value
	}
	for i, e := range entries {
		name := text(e.Value, "name")
		namesake, has := named[name]
		switch {
		case i < len(others) && text(others[i].Value, "name") == name:
			found[i] = others[i].Value
		case has && name != "":
			found[i] = namesake
		default:
			found[i] = cty.NullVal(cty.DynamicPseudoType)
		}
	}
	return found
}
