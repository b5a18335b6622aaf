package twin

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/provider/schema"
)

// Container is an object that holds others, which go with it.
type Container struct{ Sort, Name string }

// containerArguments has, for each ending of the types of containers, the places where an object names the one that it is in.
var containerArguments = map[string][][]string{
	"_database":       {{"database"}, {"database_name"}},
	"_bucket":         {{"bucket"}},
	"_namespace":      {{"namespace"}, {"metadata", "namespace"}},
	"_resource_group": {{"resource_group_name"}},
}

// AsContainer is false for an object that holds no others, as far as its type shows.
func (f Folder) AsContainer(typeName string, sch *schema.Resource, v cty.Value) (Container, bool) {
	for sort := range containerArguments {
		if strings.HasSuffix(Kind(typeName), sort) {
			name, _ := f.ownName(sch, v)
			return Container{sort, name}, name != ""
		}
	}
	return Container{}, false
}

// Containers are those in which an object says that it is.
func Containers(v cty.Value) []Container {
	var all []Container
	for sort, places := range containerArguments {
		for _, path := range places {
			if name, _ := text(v, path...); name != "" {
				all = append(all, Container{sort, name})
			}
		}
	}
	return all
}
