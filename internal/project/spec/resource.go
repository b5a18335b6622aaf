package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/provider/kube"
)

// The types of resource.
const (
	Kubernetes = "Kubernetes"
	Terraform  = "Terraform"
)

const (
	importExtension = "kusionstack.io/import-id"
	maxIDBytes      = 1024
)

type resource struct {
	id   string
	addr addr.Instance
	// at is the whole entry; attributes is never nil.
	at, attributes, extensions *node
	dependsOn                  []*node
	lifecycle
	// wait is the extension of that name as a mapping, or nil.
	wait *node

	// These are a Terraform resource's. The source has no host unless the document gives that provider one.
	source            addr.Provider
	version, importID string
	settings          *node

	// refs has the strings in attributes that are references; waits, the other resources that come first.
	refs  map[*node]reference
	waits []dependency
	// outline is a manifest with its references unknown.
	outline cty.Value
}

func (res *resource) isKube() bool { return res.source == addr.BuiltinKube }

func (r *reader) resources(d *Document, items []*node, strict bool) {
	d.byID = make(map[string]*resource, len(items))
	for _, item := range items {
		res := r.resource(item, strict)
		if res == nil {
			continue
		}
		if first := d.byID[res.id]; first != nil {
			r.fail(item.get("id"), "Duplicate id",
				"%q is already the id of the resource on line %d. Give each its own.", res.id, first.at.get("id").line)
			continue
		}
		d.byID[res.id] = res
		d.resources = append(d.resources, res)
	}
}

func (r *reader) resource(n *node, strict bool) *resource {
	if !n.is(mapping) {
		r.fail(n, "Invalid resource", "A resource is a mapping with id, type and attributes.")
		return nil
	}
	r.only(n, "A resource", "id", "type", "attributes", "dependsOn", "extensions")
	res := &resource{
		id: n.get("id").String(), at: n, extensions: r.optional(n.get("extensions"), mapping, "extensions"),
		attributes: cmp.Or(r.optional(n.get("attributes"), mapping, "attributes"), &node{kind: mapping, line: n.line, column: n.column}),
	}
	if res.id == "" || len(res.id) > maxIDBytes {
		r.fail(cmp.Or(n.get("id"), n), "Invalid id", "A resource needs an id: a string of at most %d bytes that no other has.", maxIDBytes)
		return nil
	}
	res.addr = addr.Instance{Resource: addr.Resource{Name: BlockName}, Key: addr.StringKey(res.id)}
	if dependsOn := r.optional(n.get("dependsOn"), list, "dependsOn"); dependsOn != nil {
		res.dependsOn = dependsOn.items
	}
	switch written := n.get("type"); written.String() {
	case Kubernetes:
		r.kubernetes(res, strict)
	case Terraform:
		r.terraform(res)
	case "":
		r.fail(cmp.Or(written, n), "Invalid resource type", "%s needs a type: Kubernetes or Terraform.", res.id)
	default:
		r.fail(written, "Invalid resource type", "The type of %s is %q. Write Kubernetes or Terraform.", res.id, written.text)
	}
	res.lifecycle = r.lifecycle(res)
	res.wait = r.wait(res)
	if policy := res.extensions.get("healthPolicy"); !policy.null() && res.wait == nil {
		r.warn(policy, "healthPolicy is not run", "loam does not run KCL, so -watch cannot tell whether %s is ready, and fails.", res.id)
	}
	return res
}

func (r *reader) kubernetes(res *resource, strict bool) {
	res.source = addr.BuiltinKube
	res.addr.Type = kube.Type
	if id := res.extensions.get(importExtension); id.String() != "" {
		r.fail(id, "Invalid import id",
			"%s is for Terraform resources. A Kubernetes object that exists is adopted without it.", importExtension)
	}
	manifest := res.attributes
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if manifest.get(path...).String() == "" && !isReference(manifest.get(path[0])) {
			r.fail(cmp.Or(manifest.get(path[0]), manifest), "Invalid manifest",
				"The attributes of %s have no %s.", res.id, strings.Join(path, "."))
			return
		}
	}
	if res.isSecret() {
		res.attributes = withExactBytes(manifest)
	}
	if mismatch := res.matchID(); mismatch != "" {
		report := r.warn
		if strict {
			report = r.fail
		}
		report(res.at.get("id"), "id does not match the manifest",
			"%s: %s. An id is apiVersion:Kind:namespace:name, without the namespace for a kind that has none.", res.id, mismatch)
	}
}

// matchID says how the id and the manifest disagree. It gives the default namespace to a manifest whose id asks for that.
func (res *resource) matchID() (mismatch string) {
	parts := strings.SplitN(res.id, ":", 3)
	metadata := res.attributes.get("metadata")
	if len(parts) < 3 {
		return "it has too few parts"
	}
	for i, field := range []string{"apiVersion", "kind"} {
		if written := res.attributes.get(field); !isReference(written) && written.String() != parts[i] {
			return "the manifest's " + field + " is " + written.String()
		}
	}
	namespace, _, namespaced := strings.Cut(parts[2], ":")
	switch written := metadata.get("namespace"); {
	// The name of a role may have colons of its own.
	case !namespaced, parts[2] == metadata.get("name").String(), isReference(metadata), isReference(written):
	case written.String() == "" && (namespace == "" || namespace == "default"):
		res.attributes = res.attributes.with("metadata", metadata.with("namespace", metadata.stringHere("default")))
	case written.String() == "":
		return "the manifest has no namespace, so it does not go into " + namespace
	case written.String() != cmp.Or(namespace, "default"):
		return "the manifest's namespace is " + written.String()
	}
	return ""
}

func (r *reader) terraform(res *resource) {
	const providerForm = "[HOST/]NAMESPACE/NAME/VERSION, with an exact version, as in hashicorp/random/3.6.0"
	extensions := cmp.Or(res.extensions, res.at)
	var ok bool
	if written := res.extensions.get("provider"); written.null() {
		r.fail(extensions, "Missing extension", "%s needs the extension provider: %s.", res.id, providerForm)
	} else if res.source, res.version, ok = parseProvider(written.String()); !ok {
		r.fail(written, "Invalid provider", "Write the provider of %s as %s.", res.id, providerForm)
	}
	if written := res.extensions.get("resourceType"); written.null() {
		r.fail(extensions, "Missing extension", "%s needs the extension resourceType, such as random_password.", res.id)
	} else if res.addr.Type = written.String(); !hclsyntax.ValidIdentifier(res.addr.Type) || isReserved(res.addr.Type) {
		r.fail(written, "Invalid resourceType",
			"The resourceType of %s must be the name of one of its provider's types, such as random_password.", res.id)
	}
	res.settings = r.optional(res.extensions.get("providerMeta"), mapping, "providerMeta")
	res.importID = r.text(res.extensions, importExtension)
	for _, path := range [][]string{{"count"}, {"for_each"}, {"provider"}, {"depends_on"}, {"lifecycle", "enabled"}} {
		if n := res.attributes.get(path...); n != nil {
			r.fail(n, "Unsupported argument",
				"%s cannot use %s. A Spec resource is one object, and has dependsOn and extensions for its order and provider.",
				res.id, strings.Join(path, "."))
		}
	}
}

// isReserved reports whether a reference that starts with the word would name something other than a resource.
func isReserved(word string) bool {
	_, isMode := addr.ModeOfPrefix(word)
	return isMode || slices.Contains(
		[]string{"var", "local", "module", "count", "each", "path", "terraform", "tofu", "self", "caller"}, word)
}

func parseProvider(text string) (source addr.Provider, version string, ok bool) {
	last := strings.LastIndexByte(text, '/')
	if strings.Count(text, "/") < 2 {
		return source, "", false
	}
	source, sourceErr := addr.ParseProvider(text[:last])
	exact, versionErr := lockfile.ParseVersion(strings.TrimPrefix(text[last+1:], "v"))
	if sourceErr != nil || versionErr != nil || source.IsBuiltin() {
		return addr.Provider{}, "", false
	}
	return source, exact.String(), true
}

func (res *resource) isKind(apiVersion, kind string) bool {
	return res.isKube() && res.attributes.get("kind").String() == kind &&
		strings.HasPrefix(res.attributes.get("apiVersion").String(), apiVersion)
}
