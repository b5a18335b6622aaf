package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/spawn"
)

const (
	parallelRequests = 10
	// metadataOnly keeps the values of other people's Secrets on the server.
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// container stands for the objects that go when a Namespace or a definition does. It has either a namespace or a kind.
// With neither it is the whole cluster, less the workings of controllers, which are too many to list.
type container struct{ namespace, group, kind string }

// containerOf reports false for an object that holds no others.
func containerOf(id identity, manifest cty.Value) (container, bool) {
	switch {
	case id.isNamespace():
		return container{namespace: id.name}, true
	case id.isDefinition():
		return container{group: text(manifest, "spec", "group"), kind: text(manifest, "spec", "names", "kind")}, true
	}
	return container{}, false
}

// containers are the two that an object can be in.
func (id identity) containers() []container {
	return []container{{namespace: id.namespace}, {group: id.group(), kind: id.kind}}
}

// item is a live object in a container.
type item struct {
	id   identity
	meta metav1.ObjectMeta
}

// contents is what a container holds, and the kinds of which that could not be learnt.
type contents struct {
	items    []item
	unlisted []string
}

// collection is all objects of one kind.
type collection struct{ apiVersion, kind, plural string }

// contents lists what can be deleted in a container.
func (c *cluster) contents(ctx context.Context, in container) (all contents, err error) {
	collections, err := c.collections(ctx, in, &all.unlisted)
	if err != nil {
		return all, err
	}
	lists := make([][]item, len(collections))
	errs := make([]error, len(collections))
	inParallel(len(collections), func(i int) { lists[i], errs[i] = c.list(ctx, collections[i], in.namespace) })
	for i, err := range errs {
		if err != nil && !apierrors.IsNotFound(err) {
			all.unlisted = append(all.unlisted, collections[i].apiVersion+":"+collections[i].kind)
		}
	}
	all.items = slices.Concat(lists...)
	return all, nil
}

// collections has each kind once, in the first version that serves it.
func (c *cluster) collections(ctx context.Context, in container, unlisted *[]string) (found []collection, _ error) {
	var groups metav1.APIGroupList
	data, err := c.rest.Get().AbsPath("/apis").Timeout(discoveryTimeout).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(data, &groups)
	}
	if err != nil {
		return nil, fmt.Errorf("what it holds cannot be listed: %w", err)
	}
	versions := []string{coreVersion}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			if in.kind == "" || group.Name == in.group {
				versions = append(versions, version.GroupVersion)
			}
		}
	}
	served := make([][]metav1.APIResource, len(versions))
	errs := make([]error, len(versions))
	inParallel(len(versions), func(i int) { served[i], errs[i] = c.resources(ctx, versions[i]) })
	seen := map[identity]bool{}
	for i, version := range versions {
		if errs[i] != nil {
			*unlisted = append(*unlisted, version)
		}
		for _, r := range served[i] {
			kind := identity{apiVersion: version, kind: r.Kind}.object()
			inside := in.kind == "" && r.Namespaced || in.kind == r.Kind && in.group == kind.apiVersion
			if in == (container{}) {
				inside = !identity{apiVersion: version, kind: r.Kind}.isWorkings()
			}
			isEvent := r.Kind == "Event" && (version == coreVersion || kind.apiVersion == "events.k8s.io")
			if inside && !isEvent && !seen[kind] && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") {
				seen[kind] = true
				found = append(found, collection{version, r.Kind, r.Name})
			}
		}
	}
	return found, nil
}

func (c *cluster) list(ctx context.Context, of collection, namespace string) ([]item, error) {
	request := c.rest.Get().AbsPath(versionPath(of.apiVersion)).NamespaceIfScoped(namespace, namespace != "").Resource(of.plural)
	data, err := request.SetHeader("Accept", metadataOnly).Do(ctx).Raw()
	var list metav1.PartialObjectMetadataList
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	items := make([]item, len(list.Items))
	for i, live := range list.Items {
		items[i] = item{identity{of.apiVersion, of.kind, live.Namespace, live.Name}, live.ObjectMeta}
	}
	return items, err
}

// isFurniture reports whether the cluster itself puts an object of this name in every Namespace.
func (id identity) isFurniture() bool {
	return id.is("", "ServiceAccount") && id.name == "default" || id.is("", "ConfigMap") && id.name == "kube-root-ca.crt"
}

// standing leaves out what is the cluster's own, and what is on its way out already.
func (c contents) standing() []item {
	services := map[string]bool{}
	for _, it := range c.items {
		if it.id.is("", "Service") {
			services[it.id.name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(c.items), func(it item) bool {
		// Endpoints belong to the Service of their name, but do not name it as their owner.
		return it.id.isFurniture() || it.meta.DeletionTimestamp != nil || it.id.is("", "Endpoints") && services[it.id.name]
	})
}

// others are the items that are neither among those given, nor owned only by what goes too.
func (c contents) others(deleted map[types.UID]bool) []item {
	inside := make(map[types.UID]bool, len(c.items))
	for _, it := range c.items {
		inside[it.meta.UID] = true
	}
	stays := func(owner metav1.OwnerReference) bool { return !inside[owner.UID] && !deleted[owner.UID] }
	return slices.DeleteFunc(c.standing(), func(it item) bool {
		return deleted[it.meta.UID] || len(it.meta.OwnerReferences) > 0 && !slices.ContainsFunc(it.meta.OwnerReferences, stays)
	})
}

// unowned are the uids by which newcomers are told later. What has an owner comes and goes with it.
func (c contents) unowned() (uids []types.UID) {
	for _, it := range c.items {
		if len(it.meta.OwnerReferences) == 0 {
			uids = append(uids, it.meta.UID)
		}
	}
	return uids
}

// newcomers are the items with no owner that were not there when unowned was asked.
func (c contents) newcomers(held []types.UID) []item {
	seen := make(map[types.UID]bool, len(held))
	for _, uid := range held {
		seen[uid] = true
	}
	return slices.DeleteFunc(c.standing(), func(it item) bool { return seen[it.meta.UID] || len(it.meta.OwnerReferences) > 0 })
}

func names(items []item) []string {
	all := make([]string, len(items))
	for i, it := range items {
		all[i] = it.id.String()
	}
	slices.SortFunc(all, strings.Compare)
	return all
}

func inParallel(n int, do func(i int)) {
	var g spawn.ErrGroup
	g.SetLimit(parallelRequests)
	for i := range n {
		g.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = g.Wait() // each call keeps its own error
}
