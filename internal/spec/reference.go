package spec

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/digraph"
	"github.com/loam-iac/loam/internal/provider/kube"
	"github.com/loam-iac/loam/internal/secretstore"
)

const (
	referencePrefix = "$kusion_path."
	oldSecretPrefix = "ref+vault://"
	maxPathBytes    = 4096
)

// reference is a $kusion_path string.
type reference struct {
	to *resource
	// path is the keys, joined by dots. It is empty for all attributes.
	path string
}

func isReference(n *node) bool { return n.isString() && strings.HasPrefix(n.text, referencePrefix) }

func unknownIfReference(n *node) cty.Value {
	if isReference(n) {
		return cty.DynamicVal
	}
	return n.value
}

// link finds what each resource waits for.
func (r *reader) link(d *Document) {
	for _, res := range d.resources {
		for _, entry := range res.dependsOn {
			if on := d.byID[entry.String()]; on != nil {
				res.waits = append(res.waits, dependency{on, entry})
			} else {
				r.fail(entry, "Unknown dependency", "%s depends on %q, which is not the id of any resource.%s", res.id, entry.String(), suggest(r, entry.String(), d.byID))
			}
		}
		res.attributes.strings(func(n *node) {
			if isReference(n) {
				r.reference(d, res, n)
			} else if strings.HasPrefix(n.text, oldSecretPrefix) {
				r.fail(n, "Unsupported secret reference", "%s names a Vault of an old project file, which a Spec does not carry. Name a secretStore, and use ref:// in a Secret's data.", oldSecretPrefix)
			}
		})
		if res.isSecret() {
			r.secretRefs(d, res)
		}
	}
	d.implyOrder()
}

// reference takes the longest id that fits, since ids have dots too.
func (r *reader) reference(d *Document, res *resource, n *node) {
	const summary = "Invalid reference"
	text := strings.TrimPrefix(n.text, referencePrefix)
	if len(text) > maxPathBytes {
		r.fail(n, summary, "This reference is longer than the limit of %d bytes.", maxPathBytes)
		return
	}
	end := len(text)
	for end > 0 && d.byID[text[:end]] == nil {
		end = strings.LastIndexByte(text[:end], '.')
	}
	if end <= 0 {
		name := strings.LastIndexByte(text, ':') + 1
		id, _, _ := strings.Cut(text[name:], ".")
		r.fail(n, summary, "%s refers to %q, which does not start with the id of any resource.%s", res.id, text, suggest(r, text[:name]+id, d.byID))
		return
	}
	ref := reference{d.byID[text[:end]], strings.TrimPrefix(text[end:], ".")}
	if ref.to.isKube() {
		if _, err := lookUp(ref.to.outline, ref.to.id, ref.path); err != nil {
			r.fail(n, summary, "%s. Only what the manifest itself sets can be read.", err)
		}
	}
	if res.refs == nil {
		res.refs = map[*node]reference{}
	}
	res.refs[n] = ref
}

// traversal leads to the resource's instance.
func (res *resource) traversal(at hcl.Range) hcl.Traversal {
	return hcl.Traversal{
		hcl.TraverseRoot{Name: res.addr.Type, SrcRange: at}, hcl.TraverseAttr{Name: BlockName, SrcRange: at},
		hcl.TraverseIndex{Key: cty.StringVal(res.id), SrcRange: at},
	}
}

// attributes leads to what the reference's path starts from.
func (ref reference) attributes(at hcl.Range) hcl.Traversal {
	if ref.to.isKube() {
		return append(ref.to.traversal(at), hcl.TraverseAttr{Name: kube.Manifest, SrcRange: at})
	}
	return ref.to.traversal(at)
}

// lookUp follows a path, and keeps what is unknown or sensitive so.
func lookUp(attributes cty.Value, id, path string) (cty.Value, error) {
	if v, found := follow(attributes, path); found {
		return v, nil
	}
	return cty.DynamicVal, fmt.Errorf("%s has no value at %q: it is missing, null, or inside a list", id, path)
}

// follow tries the shortest key first, and then those that have dots in them.
func follow(v cty.Value, path string) (cty.Value, bool) {
	v, marks := v.Unmark()
	ty := v.Type()
	switch {
	case v.IsNull():
		return v, false
	case path == "", !v.IsKnown() && ty == cty.DynamicPseudoType:
		return v.WithMarks(marks), true
	}
	for end := range len(path) + 1 {
		if end < len(path) && path[end] != '.' {
			continue
		}
		var inner cty.Value
		switch key := path[:end]; {
		case ty.IsObjectType() && ty.HasAttribute(key):
			inner = v.GetAttr(key)
		case ty.IsMapType() && !v.IsKnown():
			return cty.DynamicVal.WithMarks(marks), true
		case ty.IsMapType() && v.HasIndex(cty.StringVal(key)).True():
			inner = v.Index(cty.StringVal(key))
		default:
			continue
		}
		if found, ok := follow(inner, strings.TrimPrefix(path[end:], ".")); ok {
			return found.WithMarks(marks), true
		}
	}
	return v, false
}

func (res *resource) isKind(apiVersion, kind string) bool {
	return res.isKube() && res.attributes.get("kind").String() == kind && strings.HasPrefix(res.attributes.get("apiVersion").String(), apiVersion)
}

func (res *resource) isSecret() bool { return res.isKind("v1", "Secret") }

// secretRef is the ref:// that a value of a Secret's data stands for, or empty.
func secretRef(n *node) string {
	if plain, err := base64.StdEncoding.DecodeString(n.String()); err == nil && strings.HasPrefix(string(plain), secretstore.Prefix) {
		return string(plain)
	}
	return ""
}

func (r *reader) secretRefs(d *Document, res *resource) {
	for _, v := range res.attributes.get("data").pairs {
		if ref := secretRef(v); ref != "" {
			r.checkSecretRef(v, ref, d.context.Store)
		} else if strings.HasPrefix(v.String(), secretstore.Prefix) {
			r.fail(v, "Invalid secret reference", "Like any value in a Secret's data, a ref:// is written in base64.")
		}
	}
	for _, v := range res.attributes.get("stringData").pairs {
		if strings.HasPrefix(v.String(), secretstore.Prefix) {
			r.warn(v, "ref:// is plain text here", "%s gets this text itself. To read the secret store, put it in data, in base64.", res.id)
		}
	}
}

// implyOrder has an object wait for its Namespace and its CustomResourceDefinition.
func (d *Document) implyOrder() {
	type groupKind struct{ group, kind string }
	namespaces, definitions := map[string]*resource{}, map[groupKind]*resource{}
	for _, res := range d.resources {
		if manifest := res.attributes; res.isKind("v1", "Namespace") {
			namespaces[manifest.get("metadata", "name").String()] = res
		} else if res.isKind("apiextensions.k8s.io/", "CustomResourceDefinition") {
			definitions[groupKind{manifest.get("spec", "group").String(), manifest.get("spec", "names", "kind").String()}] = res
		}
	}
	for _, res := range d.resources {
		if !res.isKube() || res.isKind("v1", "Namespace") {
			continue
		}
		manifest := res.attributes
		if namespace := manifest.get("metadata", "namespace"); namespace.String() != "" && namespaces[namespace.text] != nil {
			res.waits = append(res.waits, dependency{namespaces[namespace.text], namespace})
		}
		group, _, _ := strings.Cut(manifest.get("apiVersion").String(), "/")
		if definition := definitions[groupKind{group, manifest.get("kind").String()}]; definition != nil {
			res.waits = append(res.waits, dependency{definition, manifest.get("kind")})
		}
	}
}

// dependencies are all that a resource rests on, references included.
func (res *resource) dependencies() []dependency {
	all := res.waits[:len(res.waits):len(res.waits)]
	res.attributes.strings(func(n *node) {
		if ref, found := res.refs[n]; found {
			all = append(all, dependency{ref.to, n})
		}
	})
	return all
}

// order refuses loops.
func (r *reader) order(d *Document) {
	const maxShown = 20
	vertex, graph := make(map[*resource]int32, len(d.resources)), make(digraph.Graph, len(d.resources))
	for i, res := range d.resources {
		vertex[res] = int32(i)
	}
	for i, res := range d.resources {
		for _, dep := range res.dependencies() {
			graph[i] = append(graph[i], vertex[dep.on])
		}
	}
	for _, loop := range graph.Loops(cmp.Compare[int32]) {
		first, second := d.resources[loop[0]], d.resources[loop[1%len(loop)]]
		var text strings.Builder
		for _, v := range loop[:min(len(loop), maxShown)] {
			fmt.Fprintf(&text, "\n  %s (line %d), which needs", d.resources[v].id, d.resources[v].at.line)
		}
		if len(loop) > maxShown {
			fmt.Fprintf(&text, "\n  %d more, and then", len(loop)-maxShown)
		}
		for _, dep := range first.dependencies() {
			if dep.on == second {
				r.fail(dep.at, "Cycle", "These resources form a dependency cycle:\n%s\n  %s\n\nTake out one of the references or dependsOn entries.", &text, first.id)
				break
			}
		}
	}
}
