package kube

import (
	"strings"

	"github.com/zclconf/go-cty/cty"
)

const (
	defaultNamespace = "default"
	coreVersion      = "v1"
)

// identity is how a manifest names its object. The namespace is as written, so it may be empty.
type identity struct {
	apiVersion, kind, namespace, name string
}

func (id identity) String() string {
	if id.namespace == "" {
		return id.apiVersion + ":" + id.kind + ":" + id.name
	}
	return id.apiVersion + ":" + id.kind + ":" + id.namespace + ":" + id.name
}

// object leaves out what can differ between two names for one object.
func (id identity) object() identity {
	if group, _, found := strings.Cut(id.apiVersion, "/"); found {
		id.apiVersion = group
	} else {
		id.apiVersion = ""
	}
	if id.namespace == defaultNamespace {
		id.namespace = ""
	}
	return id
}

func (id identity) group() string { return id.object().apiVersion }

func (id identity) version() string { return id.apiVersion[strings.IndexByte(id.apiVersion, '/')+1:] }

func namespaceNamed(name string) identity {
	return identity{apiVersion: coreVersion, kind: "Namespace", name: name}
}

func (id identity) is(group, kind string) bool {
	return id.kind == kind && id.group() == group
}

func (id identity) isNamespace() bool { return id.is("", "Namespace") }
func (id identity) isSecret() bool    { return id.is("", "Secret") }
func (id identity) isService() bool   { return id.is("", "Service") }
func (id identity) isJob() bool       { return id.is("batch", "Job") }

// mayBeCustom reports whether a definition could stand behind the kind. The group of one has a dot.
func (id identity) mayBeCustom() bool { return strings.Contains(id.group(), ".") && !id.isDefinition() }

func (id identity) isDefinition() bool {
	return id.is("apiextensions.k8s.io", "CustomResourceDefinition")
}

// ObjectKey is the same for any two manifests of one object. It is empty unless the manifest names one in full.
func ObjectKey(manifest cty.Value) string {
	if id, named := identify(manifest); named {
		return id.object().String()
	}
	return ""
}

// StoredKey is ObjectKey for the attributes of a kube_object in state.
func StoredKey(attrs []byte) string { return ObjectKey(attribute(StoredValue(attrs), Manifest)) }

// attribute follows names through objects and maps. What is absent is null, and what lies in an unknown is unknown.
func attribute(v cty.Value, names ...string) cty.Value {
	for _, name := range names {
		switch ty := v.Type(); {
		case !v.IsKnown():
			return cty.DynamicVal
		case !v.IsNull() && ty.IsObjectType() && ty.HasAttribute(name):
			v = v.GetAttr(name)
		case !v.IsNull() && ty.IsMapType() && v.HasIndex(cty.StringVal(name)).True():
			v = v.Index(cty.StringVal(name))
		default:
			return cty.NullVal(cty.DynamicPseudoType)
		}
	}
	return v
}

func text(v cty.Value, names ...string) string {
	v = attribute(v, names...)
	if v.IsKnown() && !v.IsNull() && v.Type() == cty.String {
		return v.AsString()
	}
	return ""
}

// identify gives as much as is known, and reports whether that is all.
func identify(manifest cty.Value) (identity, bool) {
	id := identity{
		text(manifest, "apiVersion"),
		text(manifest, "kind"),
		text(manifest, "metadata", "namespace"),
		text(manifest, "metadata", "name"),
	}
	return id, id.apiVersion != "" && id.kind != "" && id.name != "" && attribute(manifest, "metadata", "namespace").IsKnown()
}

func manifestPath(names ...string) cty.Path {
	path := cty.GetAttrPath(Manifest)
	for _, name := range names {
		path = path.GetAttr(name)
	}
	return path
}
