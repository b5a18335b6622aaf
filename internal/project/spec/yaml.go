package spec

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/yamltext"
)

// MaxBytes bounds a document.
const MaxBytes = yamltext.MaxBytes

const invalidYAML = "Invalid YAML"

// documents reads a stream, and leaves out the documents that are empty.
func (r *reader) documents(data []byte) (roots []*node) {
	if len(data) > MaxBytes {
		r.failAt(1, "Document is too large", "The limit is %d MiB. Split it.", MaxBytes>>20)
		return nil
	}
	data = bom.Trim(data)
	if line := yamltext.BadCharacter(data); line > 0 {
		r.failAt(line, "Invalid character", "This line has a control character, or is not UTF-8. Save the file as UTF-8 text.")
		return nil
	}
	data = yamltext.PlainJSON(data)
	c := converter{reader: r, anchored: map[*yaml.Node]*node{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); !r.failed(); {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots
		} else if err != nil {
			line, cause := yamltext.SyntaxError(data, err)
			r.failAt(line, invalidYAML, "The document cannot be read: %s. Check the indentation, brackets and quotes.", cause)
		} else if root := c.convert(document.Content[0], 0); !root.null() {
			roots = append(roots, root)
		}
	}
	return nil
}

// converter expands aliases by sharing nodes, so it takes time in the size of the text alone.
type converter struct {
	*reader
	// anchored has nil for an anchor whose value is still being read.
	anchored map[*yaml.Node]*node
	aliased  int
}

func (c *converter) convert(y *yaml.Node, depth int) *node {
	n := &node{line: y.Line, column: y.Column, value: cty.NullVal(cty.DynamicPseudoType), weight: yamltext.NodeWeight + len(y.Value)}
	if c.failed() {
		return n
	}
	if y.Anchor != "" {
		c.anchored[y] = nil
		defer func() { c.anchored[y] = n }()
	}
	switch {
	case depth > yamltext.MaxDepth:
		c.tooDeep(n)
	case y.Kind == yaml.AliasNode:
		return c.alias(n, c.anchored[y.Alias], depth)
	case y.Kind == yaml.MappingNode:
		c.mapping(n, y, depth)
	case y.Kind == yaml.SequenceNode:
		n.kind = list
		for _, item := range y.Content {
			n.adopt(c.convert(item, depth+1))
		}
	default:
		c.scalar(n, y)
	}
	return n
}

func (n *node) adopt(item *node) {
	n.items = append(n.items, item)
	n.weight = n.weight + item.weight
	n.height = max(n.height, item.height+1)
}

func (c *converter) tooDeep(n *node) {
	c.fail(n, "Document is nested too deeply", "The limit is %d levels. Check the indentation and brackets.", yamltext.MaxDepth)
}

func (c *converter) alias(n, target *node, depth int) *node {
	if target == nil {
		c.fail(n, invalidYAML, "This alias stands inside the value that it names.")
	} else if c.aliased += target.weight; c.aliased > yamltext.MaxAliased {
		c.fail(n, "Aliases expand too far",
			"Together they stand for more than the limit of %d MiB. Use fewer aliases inside one another.", yamltext.MaxAliased>>20)
	} else if depth+target.height > yamltext.MaxDepth {
		c.tooDeep(n)
	} else {
		return target
	}
	return n
}

func (c *converter) mapping(n *node, y *yaml.Node, depth int) {
	n.kind = mapping
	seen := make(map[string]*node, len(y.Content)/2)
	add := func(key, v *node) {
		seen[key.text] = key
		n.keys = append(n.keys, key)
		n.weight = n.weight + key.weight
		n.adopt(v)
	}
	var merged []*node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key := c.convert(y.Content[i], depth+1)
		v := c.convert(y.Content[i+1], depth+1)
		switch first := seen[key.text]; {
		case c.failed():
			return
		case y.Content[i].ShortTag() == "!!merge" && v.is(list):
			merged = append(merged, v.items...)
		case y.Content[i].ShortTag() == "!!merge":
			merged = append(merged, v)
		case key.kind != scalar:
			c.fail(key, invalidYAML, "A key must be plain text. If this is a template such as {{ name }}, fill it in first.")
		case first != nil:
			c.fail(key, "Duplicate key", "%q is already set on line %d. Keep one of the two.", key.text, first.line)
		default:
			add(key, v)
		}
	}
	for _, from := range merged {
		if !from.is(mapping) {
			c.fail(from, invalidYAML, "Only mappings can be merged with <<.")
		}
		for key, v := range from.pairs {
			if seen[key.text] == nil {
				add(key, v)
			}
		}
	}
}

func (c *converter) scalar(n *node, y *yaml.Node) {
	n.text = y.Value
	var err error
	switch tag := y.ShortTag(); tag {
	case "!!null":
	case "!!str", "!!timestamp", "!!merge":
		n.value = cty.StringVal(n.text)
	case "!!binary":
		err = y.Decode(&n.text)
		if !utf8.ValidString(n.text) {
			err = errors.ErrUnsupported
		}
		n.value = cty.StringVal(n.text)
	case "!!bool":
		var b bool
		err = y.Decode(&b)
		n.value = cty.BoolVal(b)
	case "!!int", "!!float":
		n.value, err = yamltext.Number(y)
	default:
		c.fail(n, invalidYAML, "A Spec has no values with tags of their own. If this is text that starts with !, put it in quotes.")
	}
	if normal := cty.NormalizeString(n.text); normal != n.text {
		n.text, n.exact = normal, n.text
	}
	if err != nil {
		c.fail(n, invalidYAML, "JSON has no such value as this %s. If it is text, put it in quotes.", y.ShortTag())
	}
}

// checkExact refuses text that would reach an object as other bytes: every value of the engine is in normal form C.
func (r *reader) checkExact(n *node) {
	if n == nil {
		return
	}
	if n.exact != "" {
		r.fail(n, "Text would be changed", "This text is not in Unicode normal form C: it may have an accent as a character of its own. "+
			"loam would send other bytes. Write the normal form or, to keep the bytes, use base64, as in a ConfigMap's binaryData.")
	}
	for _, inner := range slices.Concat(n.keys, n.items) {
		r.checkExact(inner)
	}
}
