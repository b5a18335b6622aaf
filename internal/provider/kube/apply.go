package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
)

const (
	deleteTimeout = 10 * time.Minute
	// servedTimeout is how long a new definition may take to be served, and unservedGrace the same for one made by others.
	servedTimeout = time.Minute
	unservedGrace = 3 * time.Second
	kusionManager = "kusion"
)

const unapplied = "Kubernetes object cannot be applied"

func (p *instance) Apply(ctx context.Context, req provider.ApplyRequest) (_ provider.Applied, diags hcl.Diagnostics) {
	planned := req.Planned.Value
	promised := readMemo(req.Planned.Private)
	if planned.IsNull() {
		diags = p.delete(ctx, req.Prior, promised)
		if diags.HasErrors() {
			return provider.Applied{}, diags
		}
		return provider.Applied{Snapshot: p.none()}, diags
	}
	ctx, remarks := listen(ctx)
	defer remarks.addTo(&diags)
	next := recordIn(planned)
	untouched := provider.Applied{Snapshot: p.none()}
	id, _ := identify(next.manifest)
	body, err := p.body(ctx, id, next.manifest)
	if err != nil {
		return untouched, failure(unreadableSecret, id, err)
	}
	at, err := p.awaitKind(ctx, id)
	if err != nil {
		return untouched, failure(unapplied, id, err)
	}
	var live *unstructured.Unstructured
	if req.Prior.IsNull() && promised.Found == "" && !promised.differs(at.place(ctx)) && !id.isDefinition() {
		live, err = at.applyIfAbsent(ctx, body)
	}
	// After a refusal, a look at the name tells why, and whether there is a way on.
	if live == nil && (err == nil || isVerdict(err)) {
		live, err = p.target(ctx, at, req.Prior, next.manifest, promised)
		if err != nil {
			return untouched, failure(unapplied, id, err)
		}
		if live == nil || !onlyWaits(req.Prior, next.manifest, promised) {
			live, err = p.put(ctx, at, body, live)
		}
	}
	if live == nil && isVerdict(err) {
		return untouched, rejection(id, err)
	} else if live == nil {
		return provider.Applied{}, failure(unapplied, id, err)
	}
	p.Watcher.follow(at, next.wait)
	applied := p.outcome(next, live)
	applied.Private = memo{place: at.place(ctx), Proven: promised.Proven}.bytes()
	// An error would taint the object, and the next apply would delete it with all that it holds.
	if err != nil {
		return applied, hcl.Diagnostics{
			{
				Severity: hcl.DiagWarning,
				Summary:  "Kubernetes object has not settled",
				Detail:   fmt.Sprintf("%s was applied, but %s.", id, err),
			},
		}
	}
	return applied, nil
}

// onlyWaits reports whether an update has nothing to write.
func onlyWaits(prior, manifest cty.Value, promised memo) bool {
	return !prior.IsNull() && !promised.Blind && text(prior, "uid") != "" && value.Equal(prior.GetAttr(Manifest), manifest)
}

// outcome completes a planned record with the object as it was written.
func (p *instance) outcome(next record, live *unstructured.Unstructured) provider.Applied {
	id, _ := identify(next.manifest)
	next.id = cty.StringVal(id.String())
	if !next.uid.IsKnown() {
		next.uid = cty.StringVal(string(live.GetUID()))
	}
	object := p.published(next.manifest, live)
	r, _ := ruleOf(next.wait) // it has been validated
	unsettled := !next.wait.IsNull() && !r.judge(live.Object).ready
	if unsettled {
		next.ready = cty.False
		next.object = object
	} else {
		next.object = pinned(next.object, object)
	}
	return provider.Applied{Snapshot: provider.Snapshot{Value: next.value()}, Unsettled: unsettled}
}

// target is the object that the plan has shown being written to. It is nil where one is to be made.
func (p *instance) target(ctx context.Context, at *endpoint, prior, manifest cty.Value, promised memo) (*unstructured.Unstructured, error) {
	live, err := at.get(ctx)
	if err != nil {
		return nil, err
	}
	updating := !prior.IsNull()
	shown := promised.Found
	if updating {
		shown = types.UID(text(prior, "uid"))
	}
	isShown := live != nil && live.GetUID() == shown
	switch here := at.place(ctx); {
	case !isShown && promised.differs(here):
		return nil, fmt.Errorf("the plan was made for %s, and the kubeconfig now leads to %s; use the right one, or plan again",
			promised.beside(here), here.beside(promised.place))
	case live == nil && updating && !promised.Blind:
		return nil, errors.New("it no longer exists; plan again, with a refresh")
	case live == nil:
		return nil, nil
	case live.GetDeletionTimestamp() != nil:
		return nil, p.awaitGone(ctx, at, live.GetUID())
	case isShown && !updating && promised.Seen != "" && promised.Seen != fingerprint(at.id, live):
		return nil, errors.New("it has changed since the plan; plan again to see what adopting it would change")
	case isShown && updating && !promised.Blind && !onlyWaits(prior, manifest, promised):
		return live, p.checkUnchanged(ctx, at, live, prior.GetAttr(Manifest), manifest)
	case isShown, updating && shown == "":
		return live, nil
	case updating:
		return nil, errors.New("another object has taken its name; plan again, with a refresh, to see what would change in that one")
	case at.id.isFurniture() && shown == "":
		return live, nil // it came with its Namespace
	}
	return nil, errors.New("an object of this name exists, which the plan did not show; plan again to see what adopting it would change")
}

// put gives the object if it was applied, even where what follows on that has failed.
func (p *instance) put(ctx context.Context, at *endpoint, body fields, to *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var uid types.UID
	if to != nil {
		uid = to.GetUID()
	}
	var live *unstructured.Unstructured
	var err error
	waiting, cancel := context.WithTimeout(p.stopped, unservedGrace)
	defer cancel()
	// For a moment after a definition has changed, the server still judges by the old one.
	_ = poll(waiting, func() (bool, error) { // the last answer says more than that time is up
		live, err = at.apply(ctx, body, uid)
		return !isVerdict(err) || !p.redefined(at.id), nil
	})
	if err != nil {
		return nil, err
	}
	if err := at.succeedKusion(ctx, live, body); err != nil {
		return live, fmt.Errorf("the fields that Kusion set were not taken over: %w", err)
	}
	if at.id.isDefinition() {
		return live, p.awaitEstablished(ctx, at)
	}
	return live, nil
}

// succeedKusion takes over the fields that Kusion set, or those that leave the manifest would stay in the object.
func (e *endpoint) succeedKusion(ctx context.Context, live *unstructured.Unstructured, body fields) error {
	for tries := 0; ; tries++ {
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(kusionManager), e.manager)
		if err != nil || patch == nil {
			return err
		}
		_, err = e.resource.Patch(ctx, e.id.name, types.JSONPatchType, patch, metav1.PatchOptions{})
		if err == nil {
			_, err = e.apply(ctx, body, live.GetUID())
		}
		if !apierrors.IsConflict(err) || tries == 5 {
			return err
		}
		live, err = e.resource.Get(ctx, e.id.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
	}
}

// awaitKind gives discovery a moment to catch up with a definition that has just been made.
func (p *instance) awaitKind(ctx context.Context, id identity) (at *endpoint, err error) {
	c, err := p.connect()
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(p.stopped, unservedGrace)
	defer cancel()
	_ = poll(waiting, func() (bool, error) { // the last answer says more than that time is up
		at, err = c.locate(ctx, id)
		if errors.Is(err, errNotServed) {
			c.versions.Delete(id.apiVersion)
			return false, nil
		}
		return true, nil
	})
	return at, err
}

func (p *instance) awaitEstablished(ctx context.Context, at *endpoint) error {
	waiting, cancel := context.WithTimeout(p.stopped, servedTimeout)
	defer cancel()
	err := poll(waiting, func() (bool, error) {
		now, err := at.standing(ctx, rule{})
		if now.failed {
			return false, errors.New(now.message)
		}
		return now.ready, err
	})
	if err != nil {
		return fmt.Errorf("its kind is not served yet: %w", err)
	}
	return nil
}
