package kube

import (
	"maps"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
)

// An unknown in the planned object has each of its readers updated or replaced, so only what may change is unknown.

// forecast is the object after an update. The answer is that of its dry run, and may be nil.
func (p *instance) forecast(was, next record, answer *unstructured.Unstructured, proven bool) cty.Value {
	id, _ := identify(was.manifest)
	var object cty.Value
	// written is the object as a wait will first find it, or nil if that cannot be told.
	var written fields
	switch {
	case was.object.IsNull():
		return cty.DynamicVal
	case answer != nil:
		object = tried(p.published(next.manifest, answer), was.object, next.manifest)
		written = answer.Object
	case !value.Equal(attribute(was.manifest, "apiVersion"), attribute(next.manifest, "apiVersion")):
		return cty.DynamicVal
	default:
		object, written = guessed(id, was, next.manifest)
	}
	revision := []string{"metadata", "annotations", "deployment.kubernetes.io/revision"}
	if id.is("apps", "Deployment") && changesAt(was.manifest, next.manifest, []string{"spec", "template"}) &&
		!attribute(was.object, revision...).IsNull() {
		object = unknownAt(object, revision...)
	}
	r, _ := ruleOf(next.wait) // it has been validated
	if next.wait.IsNull() || value.Known(next.wait) && r.judge(written).ready {
		return object // the apply ends with the write, before any controller has acted
	}
	return awaited(id, object, r, proven)
}

// tried is the answer of a dry run, with what the server has newly filled in unknown: a port that it picks is another each time.
func tried(answer, was, written cty.Value) cty.Value {
	switch {
	case value.Equal(answer, was), value.Equal(answer, written):
		return answer
	case !answer.CanIterateElements():
		return cty.DynamicVal
	}
	before := counterparts(answer, was)
	asked := counterparts(answer, written)
	return rebuilt(answer, func(i int, e value.Entry) cty.Value { return tried(e.Value, before[i], asked[i]) })
}

// guessed stands in for a dry run, where there is nothing to write or the manifest is not all known.
func guessed(id identity, was record, manifest cty.Value) (object cty.Value, written fields) {
	changes := func(names ...string) bool { return changesAt(was.manifest, manifest, names) }
	object = disturbed(was.object, was.manifest, manifest)
	written, _ = toJSON(was.object).(fields)
	labelsAside := func(v cty.Value) cty.Value { return withField(v, []string{"metadata", "labels"}, cty.True) }
	generation, counts := member(written, "metadata")["generation"].(int64)
	if counts && changesAt(labelsAside(was.manifest), labelsAside(manifest), nil) {
		member(written, "metadata")["generation"] = generation + 1
		object = unknownAt(object, "metadata", "generation")
	}
	if id.isSecret() && changes(stringDataField) {
		object = unknownAt(object, dataField)
	}
	if id.isService() && changes("spec", "type") {
		object = unknownAt(unknownAt(object, "status"), "spec", "ports")
		kind := attribute(manifest, "spec", "type")
		if !kind.IsKnown() || text(kind) == "ExternalName" || text(was.manifest, "spec", "type") == "ExternalName" {
			object = unknownAt(object, "spec")
		}
		return object, nil
	}
	return object, written
}

// disturbed is a live value, unknown wherever its manifest changes.
func disturbed(live, was, is cty.Value) cty.Value {
	keyed := func(v cty.Value) bool { return v.IsKnown() && (v.IsNull() || value.Keyed(v.Type())) }
	before := value.AppendEntries(nil, was)
	after := value.AppendEntries(nil, is)
	switch {
	case !changesAt(was, is, nil):
		return live
	case live.Type().IsObjectType() && keyed(was) && keyed(is):
		attrs := attributesOf(live)
		for _, e := range append(before, after...) {
			if changesAt(was, is, []string{e.Key}) {
				attrs[e.Key] = disturbed(attribute(live, e.Key), attribute(was, e.Key), attribute(is, e.Key))
			}
		}
		return cty.ObjectVal(attrs)
	case live.Type().IsTupleType() && len(before) == len(after) && len(after) == live.LengthInt():
		return rebuilt(live, func(i int, e value.Entry) cty.Value {
			if changesAt(before[i].Value, after[i].Value, nil) {
				return cty.DynamicVal
			}
			return e.Value
		})
	}
	return cty.DynamicVal
}

// awaited makes unknown what controllers write while a wait goes on. An object that has been ready keeps its addresses.
// One that has not may lack fields that its readers need, so not even the keys of its status are known.
func awaited(id identity, object cty.Value, r rule, proven bool) cty.Value {
	status := cty.DynamicVal
	if proven {
		status = onlyAddresses(attribute(object, "status"))
	}
	for _, name := range []string{"conditions", "observedGeneration"} {
		status = withField(status, []string{name}, cty.DynamicVal)
	}
	object = withField(object, []string{"status"}, status)
	if id.is("", "PersistentVolumeClaim") && attribute(object, "spec", "volumeName").IsNull() {
		object = unknownAt(object, "spec", "volumeName")
	}
	var names []string
	for _, key := range r.path {
		if key.Kind != addr.StringKind {
			break
		}
		names = append(names, key.Str)
	}
	if names == nil || names[0] == "status" && hasField(object, names, r) {
		return object
	}
	return unknownAt(object, names...)
}

// hasField reports whether the field that is waited for is known to be as it should. The names are the start of its path.
func hasField(object cty.Value, names []string, r rule) bool {
	part := attribute(object, names...)
	if !value.Known(part) {
		return false
	}
	rest := rule{path: append([]addr.Key{addr.StringKey("part")}, r.path[len(names):]...), exact: r.exact, value: r.value}
	return rest.lacks(fields{"part": toJSON(part)}) == ""
}

// hasBeenReady reports whether an object has ever passed a wait, or would pass the one that it is to get.
func hasBeenReady(was record, private []byte, wait cty.Value) bool {
	if !was.ready.IsNull() {
		return was.ready.True() || readMemo(private).Proven
	}
	if wait.IsNull() {
		return false
	}
	r, _ := ruleOf(wait) // it has been validated
	live, _ := toJSON(was.object).(fields)
	return r.judge(live).ready
}

// Outlook leaves unknown what an object is still waiting to get.
func (*instance) Outlook(stored provider.Snapshot) cty.Value {
	now := recordIn(stored.Value)
	if now.wait.IsNull() || now.object.IsNull() {
		return stored.Value
	}
	id, _ := identify(now.manifest)
	r, _ := ruleOf(now.wait) // it has been validated
	live, _ := toJSON(now.object).(fields)
	if lacksAddress(id, live) || !hasBeenReady(now, stored.Private, now.wait) && !r.judge(live).ready {
		now.object = awaited(id, now.object, r, false)
	}
	return now.value()
}

func unknownAt(object cty.Value, names ...string) cty.Value {
	for i := range names {
		if attribute(object, names[:i+1]...).IsNull() {
			return withField(object, names[:i+1], cty.DynamicVal) // more may come with it
		}
	}
	return withField(object, names, cty.DynamicVal)
}

// withField sets a field, unless the way to it is unknown or is no mapping.
func withField(v cty.Value, names []string, to cty.Value) cty.Value {
	if len(names) == 0 {
		return to
	}
	if !v.IsKnown() || !value.Keyed(v.Type()) {
		return v
	}
	attrs := attributesOf(v)
	attrs[names[0]] = withField(attribute(v, names[0]), names[1:], to)
	return cty.ObjectVal(attrs)
}

func attributesOf(v cty.Value) map[string]cty.Value {
	attrs := map[string]cty.Value{}
	if !v.IsNull() {
		maps.Copy(attrs, v.AsValueMap())
	}
	return attrs
}
