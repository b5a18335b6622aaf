package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/provider"
)

const unreadable = "Kubernetes object cannot be read"

// Read gives the recorded manifest with what has drifted in it. An object whose name is now another's is gone:
// that other is not deleted in its place, and is taken over only by an adoption that the plan shows.
func (p *instance) Read(ctx context.Context, req provider.ReadRequest) (provider.Snapshot, hcl.Diagnostics) {
	manifest := req.Prior.Value.GetAttr(Manifest)
	id, _ := identify(manifest)
	at, live, err := p.find(ctx, id)
	if errors.Is(err, errUnknownCluster) {
		return req.Prior, nil
	} else if err != nil {
		return provider.Snapshot{}, failure(unreadable, id, err)
	}
	was := readMemo(req.Prior.Private).place
	here := p.place(ctx)
	lacking := live == nil && p.Cluster != nil && was.Host != here.Host
	uid := types.UID(text(req.Prior.Value, "uid"))
	succeeded := live != nil && uid != "" && live.GetUID() != uid
	if was.mayDiffer(here) && (lacking || succeeded) {
		return provider.Snapshot{}, inAnotherCluster(was, here)
	}
	if live == nil || succeeded {
		return p.none(), nil
	}
	if here.Cluster == "" && !was.mayDiffer(here) {
		here.Cluster = was.Cluster // someone with more rights has read it
	}
	if at.id.apiVersion != id.apiVersion {
		return p.reading(req.Prior, manifest, live, here), hcl.Diagnostics{
			{
				Severity: hcl.DiagWarning,
				Summary:  "Kubernetes version is no longer served",
				Detail: fmt.Sprintf("%s exists as %s. Its drift cannot be seen until its manifest has a version that is served.",
					id, at.id.apiVersion),
			},
		}
	}
	manifest, err = p.refreshed(ctx, at, manifest, live)
	if err != nil {
		return provider.Snapshot{}, failure(unreadable, id, err)
	}
	p.Watcher.follow(at, attribute(req.Prior.Value, Wait))
	return p.reading(req.Prior, manifest, live, here), warnIfLeaving(id, live)
}

// warnIfLeaving does not take the object for gone, as a destroy would then forget it while its finalizers still hold it.
func warnIfLeaving(id identity, live *unstructured.Unstructured) hcl.Diagnostics {
	if live.GetDeletionTimestamp() == nil {
		return nil
	}
	return diag.Warning(nil, "Kubernetes object is being deleted",
		"%s goes as soon as its finalizers are done. If it is still wanted, apply again then, to make it anew.", id)
}

// reading keeps ready as it was: an object that falters after its wait has not drifted.
func (p *instance) reading(prior provider.Snapshot, manifest cty.Value, live *unstructured.Unstructured, at place) provider.Snapshot {
	id, _ := identify(manifest)
	r := recordIn(prior.Value)
	r.manifest = manifest
	r.id = cty.StringVal(id.String())
	r.uid = cty.StringVal(string(live.GetUID()))
	r.object = p.published(manifest, live)
	return provider.Snapshot{Value: r.value(), Private: memo{place: at, Proven: readMemo(prior.Private).Proven}.bytes()}
}

// refreshed asks the server what applying would change, unless nobody else has written and all is as it was sent.
func (p *instance) refreshed(ctx context.Context, at *endpoint, manifest cty.Value, live *unstructured.Unstructured) (cty.Value, error) {
	// A reference that can no longer be read counts as changed. Planning reports it if it is still in use, and a destroy goes on.
	want, _ := p.body(ctx, at.id, manifest)
	shared := slices.ContainsFunc(live.GetManagedFields(), func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager != at.manager && m.Subresource != "status"
	})
	if !shared && holds(live.Object, want) {
		return manifest, nil
	}
	now := withoutServerFields(live.Object)
	var applied fields
	if answer, err := at.dryRun(ctx, want); err == nil {
		applied = withoutServerFields(answer.Object)
	} else if isVerdict(err) {
		applied, _ = overlay(now, want).(fields)
		member(applied, "metadata")["namespace"] = member(now, "metadata")["namespace"]
	} else {
		return manifest, err
	}
	if at.id.isSecret() {
		applied, now = p.asWritten(manifest, want, applied), p.asWritten(manifest, want, now)
	}
	return drifted(manifest, applied, now), nil
}

// Import takes an id of the form apiVersion:Kind[:namespace]:name.
func (p *instance) Import(ctx context.Context, _, name string, _ cty.Value) ([]provider.Imported, hcl.Diagnostics) {
	parts := strings.SplitN(name, ":", 3)
	if len(parts) < 3 || !validAPIVersion(parts[0]) {
		return nil, diag.Error(nil, "Invalid import id",
			"Write apiVersion:Kind:namespace:name, without the namespace for a kind that has none.")
	}
	id := identity{apiVersion: parts[0], kind: parts[1], name: parts[2]}
	at, err := p.locate(ctx, id)
	// The name of a role may have colons of its own.
	if namespace, rest, found := strings.Cut(id.name, ":"); err == nil && found && at.id.namespace != "" {
		id.namespace = namespace
		id.name = rest
		at, err = p.locate(ctx, id)
	}
	var live *unstructured.Unstructured
	if err == nil {
		live, err = at.get(ctx)
	}
	if err != nil {
		return nil, failure(unreadable, id, err)
	} else if live == nil {
		return nil, nil
	}
	v, _ := Recorded(fromJSON(visible(live)))
	return []provider.Imported{{Type: Type, Snapshot: provider.Snapshot{Value: v}}}, nil
}
