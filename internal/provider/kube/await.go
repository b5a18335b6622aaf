package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	selectors "k8s.io/apimachinery/pkg/fields"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
)

const (
	// streamSeconds has a stream begun again now and then, since a proxy may drop a quiet one without a word.
	streamSeconds = 30
	eventsTimeout = 5 * time.Second
	eventsShown   = 10
)

// Await follows an object until its wait block is satisfied, it fails, or time is up.
func (p *instance) Await(ctx context.Context, req provider.AwaitRequest) (provider.Snapshot, hcl.Diagnostics) {
	made := recordIn(req.Made.Value)
	id, _ := identify(made.manifest)
	at, err := p.locate(ctx, id)
	if err != nil {
		return req.Made, failure(unreadable, id, err)
	}
	v := vigil{at: at, uid: types.UID(text(made.uid)), standing: standing{message: "the cluster has not answered"}}
	v.rule, _ = ruleOf(made.wait) // it has been validated
	waiting, cancel := context.WithCancel(p.stopped)
	defer cancel()
	if v.rule.timeout > 0 {
		waiting, cancel = context.WithTimeout(waiting, v.rule.timeout)
		defer cancel()
	}
	err = poll(waiting, func() (bool, error) { return v.look(waiting) })
	if v.last != nil {
		made.object = p.published(made.manifest, v.last)
	}
	if !v.ready {
		return provider.Snapshot{Value: made.value(), Private: req.Made.Private}, v.explain(ctx, err)
	}
	made.ready = cty.True
	planned := attribute(req.Planned.Value, Object)
	// A status that is all known is that of a plan which expected no wait.
	status := attribute(planned, "status")
	changed := moved("status", status, attribute(made.object, "status"))
	if changed != nil && !value.Known(status) {
		return provider.Snapshot{Value: made.value(), Private: req.Made.Private}, diag.Error(nil, "Kubernetes object has a new address",
			"%s is ready, but the update has changed its %s. What depends on it was planned with the old value, and is skipped. "+
				"Apply again.", id, strings.Join(changed, " and "))
	}
	made.object = pinned(planned, made.object)
	return provider.Snapshot{Value: made.value(), Private: req.Made.Private}, nil
}

// vigil is the wait for one object.
type vigil struct {
	standing
	at   *endpoint
	rule rule
	uid  types.UID
	// last is the object as it was last seen, or nil.
	last *unstructured.Unstructured
	gone bool
}

// look reads the object, and then follows its changes for as long as the server sends them. Asking again and again
// would miss the end of a Job that is deleted as soon as it is done, and serves only those who may not watch.
func (v *vigil) look(ctx context.Context) (over bool, _ error) {
	live, err := v.at.get(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return false, err
	case err != nil && ctx.Err() == nil:
		v.message = "it cannot be read: " + err.Error() // the server may be back in time
		return false, nil
	case err != nil:
		return false, nil
	case v.see(live):
		return true, nil
	}
	stream, err := v.at.resource.Watch(ctx, metav1.ListOptions{
		FieldSelector:   selectors.OneTermEqualSelector("metadata.name", v.at.id.name).String(),
		ResourceVersion: live.GetResourceVersion(),
		TimeoutSeconds:  new(int64(streamSeconds)),
	})
	if err != nil {
		return false, nil
	}
	defer stream.Stop()
	for change := range stream.ResultChan() {
		live, isObject := change.Object.(*unstructured.Unstructured)
		if !isObject || change.Type != watch.Modified {
			break
		}
		if v.see(live) {
			return true, nil
		}
	}
	return false, nil
}

// see reports whether the wait is over.
func (v *vigil) see(live *unstructured.Unstructured) bool {
	if live == nil || v.uid != "" && live.GetUID() != v.uid {
		v.gone = true
		return true
	}
	v.last = live
	v.standing = v.rule.judge(live.Object)
	return v.ready || v.failed
}

// explain is the error for a wait that did not succeed. What the cluster says stays whole, or a secret in it would escape its mask.
func (v *vigil) explain(ctx context.Context, cause error) hcl.Diagnostics {
	id := v.at.id
	summary := "Kubernetes object is not ready"
	advice := "It stays in state. Unless it is tainted, the next apply waits for it again."
	var what string
	switch {
	case v.gone:
		return diag.Error(nil, summary, "%s was deleted while loam waited for it. The next apply makes it anew.", id)
	case errors.Is(cause, context.Canceled):
		return diag.Error(nil, summary, "The wait for %s was interrupted. %s", id, advice)
	case v.failed:
		summary = "Kubernetes object has failed"
		what = fmt.Sprintf("%s has failed: %s", id, v.message)
	case errors.Is(cause, context.DeadlineExceeded):
		what = fmt.Sprintf("%s is not ready after %s: %s", id, v.rule.timeout, v.message)
	default:
		what = fmt.Sprintf("%s cannot be read: %s", id, cause)
	}
	if v.failed && id.isJob() {
		advice = "It stays in state, but a Job that has failed does not run again. To get a new one, mend its template, " +
			"or apply with -replace and its address."
	}
	parts := []string{strings.TrimSuffix(what, ".") + "."}
	if v.last != nil {
		parts = append(parts, section("Conditions", conditionLines(v.last.Object)), v.at.recentEvents(ctx, v.last))
	}
	return diag.Error(nil, summary, "%s\n\n%s", v.at.secrets.mask(strings.Join(parts, "\n\n")), advice)
}

func section(title string, lines []string) string {
	if lines == nil {
		return title + ": none."
	}
	return title + ":\n  " + strings.Join(lines, "\n  ")
}

func conditionLines(object fields) (lines []string) {
	for _, c := range conditionsOf(object) {
		lines = append(lines, reported(stringIn(c, "type")+"="+stringIn(c, "status"), c))
	}
	return lines
}

// reported is a line for a condition or an event.
func reported(head string, report fields) string {
	parts := []string{head, stringIn(report, "reason"), stringIn(report, "message")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// recentEvents leaves out those from before the last change. They are about other values, whose secrets are no longer known.
func (e *endpoint) recentEvents(ctx context.Context, live *unstructured.Unstructured) string {
	const title = "Recent events"
	ctx, cancel := context.WithTimeout(ctx, eventsTimeout)
	defer cancel()
	about := selectors.Set{"involvedObject.kind": e.id.kind, "involvedObject.name": e.id.name}
	events := e.dynamic.Resource(kubeschema.GroupVersionResource{Version: coreVersion, Resource: "events"})
	list, err := events.Namespace(cmp.Or(e.id.namespace, defaultNamespace)).List(ctx, metav1.ListOptions{FieldSelector: about.String()})
	if err != nil {
		return fmt.Sprintf("%s cannot be read: %s.", title, err)
	}
	var changed time.Time
	for _, m := range live.GetManagedFields() {
		if m.Manager == e.manager && m.Time != nil && live.GetGeneration() != 1 {
			changed = m.Time.Time
		}
	}
	recent := slices.DeleteFunc(list.Items, func(event unstructured.Unstructured) bool {
		uid := types.UID(stringIn(member(event.Object, "involvedObject"), "uid"))
		return uid != "" && uid != live.GetUID() || lastSeen(event).Before(changed)
	})
	slices.SortStableFunc(recent, func(a, b unstructured.Unstructured) int { return lastSeen(a).Compare(lastSeen(b)) })
	var lines []string
	for _, event := range recent[max(0, len(recent)-eventsShown):] {
		lines = append(lines, reported(stringIn(event.Object, "type"), event.Object))
	}
	return section(title, lines)
}

func lastSeen(event unstructured.Unstructured) time.Time {
	last := event.GetCreationTimestamp().Time
	series := member(event.Object, "series")
	for _, written := range []string{stringIn(event.Object, "lastTimestamp"), stringIn(series, "lastObservedTime")} {
		t, err := time.Parse(time.RFC3339, written)
		if err == nil && t.After(last) {
			last = t
		}
	}
	return last
}
