package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// discoveryTimeout bounds the first request, so that a plan soon goes on without a cluster that does not answer.
const discoveryTimeout = 15 * time.Second

var errNotServed = errors.New("the cluster does not serve this kind in this apiVersion; check both, or add its CustomResourceDefinition")

// cluster is a connection. It asks for one API group at a time: client-go's own discovery would link in,
// and register at start-up, every built-in type.
type cluster struct {
	host, manager string
	rest          *rest.RESTClient
	dynamic       *dynamic.DynamicClient
	secrets       *sent
	// versions holds a func() ([]metav1.APIResource, error) for each apiVersion.
	versions sync.Map
	// namespaces holds a func() (types.UID, error) for each name that a plan has asked after.
	namespaces sync.Map
	// families holds a func() (*family, error) for each namespace in which something is deleted.
	families sync.Map
	placed   sync.Once
	uid      types.UID
}

func newCluster(cfg *rest.Config, manager string, secrets *sent) (*cluster, error) {
	cfg = dynamic.ConfigFor(cfg)
	cfg.WarningHandlerWithContext = listener{}
	client, err := rest.UnversionedRESTClientFor(cfg)
	if err != nil {
		return nil, err
	}
	return &cluster{host: cfg.Host, manager: manager, rest: client, dynamic: dynamic.New(client), secrets: secrets}, nil
}

func versionPath(apiVersion string) string {
	if apiVersion == coreVersion {
		return "/api/" + apiVersion
	}
	return "/apis/" + apiVersion
}

func (c *cluster) resources(ctx context.Context, apiVersion string) ([]metav1.APIResource, error) {
	ask, _ := c.versions.LoadOrStore(apiVersion, sync.OnceValues(func() ([]metav1.APIResource, error) {
		data, err := c.rest.Get().AbsPath(versionPath(apiVersion)).Timeout(discoveryTimeout).Do(ctx).Raw()
		if apierrors.IsNotFound(err) && apiVersion != coreVersion {
			// Only an API server's word may make an object count as gone.
			_, err = c.resources(ctx, coreVersion)
			return nil, err
		}
		var list metav1.APIResourceList
		if err == nil {
			err = json.Unmarshal(data, &list)
		}
		if apierrors.IsNotFound(err) || err == nil && list.GroupVersion == "" {
			return nil, fmt.Errorf("%s does not answer as a Kubernetes API server", c.host)
		}
		return list.APIResources, err
	}))
	return ask.(func() ([]metav1.APIResource, error))()
}

// endpoint is where one object is, or would be.
type endpoint struct {
	*cluster
	// id has the namespace that the server uses.
	id       identity
	resource dynamic.ResourceInterface
}

func (c *cluster) locate(ctx context.Context, id identity) (*endpoint, error) {
	version, err := kubeschema.ParseGroupVersion(id.apiVersion)
	if err != nil {
		return nil, err
	}
	resources, err := c.resources(ctx, id.apiVersion)
	if err != nil {
		return nil, err
	}
	for _, r := range resources {
		if r.Kind == id.kind && !strings.Contains(r.Name, "/") {
			id.namespace = cmp.Or(id.namespace, defaultNamespace)
			if !r.Namespaced {
				id.namespace = ""
			}
			return &endpoint{c, id, c.dynamic.Resource(version.WithResource(r.Name)).Namespace(id.namespace)}, nil
		}
	}
	return nil, errNotServed
}

// locateElsewhere is for an object whose version is no longer served, as after an upgrade of the cluster.
// It lives on under any other version of its group that has its kind.
func (c *cluster) locateElsewhere(ctx context.Context, id identity) (*endpoint, error) {
	name := id.group()
	if name == "" {
		return nil, errNotServed
	}
	var group metav1.APIGroup
	data, err := c.rest.Get().AbsPath("/apis", name).Timeout(discoveryTimeout).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(data, &group)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, version := range group.Versions {
		id.apiVersion = version.GroupVersion
		if at, err := c.locate(ctx, id); !errors.Is(err, errNotServed) {
			return at, err
		}
	}
	return nil, errNotServed
}

// locateStored is locate for an object that has been applied.
func (c *cluster) locateStored(ctx context.Context, id identity) (*endpoint, error) {
	at, err := c.locate(ctx, id)
	if errors.Is(err, errNotServed) {
		return c.locateElsewhere(ctx, id)
	}
	return at, err
}

func (p *instance) locate(ctx context.Context, id identity) (*endpoint, error) {
	c, err := p.connect()
	if err != nil {
		return nil, err
	}
	return c.locate(ctx, id)
}

// find looks for an object that has been applied. Both results are nil if the cluster does not serve its kind.
func (p *instance) find(ctx context.Context, id identity) (*endpoint, *unstructured.Unstructured, error) {
	c, err := p.connect()
	if err != nil {
		return nil, nil, err
	}
	at, err := c.locateStored(ctx, id)
	if errors.Is(err, errNotServed) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	live, err := at.get(ctx)
	return at, live, err
}

// namespaceUID is empty for a namespace that does not exist. It asks once for each.
func (p *instance) namespaceUID(ctx context.Context, name string) (types.UID, error) {
	c, err := p.connect()
	if err != nil {
		return "", err
	}
	ask, _ := c.namespaces.LoadOrStore(name, sync.OnceValues(func() (types.UID, error) {
		_, live, err := p.find(ctx, namespaceNamed(name))
		if live == nil {
			return "", err
		}
		return live.GetUID(), err
	}))
	return ask.(func() (types.UID, error))()
}

// get gives nil for an object that does not exist.
func (e *endpoint) get(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := e.resource.Get(ctx, e.id.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

func (e *endpoint) object(body fields) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: withoutServerFields(body)}
	object.SetNamespace(e.id.namespace)
	return object
}

// apply takes over the fields that others have changed: the plan has shown them as drift.
// Given a uid, the server writes to that object or to none.
func (e *endpoint) apply(ctx context.Context, body fields, uid types.UID) (*unstructured.Unstructured, error) {
	object := e.object(body)
	object.SetUID(uid)
	return e.resource.Apply(ctx, e.id.name, object, metav1.ApplyOptions{FieldManager: e.manager, Force: true})
}

// applyIfAbsent makes a new object in one request. It names a version that no object has, which is a conflict with any
// that exists, and which the server passes over when it creates.
func (e *endpoint) applyIfAbsent(ctx context.Context, body fields) (*unstructured.Unstructured, error) {
	object := e.object(body)
	object.SetResourceVersion("1")
	return e.resource.Apply(ctx, e.id.name, object, metav1.ApplyOptions{FieldManager: e.manager, Force: true})
}

// dryRun gives what applying would make of whichever object has the name.
func (e *endpoint) dryRun(ctx context.Context, body fields) (*unstructured.Unstructured, error) {
	options := metav1.ApplyOptions{FieldManager: e.manager, Force: true, DryRun: []string{metav1.DryRunAll}}
	return e.resource.Apply(ctx, e.id.name, e.object(body), options)
}

// isVerdict reports whether the API server has judged the request. After a time-out, or a gateway's error, a write may
// have been stored all the same, and a server that is too busy has said nothing of the object.
func isVerdict(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err) {
		return false
	}
	// 500 is also the answer to a field that the kind lacks, and to a webhook that cannot be reached.
	code := status.ErrStatus.Code
	return code < http.StatusInternalServerError ||
		code == http.StatusInternalServerError && !apierrors.IsUnexpectedServerError(err) && !strings.Contains(err.Error(), "etcdserver:")
}

// poll asks ever less often, until it has an answer or the context ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
