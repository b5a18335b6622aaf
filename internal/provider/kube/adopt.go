package kube

import (
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/loam-iac/loam/internal/base/value"
)

// visible is an object less what only the server writes, and less kubectl's copy of its manifest.
func visible(live *unstructured.Unstructured) fields {
	live = live.DeepCopy()
	unstructured.RemoveNestedField(live.Object, "metadata", "annotations", lastApplied)
	if len(live.GetAnnotations()) == 0 {
		live.SetAnnotations(nil)
	}
	return withoutServerFields(live.Object)
}

// overwritten is a manifest with the live values that adopting the object would change or remove.
// The answer is that of a dry run, and may be nil.
func (p *instance) overwritten(at *endpoint, manifest cty.Value, want fields, live, answer *unstructured.Unstructured) cty.Value {
	managedBy := func(manager string) bool {
		return slices.ContainsFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool { return m.Manager == manager })
	}
	now := visible(live)
	var applied fields
	switch {
	case managedBy(kusionManager), answer == nil && managedBy(at.manager):
		applied = want // any other field may go
	case answer == nil:
		applied, _ = overlay(now, want).(fields)
	default:
		applied = visible(answer)
	}
	if at.id.isSecret() {
		applied, now = p.secretsCompared(manifest, want, applied, now)
	}
	return project(manifest, applied, now)
}

// secretsCompared is asWritten for both sides. Of any other key that changes or goes, it tells only that there is a value.
func (p *instance) secretsCompared(manifest cty.Value, want, applied, now fields) (_, _ fields) {
	after := member(applied, dataField)
	before := member(now, dataField)
	applied, now = p.asWritten(manifest, want, applied), p.asWritten(manifest, want, now)
	for name := range before {
		switch {
		case member(want, dataField)[name] != nil:
		case !attribute(manifest, stringDataField, name).IsNull():
			member(now, stringDataField)[name] = unshown
		case after[name] == nil || !attribute(manifest, dataField, name).IsNull():
			member(now, dataField)[name] = encode(unshown)
		}
	}
	return applied, now
}

const unshown = "(not kept)"

// project is what is written, with the live value wherever that is not the applied one, or what is written is not known.
// It is null where nothing is written and nothing changes.
func project(written cty.Value, applied, live any) cty.Value {
	if reflect.DeepEqual(applied, live) && value.Known(written) {
		return written
	}
	switch live := live.(type) {
	case fields:
		if applied, isObject := applied.(fields); isObject && written.IsKnown() {
			return projectObject(written, applied, live)
		}
	case []any:
		entries := value.AppendEntries(nil, written)
		if applied, _ := applied.([]any); len(applied) == len(live) && len(entries) == len(live) {
			items := make([]cty.Value, len(live))
			for i, e := range entries {
				items[i] = project(e.Value, applied[i], live[i])
			}
			return cty.TupleVal(items)
		}
		if applied, _ := applied.([]any); entries != nil {
			return projectList(entries, applied, live)
		}
	}
	return fromJSON(live)
}

// projectList leaves out the items that stay beside the written ones, as they do in a list that the server merges by name.
func projectList(written []value.Entry, applied, live []any) cty.Value {
	nameOf := func(item any) string {
		object, _ := item.(fields)
		name, _ := object["name"].(string)
		return name
	}
	others := map[string]any{}
	for _, item := range applied {
		others[nameOf(item)] = item
	}
	for _, e := range written {
		delete(others, text(e.Value, "name"))
	}
	delete(others, "")
	return fromJSON(slices.DeleteFunc(slices.Clone(live), func(item any) bool { return reflect.DeepEqual(others[nameOf(item)], item) }))
}

func projectObject(written cty.Value, applied, live fields) cty.Value {
	attrs := map[string]cty.Value{}
	note := func(name string) {
		if v := project(attribute(written, name), applied[name], live[name]); !v.IsNull() {
			attrs[name] = v
		}
	}
	for name := range live {
		note(name)
	}
	for _, e := range value.AppendEntries(nil, written) {
		if live[e.Key] == nil {
			note(e.Key)
		}
	}
	if len(attrs) == 0 && written.IsNull() {
		return written
	}
	return cty.ObjectVal(attrs)
}
