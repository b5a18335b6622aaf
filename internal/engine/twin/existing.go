package twin

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// ID is the id of an existing object, or empty. It alone proves nothing, as some types make it from their content.
func ID(v cty.Value) string {
	id, _ := text(v, "id")
	return id
}

// Given is what the provider has said of an existing object and no configuration can set, such as its id and ARN.
func Given(sch *schema.Resource, v cty.Value) string {
	v, _ = v.UnmarkDeep()
	given := map[string]cty.Value{"id": cty.StringVal(ID(v))}
	for name, a := range sch.Block.Attributes {
		if a.Computed && !a.Optional {
			given[name] = v.GetAttr(name)
		}
	}
	return Whole(cty.ObjectVal(given))
}

// Whole is all of an existing object, as text to compare.
func Whole(v cty.Value) string {
	v, _ = v.UnmarkDeep()
	return string(value.AppendSimpleJSON(nil, v))
}

// Key is equal for two existing objects of one type and provider instance that are the same, even if one has been
// written over the other: they are the same file or key in a bucket, or have the same id and name.
// It is empty where that cannot be told.
func (f Folder) Key(sch *schema.Resource, v cty.Value) string {
	name, isPath := f.ownName(sch, v)
	switch {
	case isPath:
		return name
	case InBucket(sch):
		return f.Place(sch, v)
	case sch == nil || ID(v) == "":
		return ""
	case name != "":
		return join(v, ID(v)+" "+name, scopes)
	}
	// Some types make their id from their content, so what they are attached to must agree as well.
	return join(v, ID(v), slices.Concat(scopes, placingArguments(sch)))
}

// WorldKey is Key for objects whose providers may be configured for different accounts. It is empty unless the object is a
// file, or the service has given it a mark that no object in another account has.
func (f Folder) WorldKey(sch *schema.Resource, v cty.Value) string {
	key := f.Key(sch, v)
	if _, isPath := f.ownName(sch, v); isPath || key == "" {
		return key
	}
	for _, prefix := range []string{"arn:", "/subscriptions/", "projects/"} {
		if strings.HasPrefix(ID(v), prefix) {
			return key
		}
	}
	for _, path := range lifelong {
		mark, _ := text(v, path...)
		if mark != "" && path[0] != "owner_id" {
			return key + mark
		}
	}
	return ""
}

// lifelong are the attributes in which services give an object a mark that it keeps, and that no other has.
var lifelong = [][]string{{"arn"}, {"unique_id"}, {"owner_id"}, {"self_link"}, {"uid"}, {"metadata", "uid"}}

// Distinct reports whether two descriptions, which may be of different times, are surely of different objects.
func Distinct(a, b cty.Value) bool {
	return slices.ContainsFunc(lifelong, func(path []string) bool {
		first, _ := text(a, path...)
		second, _ := text(b, path...)
		return first != "" && second != "" && first != second
	})
}
