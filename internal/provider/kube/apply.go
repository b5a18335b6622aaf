package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/loam-iac/loam/internal/provider"
)

const (
	deleteTimeout = 10 * time.Minute
	// servedTimeout is how long a new definition may take to be served, and unservedGrace the same for one made by others.
	servedTimeout = time.Minute
	unservedGrace = 3 * time.Second
	kusionManager = "kusion"
)

// claim keeps one run from deleting, under an old address, the object that it applies under a new one.
type claim struct {
	sync.Mutex
	applied bool
}

func (p *instance) claim(at *endpoint) *claim {
	stored, _ := p.claims.LoadOrStore(at.id.object(), &claim{})
	c := stored.(*claim)
	c.Lock()
	return c
}

func (p *instance) Apply(ctx context.Context, req provider.ApplyRequest) (_ provider.Applied, diags hcl.Diagnostics) {
	planned := req.Planned.Value
	if planned.IsNull() {
		id, _ := identify(req.Prior.GetAttr(Manifest))
		if err := p.delete(ctx, id); err != nil {
			return provider.Applied{}, failure("Kubernetes object was not deleted", id, err)
		}
		return provider.Applied{Object: p.none()}, nil
	}
	ctx, remarks := listen(ctx)
	defer remarks.addTo(&diags)
	manifest, untouched := planned.GetAttr(Manifest), provider.Applied{Object: p.none()}
	id, _ := identify(manifest)
	body, err := p.body(ctx, id, manifest)
	if err != nil {
		return untouched, failure(unreadableSecret, id, err)
	}
	at, err := p.awaitKind(ctx, id)
	if err != nil {
		return untouched, failure("Kubernetes object cannot be applied", id, err)
	}
	live, err := p.put(ctx, at, body)
	if live == nil && isVerdict(err) {
		return untouched, rejection(id, err)
	} else if live == nil {
		return provider.Applied{}, failure("Kubernetes object cannot be applied", id, err)
	}
	p.Watcher.follow(at)
	uid := planned.GetAttr("uid")
	if !uid.IsKnown() {
		uid = cty.StringVal(string(live.GetUID()))
	}
	applied := provider.Applied{Object: provider.Object{Value: objectValue(manifest, cty.StringVal(id.String()), uid), Private: []byte(at.host)}}
	// An error would taint the object, and the next apply would delete it with all that it holds.
	if err != nil {
		return applied, hcl.Diagnostics{{Severity: hcl.DiagWarning, Summary: "Kubernetes object has not settled", Detail: fmt.Sprintf("%s was applied, but %s.", id, err)}}
	}
	return applied, nil
}

// put gives the object if it was applied, even where what follows on that has failed.
func (p *instance) put(ctx context.Context, at *endpoint, body fields) (*unstructured.Unstructured, error) {
	claim := p.claim(at)
	defer claim.Unlock()
	live, err := at.apply(ctx, body)
	if err == nil && live.GetDeletionTimestamp() != nil {
		if err = p.awaitGone(ctx, at, live.GetUID()); err == nil {
			live, err = at.apply(ctx, body)
		}
	}
	if err != nil {
		return nil, err
	}
	claim.applied = true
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
		if _, err = e.resource.Patch(ctx, e.id.name, types.JSONPatchType, patch, metav1.PatchOptions{}); err == nil {
			_, err = e.apply(ctx, body)
		}
		if !apierrors.IsConflict(err) || tries == 5 {
			return err
		}
		if live, err = e.resource.Get(ctx, e.id.name, metav1.GetOptions{}); err != nil {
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
		if at, err = c.locate(ctx, id); errors.Is(err, errNotServed) {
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
		ready, _, err := at.readiness(ctx)
		return ready, err
	})
	if err != nil {
		return fmt.Errorf("its kind is not served yet: %w", err)
	}
	return nil
}
