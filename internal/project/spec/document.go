// Package spec reads Kusion's Spec documents, and compiles them to a module tree. It touches no file and no network.
//
// A resource becomes the instance TYPE.spec["ID"], where TYPE is its Terraform type or kube_object.
package spec

import (
	"cmp"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/state"
)

// BlockName is the name of every block that a document compiles to.
const BlockName = "spec"

// Document is a Spec whose form, references and order have been checked. Its zero value is one with nothing in it.
type Document struct {
	// Name and Data are the file as it was given.
	Name string
	Data []byte

	resources []*resource
	byID      map[string]*resource
	context   Context
}

// cutShort ends the errors for what a generator that failed may have left. Taken as an empty Spec, that would delete everything.
const cutShort = "Check what wrote it or, to delete all that an earlier Spec made, write \"resources: []\"."

// Parse reads a document in any of its forms. With errors there is none.
func Parse(name string, data []byte) (*Document, hcl.Diagnostics) {
	r := &reader{file: name}
	d := &Document{Name: name, Data: data}
	roots := r.documents(data)
	if len(roots) == 0 && !r.failed() {
		r.failAt(1, "Spec is empty", "%s holds no document. "+cutShort, name)
	}
	items, top := r.form(roots)
	d.context = r.context(top)
	if top != nil && top.get("resources").null() && !r.failed() {
		r.fail(cmp.Or(top.get("resources"), top), "Spec has no resources", "%s has no list of resources. "+cutShort, name)
	}
	// Only the newer Kusion checks ids against manifests, and only its documents have these keys.
	r.resources(d, items, top.get("context") != nil || top.get("secretStore") != nil)
	for _, step := range []func(*Document){r.agree, r.link, r.order} {
		if !r.failed() {
			step(d)
		}
	}
	if r.failed() {
		d = nil
	}
	return d, diag.Tidy(r.diags)
}

// form finds the resources in a mapping, a bare list or a stream. top is nil unless it was a mapping.
func (r *reader) form(roots []*node) (items []*node, top *node) {
	const summary = "Not a Spec"
	for _, root := range roots {
		switch {
		case root.is(list):
			items = append(items, root.items...)
		case !root.is(mapping):
			r.fail(root, summary, "A Spec is a mapping with resources, a list of resources, or one resource in each document of a stream.")
		case root.get("apiVersion") != nil && root.get("id") == nil:
			r.fail(root, summary,
				"This is a bare Kubernetes manifest. Make it the attributes of a resource that has an id and the type Kubernetes.")
		case root.get("resources") == nil && (root.get("id") != nil || root.get("type") != nil || root.get("attributes") != nil):
			items = append(items, root)
		case len(roots) > 1:
			r.fail(root, summary, "In a stream of several documents, each is a resource. Give a whole Spec a file of its own.")
		default:
			top = root
			r.only(top, "A Spec", "resources", "secretStore", "context")
			if resources := r.optional(top.get("resources"), list, "resources"); resources != nil {
				items = resources.items
			}
		}
	}
	return items, top
}

// Address is where the resource with an ID is kept.
func (d *Document) Address(id string) (addr.Instance, bool) {
	if res := d.byID[id]; res != nil {
		return res.addr, true
	}
	return addr.Instance{}, false
}

// ID is the Spec ID in an address, or empty if no document could compile to that address.
func ID(a addr.Instance) string {
	if a.Name != BlockName || a.Mode != addr.Managed || !a.Module.IsRoot() {
		return ""
	}
	return a.Key.Str
}

// Addresses has the address of each Spec ID in a state.
func Addresses(s *state.State) map[string]addr.Instance {
	found := map[string]addr.Instance{}
	for a := range s.Objects {
		if id := ID(a.Instance); id != "" && (found[id].Type == "" || a.Instance.Compare(found[id]) < 0) {
			found[id] = a.Instance
		}
	}
	return found
}

// WithHealthPolicy lists the resources that have a rule in KCL for when they are ready, and no wait to take its place.
func (d *Document) WithHealthPolicy() (all []addr.Instance) {
	for _, res := range d.resources {
		if !res.extensions.get("healthPolicy").null() && res.wait == nil {
			all = append(all, res.addr)
		}
	}
	return all
}

// agree checks what resources must have in common, or must not: providers' versions, the cluster, and objects.
func (r *reader) agree(d *Document) {
	hosts := map[string]string{}
	for _, res := range d.resources {
		hosts[res.source.Short()] = cmp.Or(hosts[res.source.Short()], res.source.Host)
	}
	versions := map[addr.Provider]*resource{}
	objects := map[string]*resource{}
	var kubeConfig *node
	for _, res := range d.resources {
		if !res.isKube() {
			res.source.Host = cmp.Or(res.source.Host, hosts[res.source.Short()])
			if first := versions[res.source]; first == nil {
				versions[res.source] = res
			} else if first.version != res.version {
				r.fail(res.extensions.get("provider"), "Two versions of one provider",
					"%s is used at %s here and at %s on line %d. A run has one version of each provider: choose one.",
					res.source, res.version, first.version, first.extensions.get("provider").line)
			}
			continue
		}
		if path := r.text(res.extensions, "kubeConfig"); path != "" && kubeConfig == nil {
			kubeConfig = res.extensions.get("kubeConfig")
		} else if path != "" && filepath.Clean(path) != filepath.Clean(kubeConfig.text) {
			r.fail(res.extensions.get("kubeConfig"), "Two clusters in one Spec",
				"This kubeConfig is not that of line %d. Give each cluster a Spec of its own.", kubeConfig.line)
		}
		res.outline = res.attributes.evaluate(unknownIfReference)
		if key := kube.ObjectKey(res.outline); objects[key] != nil {
			r.fail(res.at, "Duplicate object", "%s and %s, on line %d, are the same Kubernetes object. Keep one.",
				res.id, objects[key].id, objects[key].at.line)
		} else if key != "" {
			objects[key] = res
		}
	}
	d.context.KubeConfig = kubeConfig.String()
}
