package approval

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// Digest stands for a value that was shown. One with a path in the checkout has a second word, which all checkouts share.
type Digest string

// Free is the digest of what is unknown or withheld, and matches any.
const Free Digest = ""

// unset is the digest of an argument that is null or empty, which providers do not tell apart.
const unset Digest = "-"

func (d Digest) matches(other Digest) bool {
	words := strings.Fields(string(other))
	return d == Free || other == Free ||
		slices.ContainsFunc(strings.Fields(string(d)), func(word string) bool { return slices.Contains(words, word) })
}

// Checkout is the folder that holds the configuration, and may be another when a plan is made again. It is empty if it cannot be.
type Checkout string

// Digest takes no heed of marks.
func (c Checkout) Digest(v cty.Value) Digest {
	if !value.Known(v) {
		return Free
	}
	return c.digestOf(string(value.AppendSimpleJSON(nil, v)))
}

// Within reports whether a value has a path in the checkout.
func (c Checkout) Within(v cty.Value) bool {
	text := string(value.AppendSimpleJSON(nil, v))
	return c.strip(text) != text
}

func (c Checkout) digestOf(text string) Digest {
	digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
	if stripped := c.strip(text); stripped != text {
		digest += fmt.Sprintf(" %.8x", sha256.Sum256([]byte(stripped)))
	}
	return Digest(digest)
}

// strip takes the folder out of some JSON.
func (c Checkout) strip(text string) string {
	if filepath.Dir(string(c)) == string(c) || c == "" {
		return text
	}
	quoted := value.AppendJSONString(nil, filepath.ToSlash(string(c)))
	return strings.ReplaceAll(text, string(quoted[1:len(quoted)-1]), "\x00")
}

// Arguments has digests by the names of arguments and blocks. One that it lacks is unset, or left to the provider.
type Arguments map[string]Digest

// Arguments are those of a planned object. They are nil if there is none.
func (c Checkout) Arguments(sch *schema.Resource, object cty.Value) Arguments {
	if sch == nil || object == cty.NilVal || object.IsNull() || !object.IsKnown() {
		return nil
	}
	object, _, _ = value.Unmark(object)
	arguments := Arguments{}
	note := func(name, text string, known, computed bool) {
		switch {
		case known && text != "":
			arguments[name] = c.digestOf(text)
		case !known && !computed:
			arguments[name] = Free
		}
	}
	for name, attr := range sch.Block.Attributes {
		// A provider may plan a collection of its own before it knows all that goes into that.
		if !attr.Computed || attr.Optional && attr.Nested == nil && attr.Type.IsPrimitiveType() {
			text, known := attributeText(attr, object.GetAttr(name))
			note(name, text, known, attr.Computed)
		}
	}
	for name, nested := range sch.Block.Blocks {
		if !nested.Computed && object.Type().HasAttribute(name) {
			text, known := nestedText(nested.Block.Attributes, nested.Block.Blocks, nested.Nesting, object.GetAttr(name))
			note(name, text, known, false)
		}
	}
	return arguments
}

// attributeText is empty for a value that is unset.
func attributeText(attr *schema.Attribute, v cty.Value) (text string, known bool) {
	if attr.Nested != nil {
		return nestedText(attr.Nested.Attributes, nil, attr.Nested.Nesting, v)
	}
	if !value.Known(v) {
		return "", false
	}
	text = string(value.AppendSimpleJSON(nil, v))
	if slices.Contains([]string{"null", `""`, "0", "false", "[]", "{}"}, text) {
		return "", true
	}
	return text, true
}

func nestedText(
	attrs map[string]*schema.Attribute, blocks map[string]*schema.NestedBlock, nesting schema.Nesting, v cty.Value,
) (text string, known bool) {
	if !v.IsKnown() || v.IsNull() {
		return "", v.IsKnown()
	}
	if nesting == schema.NestSingle || nesting == schema.NestGroup {
		return objectText(attrs, blocks, v)
	}
	var elements []string
	for key, element := range v.Elements() {
		text, known := nestedText(attrs, blocks, schema.NestSingle, element)
		if !known {
			return "", false
		}
		if nesting == schema.NestMap {
			text = string(value.AppendSimpleJSON(nil, key)) + text
		}
		elements = append(elements, "{"+text+"}")
	}
	if nesting == schema.NestSet {
		slices.Sort(elements)
		elements = slices.Compact(elements)
	}
	return strings.Join(elements, ""), true
}

// objectText leaves out what the provider may fill in, and what its schema calls a secret.
func objectText(attrs map[string]*schema.Attribute, blocks map[string]*schema.NestedBlock, v cty.Value) (text string, known bool) {
	var parts []string
	known = true
	note := func(name, text string, partKnown bool) {
		known = known && partKnown
		if text != "" {
			parts = append(parts, name+"("+text+")")
		}
	}
	for name, attr := range attrs {
		if !attr.Computed && !attr.Sensitive {
			text, known := attributeText(attr, v.GetAttr(name))
			note(name, text, known)
		}
	}
	for name, nested := range blocks {
		if !nested.Computed && v.Type().HasAttribute(name) {
			text, known := nestedText(nested.Block.Attributes, nested.Block.Blocks, nested.Nesting, v.GetAttr(name))
			note(name, text, known)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ""), known
}

func (a Arguments) of(name string) Digest {
	if digest, found := a[name]; found {
		return digest
	}
	return unset
}

// otherArgument finds an argument that was known and is now different, as after an edit to a file that it reads.
func (g Grant) otherArgument(c *plan.Change, sch *schema.Resource, checkout Checkout) string {
	if !c.Action.Makes() {
		return ""
	}
	shown := g.Arguments
	if shown == nil {
		shown = checkout.Arguments(sch, g.After)
	}
	now := checkout.Arguments(sch, c.After)
	if shown == nil || now == nil {
		return ""
	}
	var before Arguments
	if c.Action == plan.Update {
		before = checkout.Arguments(sch, c.Before)
	}
	names := slices.Concat(slices.Collect(maps.Keys(shown)), slices.Collect(maps.Keys(now)))
	slices.Sort(names)
	for _, name := range names {
		attr := sch.Block.Attributes[name]
		switch {
		case shown.of(name).matches(now.of(name)):
		case before != nil && before.of(name) == now.of(name):
			// To leave an argument alone is to do less, as where its drift is ignored.
		case attr != nil && attr.Computed && (c.Action != g.Action || shown.of(name) == unset || now.of(name) == unset):
			// What a provider fills in depends on the action.
		default:
			return name
		}
	}
	return ""
}
