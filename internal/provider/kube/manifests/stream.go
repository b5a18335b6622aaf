package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/base/yamltext"
)

// faultAt is the error for a line of the stream. None quotes the stream, which may hold secrets.
func faultAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// object is one manifest of a stream.
type object struct {
	manifest cty.Value
	line     int
}

// read gives the objects of a stream, with those of each List in its place.
func read(text string) (objects []object, _ error) {
	if len(text) > yamltext.MaxBytes {
		return nil, fmt.Errorf("the stream is larger than the limit of %d MiB; split it", yamltext.MaxBytes>>20)
	}
	// Files that were joined have a byte order mark each.
	data := []byte(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\n\ufeff", "\n"))
	line := yamltext.BadCharacter(data)
	if line > 0 {
		return nil, faultAt(line, "there is a control character here; save the stream as UTF-8 text, without colours")
	}
	data = yamltext.PlainJSON(data)
	c := converter{anchored: map[*yaml.Node]converted{}}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			line, cause := yamltext.SyntaxError(data, err)
			return nil, faultAt(line, "%s; check the indentation, brackets and quotes", cause)
		}
		root, err := c.convert(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
		objects, err = appendObjects(objects, root.value, document.Content[0])
		if err != nil {
			return nil, err
		}
	}
}

func appendObjects(objects []object, v cty.Value, at *yaml.Node) ([]object, error) {
	switch {
	case v.IsNull(), v.RawEquals(cty.EmptyObjectVal):
		return objects, nil
	case !v.Type().IsObjectType():
		return nil, faultAt(at.Line, "this is not a Kubernetes object, which is a mapping with apiVersion, kind and metadata")
	case !isList(v):
		o := object{v, at.Line}
		return append(objects, o), o.check()
	}
	items := member(v, "items")
	if !items.IsNull() && !items.Type().IsTupleType() {
		return nil, faultAt(at.Line, "the items of a List must be a list")
	}
	for i, e := range value.AppendEntries(nil, items) {
		var err error
		objects, err = appendObjects(objects, typedBy(v, e.Value), itemNode(at, i))
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// isList tells a List from an object of a kind such as AllowList, which has a name.
func isList(v cty.Value) bool {
	kind := text(v, "kind")
	return kind == "List" || strings.HasSuffix(kind, "List") && v.Type().HasAttribute("items") && member(v, "metadata", "name").IsNull()
}

// typedBy completes an item of a list such as ConfigMapList, which the server writes without its type.
func typedBy(list, item cty.Value) cty.Value {
	kind := strings.TrimSuffix(text(list, "kind"), "List")
	if kind == "" || !item.Type().IsObjectType() || text(item, "kind")+text(item, "apiVersion") != "" {
		return item
	}
	return with(with(item, "kind", cty.StringVal(kind)), "apiVersion", member(list, "apiVersion"))
}

// itemNode is where an item is written, or its list if it came by an alias.
func itemNode(list *yaml.Node, index int) *yaml.Node {
	for i := 0; i+1 < len(list.Content); i += 2 {
		items := list.Content[i+1]
		if list.Content[i].Value == "items" && index < len(items.Content) {
			return items.Content[index]
		}
	}
	return list
}

func (o object) check() error {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		name := strings.Join(path, ".")
		switch v := member(o.manifest, path...); {
		case !v.IsNull() && v.Type() != cty.String:
			return faultAt(o.line, "the %s of this object must be a string; put it in quotes", name)
		case text(v) != "", name == "metadata.namespace":
		case name == "metadata.name" && text(o.manifest, "metadata", "generateName") != "":
			return faultAt(o.line, "this object has only a generateName, so it could not be found again; give it a metadata.name")
		default:
			return faultAt(o.line, "this object has no %s", name)
		}
	}
	return nil
}

// member follows names through mappings. What is absent is null.
func member(v cty.Value, names ...string) cty.Value {
	for _, name := range names {
		if !v.Type().IsObjectType() || !v.Type().HasAttribute(name) {
			return cty.NullVal(cty.DynamicPseudoType)
		}
		v = v.GetAttr(name)
	}
	return v
}

func text(v cty.Value, names ...string) string {
	v = member(v, names...)
	if v.Type() != cty.String {
		return ""
	}
	return v.AsString()
}

func with(mapping cty.Value, name string, v cty.Value) cty.Value {
	members := map[string]cty.Value{}
	for _, e := range value.AppendEntries(nil, mapping) {
		members[e.Key] = e.Value
	}
	members[name] = v
	return cty.ObjectVal(members)
}
