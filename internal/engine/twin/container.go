package twin

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/provider/schema"
)

// Container is an object that holds others, which go with it.
type Container struct{ Sort, Name string }

// The sorts of containers in a Kubernetes cluster. A definition holds all objects of the kind that it defines.
const (
	clusterNamespace  = "Namespace"
	clusterDefinition = "CustomResourceDefinition"
)

// databaseSchema is the ending of the types of a sort of container whose name holds within its database.
const databaseSchema = "_schema"

// InCluster reports whether several providers know the container by this name, as all those for Kubernetes do.
func (c Container) InCluster() bool { return c.Sort == clusterNamespace || c.Sort == clusterDefinition }

// containerArguments has, for each ending of the types of containers, the arguments in which an object names the one that it is in.
var containerArguments = map[string][]string{
	"_database":       {"database", "database_name"},
	"_bucket":         {"bucket"},
	"_namespace":      {"namespace"},
	"_resource_group": {"resource_group_name"},
}

// AsContainer is false for an object that holds no others, as far as its type or its manifest shows.
func (f Folder) AsContainer(typeName string, sch *schema.Resource, v cty.Value) (Container, bool) {
	named := func(sort string) (Container, bool) {
		name, _ := f.ownName(sch, v)
		return Container{sort, name}, name != ""
	}
	switch kind, _ := text(v, "manifest", "kind"); {
	case kind == clusterNamespace, Kind(typeName) == "kubernetes_namespace":
		return named(clusterNamespace)
	case strings.HasSuffix(typeName, databaseSchema):
		database, _ := text(v, "database")
		name, _ := f.ownName(sch, v)
		return Container{databaseSchema, database + "." + name}, name != ""
	case kind == clusterDefinition:
		group, _ := text(v, "manifest", "spec", "group")
		defined, _ := text(v, "manifest", "spec", "names", "kind")
		return Container{clusterDefinition, group + "/" + defined}, defined != ""
	}
	for sort := range containerArguments {
		if strings.HasSuffix(Kind(typeName), sort) {
			return named(sort)
		}
	}
	return Container{}, false
}

// Containers are those in which an object says that it is.
func Containers(v cty.Value) []Container {
	var all []Container
	add := func(sort string, path ...string) {
		if name, _ := text(v, path...); name != "" {
			all = append(all, Container{sort, name})
		}
	}
	for sort, arguments := range containerArguments {
		for _, argument := range arguments {
			add(sort, argument)
		}
	}
	if name, _ := text(v, "schema"); name != "" {
		database, _ := text(v, "database")
		all = append(all, Container{databaseSchema, database + "." + name})
	}
	add(clusterNamespace, "namespace")
	for _, object := range [][]string{nil, {"manifest"}, {"object"}} {
		add(clusterNamespace, append(object, "metadata", "namespace")...)
	}
	version, _ := text(v, "manifest", "apiVersion")
	if group, _, grouped := strings.Cut(version, "/"); grouped {
		kind, _ := text(v, "manifest", "kind")
		all = append(all, Container{clusterDefinition, group + "/" + kind})
	}
	return all
}
