package schema

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
)

// Decode evaluates a body, expanding its dynamic blocks and keeping marks. What is in error is unknown in the result.
func (b *Block) Decode(body hcl.Body, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if body == nil {
		body = hcl.EmptyBody()
	}
	d := decoder{}
	v := d.body(b.layout(), body, ctx)
	return v, d.diags
}

type decoder struct {
	diags hcl.Diagnostics
	// secret is set inside a dynamic block whose for_each is sensitive.
	secret bool
}

func (d *decoder) fail(at hcl.Range, summary, format string, args ...any) {
	d.diags = append(d.diags, diag.Error(&at, summary, format, args...)...)
}

// written holds the blocks of one kind in one body.
type written struct {
	keys    []string
	objects []cty.Value
	ranges  []hcl.Range
	// unknown means that a dynamic block cannot be expanded yet. Its marks are those of its for_each.
	unknown bool
	marks   []cty.ValueMarks
}

func (w *written) add(labels []string, object cty.Value, at hcl.Range) {
	w.keys = append(w.keys, labels...)
	w.objects = append(w.objects, object)
	w.ranges = append(w.ranges, at)
}

func (f *field) blockLayout() *layout {
	if f.attr == nil {
		return f.inner
	}
	return f.asBlocks
}

func (d *decoder) body(l *layout, body hcl.Body, ctx *hcl.EvalContext) cty.Value {
	content, diags := body.Content(&l.body)
	d.diags = append(d.diags, diags...)
	if content == nil {
		return cty.UnknownVal(l.ty)
	}
	blocks := d.blocks(l, content.Blocks, ctx)
	values := make(map[string]cty.Value, len(l.fields))
	for _, f := range l.fields {
		attr := content.Attributes[f.name]
		w := blocks[f]
		v := f.empty
		switch {
		case f == l.omitted && w == nil:
			continue
		case attr != nil && w != nil:
			d.fail(attr.NameRange, "Argument also written as blocks", "Write %q either as one argument or as blocks, not both.", f.name)
			v = cty.UnknownVal(f.ty)
		case attr != nil:
			v = d.attribute(f, attr, ctx)
			if d.secret {
				v = v.Mark(value.Sensitive)
			}
		case w != nil:
			v = d.collect(f, w, content.MissingItemRange)
		case f.min > 0 && f.nesting != NestGroup:
			v = d.collect(f, &written{}, content.MissingItemRange)
		case f.attr != nil && f.attr.Required:
			if f.asBlocks != nil { // HCL reports the others.
				d.fail(content.MissingItemRange, "Missing required argument", "Set %q, as an argument or as blocks.", f.name)
			}
			v = cty.UnknownVal(f.ty)
		}
		values[f.name] = v
	}
	return value.Object(values)
}

func (d *decoder) blocks(l *layout, blocks hcl.Blocks, ctx *hcl.EvalContext) map[*field]*written {
	if len(blocks) == 0 {
		return nil
	}
	found := map[*field]*written{}
	for _, block := range blocks {
		f := l.byName[block.Type]
		dynamic := f == nil
		if dynamic {
			f = l.byName[block.Labels[0]]
			if f == nil || f.blockLayout() == nil {
				d.fail(block.LabelRanges[0], "Unsupported block type",
					"There is no kind of block named %q here.%s", block.Labels[0], l.suggest(block.Labels[0]))
				continue
			}
		}
		w := found[f]
		if w == nil {
			w = &written{}
			found[f] = w
		}
		if dynamic {
			d.expand(f, w, block, ctx)
		} else {
			w.add(block.Labels, d.body(f.blockLayout(), block.Body, ctx), block.DefRange)
		}
	}
	return found
}

func (d *decoder) attribute(f *field, attr *hcl.Attribute, ctx *hcl.EvalContext) cty.Value {
	v, diags := attr.Expr.Value(ctx)
	d.diags = append(d.diags, diags...)
	switch {
	case diags.HasErrors():
		return cty.UnknownVal(f.ty)
	case f.computedOnly() && v.IsKnown() && !v.IsNull(): // an unknown may yet turn out null
		d.readOnly(f, attr.Range)
		return cty.UnknownVal(f.ty)
	case f.ty == cty.DynamicPseudoType || f.ty.IsPrimitiveType() && v.Type() == f.ty:
		return v
	}
	converted, err := value.Convert(v, f.loose)
	if err != nil {
		reason := describe(err)
		if value.Marked(v) { // The reason may quote a key.
			reason = "it must be " + f.ty.FriendlyNameForConstraint()
		}
		wrong := diag.Error(attr.Expr.Range().Ptr(), "Incorrect attribute value type", "The value does not suit %q: %s.", f.name, reason)
		wrong[0].Context = attr.Range.Ptr()
		d.diags = append(d.diags, wrong...)
		return cty.UnknownVal(f.ty)
	}
	return converted
}

func describe(err error) string {
	var at cty.PathError
	if errors.As(err, &at) && len(at.Path) > 0 {
		return fmt.Sprintf("at %s, %s", formatPath(at.Path), err)
	}
	return err.Error()
}

func (d *decoder) readOnly(f *field, at hcl.Range) {
	d.fail(at, "Read-only attribute", "The provider decides the value of %q. Remove it from the configuration.", f.name)
}

// collect checks the number of blocks and makes their value.
func (d *decoder) collect(f *field, w *written, missing hcl.Range) cty.Value {
	n := len(w.objects)
	most := f.max
	if f.nesting.single() {
		most = 1
	}
	switch {
	case w.unknown:
		return cty.UnknownVal(f.ty).WithMarks(w.marks...)
	case n < f.min && f.nesting != NestGroup:
		d.fail(missing, fmt.Sprintf("Too few %s blocks", f.name), "Write at least %d of them; there are %d.", f.min, n)
	case most > 0 && n > most:
		d.fail(w.ranges[most], fmt.Sprintf("Too many %s blocks", f.name), "Write at most %d of them; there are %d.", most, n)
	case n == 0:
		return f.empty
	case f.computedOnly():
		d.readOnly(f, w.ranges[0])
	case f.nesting.single():
		return w.objects[0]
	case f.nesting == NestSet && !cty.CanSetVal(w.objects):
		d.fail(w.ranges[0], fmt.Sprintf("Mismatched %s blocks", f.name),
			"These blocks form a set, so each argument must have the same type in all of them.")
	case d.distinct(f, w):
		return f.gather(w.keys, w.objects)
	}
	return cty.UnknownVal(f.ty)
}

func (d *decoder) distinct(f *field, w *written) bool {
	seen := make(map[string]bool, len(w.keys))
	for i, key := range w.keys {
		if seen[key] {
			d.fail(w.ranges[i], fmt.Sprintf("Duplicate %s block", f.name), "The label %q is used twice. Give each block its own.", key)
			return false
		}
		seen[key] = true
	}
	return true
}
