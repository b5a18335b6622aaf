package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/kube"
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
	// live marks a field of a Kubernetes object that its manifest leaves to the server.
	live bool
}

func isReference(n *node) bool { return n.isString() && strings.HasPrefix(n.text, referencePrefix) }

func unknownIfReference(n *node) cty.Value {
	if isReference(n) {
		return cty.DynamicVal
	}
	return n.value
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
		r.fail(n, summary, "%s refers to %q, which does not start with the id of any resource.%s", res.id, text,
			suggest(r, text[:name]+id, d.byID))
		return
	}
	ref := reference{to: d.byID[text[:end]], path: strings.TrimPrefix(text[end:], ".")}
	ref.live = ref.to.isKube() && !ref.to.writes(ref.path)
	if ref.live && !ref.to.serverMaySet(ref.path) {
		r.fail(n, summary, "%s has no value at %q: its manifest lacks that, and the server does not set it.", ref.to.id, ref.path)
	}
	if res.copiesSecretRef(n, ref) {
		r.fail(n, summary,
			"This leads to a ref:// in %s, so %s would get that text, and not the secret. Write the ref:// in a Secret.",
			ref.to.id, res.id)
	}
	if res.refs == nil {
		res.refs = map[*node]reference{}
	}
	res.refs[n] = ref
}

// writes reports whether a manifest gives the value at a path. Generators write an empty status and clusterIP, which the server fills.
func (res *resource) writes(path string) bool {
	v, found := follow(res.outline, path)
	top, _, _ := strings.Cut(path, ".")
	return found && top != "status" && (path != "spec.clusterIP" || !v.RawEquals(cty.StringVal("")))
}

// serverMaySet rules out what it can, since a slip in a path would else be found only once the object has been made.
func (res *resource) serverMaySet(path string) bool {
	top, rest, _ := strings.Cut(path, ".")
	switch top {
	case "status", "spec":
		return true
	case "metadata":
		field, _, _ := strings.Cut(rest, ".")
		set := []string{"uid", "namespace", "generation", "creationTimestamp", "labels", "annotations", "finalizers", "ownerReferences"}
		return slices.Contains(set, field)
	case "data", "binaryData", "stringData":
		if res.isSecret() {
			return top == "data" && res.attributes.get("type").String() == kube.TokenSecret
		}
		return res.wait != nil || !res.isKind("v1", "ConfigMap")
	}
	return diag.Suggest(top, []string{"status", "spec", "metadata", "data"}) == ""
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
	if ref.live {
		return append(ref.to.traversal(at), hcl.TraverseAttr{Name: kube.Object, SrcRange: at})
	}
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
	if strings.HasPrefix(path, "status.") {
		return cty.DynamicVal, fmt.Errorf("%s has no value at %q; if a controller sets that later, give it the extension wait", id, path)
	}
	return cty.DynamicVal, fmt.Errorf("%s has no value at %q: it is missing or null", id, path)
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
	if value.Listed(ty) {
		item, found := followIndex(v, path)
		return item.WithMarks(marks), found
	}
	for end := range len(path) + 1 {
		if end < len(path) && path[end] != '.' && path[end] != '[' {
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

// followIndex takes an index that is written as a key, or in brackets.
func followIndex(list cty.Value, path string) (cty.Value, bool) {
	written, rest, _ := strings.Cut(path, ".")
	if bracketed, found := strings.CutPrefix(path, "["); found {
		written, rest, _ = strings.Cut(bracketed, "]")
	}
	i, err := strconv.Atoi(written)
	switch {
	case err != nil || i < 0:
		return list, false
	case !list.IsKnown():
		return cty.DynamicVal, true
	case i >= list.LengthInt():
		return list, false
	}
	return follow(list.Index(cty.NumberIntVal(int64(i))), strings.TrimPrefix(rest, "."))
}
