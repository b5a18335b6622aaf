// Package twin tells from their values whether two objects of a plan are one and the same remote object.
// The protocol has no call for that, so it goes by the arguments that providers use for names.
package twin

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// keptInState are the providers whose objects exist nowhere else, so that no two can get in each other's way.
var keptInState = []string{"null", "random", "time", "tls"}

// Possible reports whether objects of a provider can stand for anything outside state.
func Possible(p addr.Provider) bool {
	official := p.Namespace == "hashicorp" || p.Namespace == "opentofu"
	return p != addr.BuiltinTerraform && (!official || !slices.Contains(keptInState, p.Type))
}

// Folder is the absolute path at which the relative names of files start.
type Folder string

// Name is equal for two objects that may be the same, and differs for two that are not. It is empty where that cannot be told.
func (f Folder) Name(sch *schema.Resource, v cty.Value) string {
	name, isPath := f.ownName(sch, v)
	if isPath || name == "" {
		return strings.ToLower(name)
	}
	// Services take one name in several spellings: in any case, with a slash before it, or with its DNS zone after it.
	label, _, _ := strings.Cut(strings.Trim(strings.ToLower(name), "./"), ".")
	return label
}

// Path is the absolute name of an object that is a file, and otherwise empty. It holds whichever provider instance is used.
func (f Folder) Path(sch *schema.Resource, v cty.Value) string {
	if name, isPath := f.ownName(sch, v); isPath {
		return name
	}
	return ""
}

// scopes are the optional arguments within which a name is commonly unique.
var scopes = [][]string{
	{"region"}, {"location"}, {"zone"}, {"project"}, {"namespace"}, {"type"}, {"set_identifier"}, {"database"}, {"schema"}, {"cluster"},
	{"metadata", "namespace"}, {"manifest", "kind"}, {"manifest", "metadata", "namespace"},
}

// Place is equal for two objects of one type and provider instance that are the same, as far as anything can show that.
// It is empty for an object with no name, or with something unknown about where it is.
func (f Folder) Place(sch *schema.Resource, v cty.Value) string {
	name, isPath := f.ownName(sch, v)
	if isPath || name == "" {
		return name
	}
	if InBucket(sch) {
		return join(v, name, [][]string{{"bucket"}})
	}
	return join(v, name, slices.Concat(scopes, placingArguments(sch)))
}

// placingArguments are those that are required, or that name another object, such as vpc_id. A key only encrypts.
func placingArguments(sch *schema.Resource) [][]string {
	var paths [][]string
	for _, name := range slices.Sorted(maps.Keys(sch.Block.Attributes)) {
		names := strings.HasSuffix(name, "_id") && !strings.HasSuffix(name, "key_id")
		if a := sch.Block.Attributes[name]; a.Required || a.Optional && names {
			paths = append(paths, []string{name})
		}
	}
	return paths
}

// Overwrites reports whether to write an object replaces whatever is in its Place: a file, a key in a bucket, or one that is told to.
func Overwrites(sch *schema.Resource, v cty.Value) bool {
	if sch == nil {
		return false
	}
	v, _ = v.Unmark()
	if v.IsKnown() && !v.IsNull() && v.Type().IsObjectType() && v.Type().HasAttribute("overwrite") {
		told, _ := v.GetAttr("overwrite").Unmark()
		if told.RawEquals(cty.True) {
			return true
		}
	}
	return fileArgument(sch) != "" || InBucket(sch)
}

// InBucket reports whether the objects of a type are the contents of a bucket, where a create replaces what has its key.
func InBucket(sch *schema.Resource) bool {
	required := func(argument string) bool {
		a := sch.Block.Attributes[argument]
		return a != nil && a.Required
	}
	return sch != nil && required("bucket") && (required("key") || required("name") && sch.Block.Attributes["content"] != nil)
}

// join makes one text of a first part and the strings at some paths. It is empty if one of those is not known.
func join(v cty.Value, first string, paths [][]string) string {
	parts := []string{first}
	for _, path := range paths {
		part, known := text(v, path...)
		if !known {
			return ""
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf("%q", parts)
}

// idleInKey matches what the AWS provider drops from a key: a start such as that of "${path.module}/a", and repeated slashes.
var idleInKey = regexp.MustCompile(`^(?:\.?/)+|(/)/+`)

// ownName is what the configuration calls the object. It is empty if that is not known, or if the type has no such argument.
func (f Folder) ownName(sch *schema.Resource, v cty.Value) (name string, isPath bool) {
	if sch == nil {
		return "", false
	}
	settable := func(argument string) bool {
		a := sch.Block.Attributes[argument]
		return a != nil && (a.Required || a.Optional)
	}
	switch file := fileArgument(sch); {
	case file != "":
		name, _ = text(v, file)
		if name != "" {
			name = f.File(name)
		}
		return name, true
	case settable("name"):
		name, _ = text(v, "name")
	case settable("bucket") && settable("key"):
		name, _ = text(v, "key")
		name = idleInKey.ReplaceAllString(name, "$1")
	case settable("bucket"):
		name, _ = text(v, "bucket")
	case settable("manifest"):
		name, _ = text(v, "manifest", "metadata", "name")
	case sch.Block.Blocks["metadata"] != nil:
		name, _ = text(v, "metadata", "name")
	}
	return name, false
}

// text is the string at a path that leads through single blocks. It is empty where there is something else, or nothing.
func text(v cty.Value, path ...string) (_ string, known bool) {
	v, _ = v.Unmark()
	ty := v.Type()
	switch {
	case !v.IsKnown():
		return "", false
	case v.IsNull():
		return "", true
	case len(path) == 0 && ty == cty.String:
		return v.AsString(), true
	case len(path) == 0:
		return "", true
	case ty.IsListType() && v.LengthInt() == 1:
		return text(v.Index(cty.Zero), path...)
	case ty.IsObjectType() && ty.HasAttribute(path[0]):
		return text(v.GetAttr(path[0]), path[1:]...)
	case ty.IsMapType() && v.HasIndex(cty.StringVal(path[0])).True():
		return text(v.Index(cty.StringVal(path[0])), path[1:]...)
	}
	return "", true
}
