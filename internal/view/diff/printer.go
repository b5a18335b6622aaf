// Package diff prints values and the differences between them, in the manner of the configuration language.
package diff

import (
	"cmp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/view/paint"
)

// What stands in for a value that cannot be shown.
const (
	UnknownText   = value.UnknownText
	SensitiveText = "(sensitive value)"
	writeOnlyText = "(write-only attribute)"
	forcesNote    = " # forces replacement"
)

// step is the indentation of one level: two spaces, a symbol and a space.
const step = 4

// Printer appends to its Text.
type Printer struct {
	paint.Text
	ShowSensitive bool

	// whole prints unchanged parts too; ending, for what is removed or replaced, leaves out that values become null.
	whole, ending bool
	// deltas is a stack: each level pushes its children, and pops them when they are printed.
	deltas  []delta
	entries []value.Entry
}

// Change is an object before and after. Either side may be null or cty.NilVal.
type Change struct {
	Schema        *schema.Block
	Before, After cty.Value
	Forces        []cty.Path
	// Whole prints the parts that stay as they are too.
	Whole bool
	// Replaced says that After is a new object.
	Replaced bool
}

// Secrets marks what the schema calls sensitive, beside what is marked already.
func Secrets(b *schema.Block, v cty.Value) cty.Value {
	if b == nil || !present(v) || v.IsMarked() {
		return v
	}
	// A planned value has these marks already, and marking again would copy it.
	missing := slices.DeleteFunc(b.SensitivePaths(v), func(path cty.Path) bool {
		at, err := path.Apply(v)
		return err == nil && at.IsMarked()
	})
	return value.MarkPaths(v, missing, value.Sensitive)
}

// WithoutLive leaves out the attributes that the remote side changes by itself. They would bury what a plan does.
func WithoutLive(b *schema.Block, v cty.Value) cty.Value {
	if !present(v) || v.IsMarked() || !v.Type().IsObjectType() {
		return v
	}
	for name, attribute := range b.Attributes {
		if attribute.Live && v.Type().HasAttribute(name) {
			attrs := v.AsValueMap()
			delete(attrs, name)
			v = cty.ObjectVal(attrs)
		}
	}
	return v
}

// Body prints a block from its opening brace on. Its name stands at the given column.
func (p *Printer) Body(column int, c Change) {
	d := between(orAbsent(Secrets(c.Schema, c.Before)), orAbsent(Secrets(c.Schema, c.After)))
	d.forces = c.Forces
	p.whole = c.Whole
	p.ending = c.Replaced
	p.block(column, d, cmp.Or(c.Schema, &schema.Block{}))
}

// Named is a value with a name, before and after. A side that does not exist is cty.NilVal.
type Named struct {
	Name          string
	Before, After cty.Value
}

// Assignments prints a line or more for each value, with its name at the given column.
func (p *Printer) Assignments(column int, list []Named) {
	p.whole = false
	p.ending = false
	deltas := make([]delta, len(list))
	for i, n := range list {
		deltas[i] = between(n.Before, n.After)
		deltas[i].name = label(n.Name)
	}
	p.assignments(column, deltas)
}

func (p *Printer) lead(column int, o op) {
	p.Pad(column - 2)
	switch o {
	case added:
		p.Put(paint.Green, "+")
	case removed:
		p.Put(paint.Red, "-")
	case edited:
		p.Put(paint.Yellow, "~")
	default:
		p.Pad(min(column, 1))
	}
	p.Pad(min(column, 1))
}

func (p *Printer) hidden(column, n int, noun string) {
	if n > 0 {
		p.Pad(column)
		p.Putln(paint.Dim, "# (", paint.Count(n, "unchanged "+noun), " hidden)")
	}
}

func (p *Printer) visible(d delta) bool { return d.op != kept || p.whole || len(d.forces) > 0 }

// enter starts a level, and returns what ends it.
func (p *Printer) enter(d delta) level {
	l := level{p, len(p.deltas), p.whole, p.ending}
	p.ending = p.ending || d.op == removed
	p.whole = p.whole || d.op == kept && d.forcesHere()
	return l
}

type level struct {
	p             *Printer
	deltas        int
	whole, ending bool
}

func (l level) leave() { l.p.deltas, l.p.whole, l.p.ending = l.p.deltas[:l.deltas], l.whole, l.ending }

func (p *Printer) block(column int, d delta, b *schema.Block) {
	defer p.enter(d).leave()
	p.Add("{")
	if p.masks(d) || d.after != cty.NilVal && !d.after.IsKnown() {
		p.endLine(d.forces != nil)
		p.Pad(column + step)
		if p.masks(d) {
			p.Putln(paint.Dim, "# ", SensitiveText)
		} else {
			p.Putln(paint.Dim, "# ", UnknownText)
		}
	} else {
		p.endLine(d.forcesHere())
		members := p.members(d.unmarked(), true)
		p.attributes(column+step, members, b.Attributes, b.Blocks)
		p.blocks(column+step, members, b.Blocks)
	}
	p.Pad(column)
	p.Add("}\n")
}

func (p *Printer) attributes(column int, members []delta, attrs map[string]*schema.Attribute, blocks map[string]*schema.NestedBlock) {
	start := len(p.deltas)
	unchanged := 0
	for _, m := range members {
		if blocks[m.name] != nil {
			continue
		}
		if a := attrs[m.name]; a != nil {
			m.nested = a.Nested
			m.writeOnly = a.WriteOnly
		}
		switch {
		case m.writeOnly && len(m.forces) > 0:
			m.op = edited
		case m.shown() == cty.NilVal, p.ending && m.op == removed && len(m.forces) == 0 && emptyString(m.before):
			continue
		case !p.visible(m) && !identifies(m):
			unchanged++
			continue
		}
		m.name = label(m.name)
		p.deltas = append(p.deltas, m)
	}
	p.assignments(column, p.deltas[start:])
	p.hidden(column, unchanged, "attribute")
}

func emptyString(v cty.Value) bool {
	return !v.IsMarked() && v.Type() == cty.String && v.IsKnown() && v.AsString() == ""
}

// identifies picks the unchanged attributes by which people recognise an object.
func identifies(d delta) bool {
	return (d.name == "id" || d.name == "name") && d.shown().Type().IsPrimitiveType()
}

func label(name string) string {
	if addr.PlainName(name) {
		return name
	}
	return addr.Quote(name)
}

// widestAligned keeps one huge key from padding every line around it.
const widestAligned = 60

func (p *Printer) assignments(column int, list []delta) {
	width := 0
	for _, d := range list {
		if len(d.name) <= widestAligned {
			width = max(width, paint.Width(d.name))
		}
	}
	for _, d := range list {
		p.lead(column, d.op)
		p.Add(d.name)
		p.Pad(width - paint.Width(d.name))
		p.Add(" = ")
		forces := p.value(column, d)
		if d.op == removed && !p.ending {
			p.Put(paint.Dim, " -> null")
		}
		p.endValue(d, forces)
	}
}

func (p *Printer) endLine(forces bool) {
	if forces {
		p.Put(paint.Red, forcesNote)
	}
	p.Add("\n")
}

func (p *Printer) endValue(d delta, forces bool) {
	if d.op == edited && present(d.before) && present(d.after) && d.before.IsMarked() != d.after.IsMarked() {
		note := " # becomes sensitive"
		if d.before.IsMarked() {
			note = " # is no longer sensitive"
		}
		p.Put(paint.Yellow, note)
		if value.Equal(d.before, d.after) {
			p.Put(paint.Yellow, "; the value stays")
		}
	}
	p.endLine(forces)
}

func (p *Printer) blocks(column int, members []delta, blocks map[string]*schema.NestedBlock) {
	unchanged := 0
	for _, m := range members {
		nested := blocks[m.name]
		if nested == nil || m.shown() == cty.NilVal {
			continue
		}
		each := p.blocksOf(m, nested.Nesting)
		if slices.ContainsFunc(each, p.visible) && p.Buf[len(p.Buf)-2] != '{' {
			p.Add("\n")
		}
		for _, d := range each {
			if !p.visible(d) {
				unchanged++
				continue
			}
			p.lead(column, d.op)
			p.Put(paint.Plain, m.name, d.name, " ")
			p.block(column, d, nested.Block)
		}
	}
	p.hidden(column, unchanged, "block")
}

// blocksOf splits the value of a block type into its blocks, each named by its label.
func (p *Printer) blocksOf(m delta, nesting schema.Nesting) []delta {
	m.name = ""
	if nesting == schema.NestSingle || nesting == schema.NestGroup || p.masks(m) {
		return []delta{m}
	}
	m = m.unmarked()
	var unknown []delta
	if m.after != cty.NilVal && !m.after.IsKnown() {
		unknown = []delta{{after: m.after, op: added, forces: m.forces}}
		m.after = cty.NilVal
		if m.before == cty.NilVal {
			return unknown
		}
	}
	var each []delta
	if value.Keyed(m.shown().Type()) {
		each = p.members(m, false)
		for i := range each {
			each[i].name = " " + addr.Quote(each[i].name)
		}
	} else {
		each = p.elements(m)
	}
	if m.forcesHere() {
		for i := range each {
			if each[i].op != kept {
				each[i].forces = append(slices.Clip(each[i].forces), cty.Path{})
			}
		}
	}
	return append(slices.Clip(each), unknown...)
}

func (p *Printer) masks(d delta) bool {
	return !p.ShowSensitive && (d.before.IsMarked() || d.after.IsMarked())
}

func (d delta) unmarked() delta {
	d.before, _ = d.before.Unmark()
	d.after, _ = d.after.Unmark()
	return d
}
