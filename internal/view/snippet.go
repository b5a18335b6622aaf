package view

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/ref"
	"github.com/loam-iac/loam/internal/value"
	"github.com/loam-iac/loam/internal/view/paint"
)

const (
	// A snippet has at most snippetLines lines, and snippetMargin bytes on each side of at most snippetSpan that it points at.
	snippetLines  = 8
	snippetMargin = 160
	snippetSpan   = 800
	valuesShown   = 10
)

// snippet is the source that a diagnostic points at.
type snippet struct {
	// context is the header of the block around it, or empty.
	context string
	code    string
	line    int
	// from and to are offsets in code.
	from, to int
}

type sourceFile struct {
	data []byte
	// blocks are the offsets of the lines that open or close a top-level block, as far as their indentation tells.
	blocks []int
}

type sources struct {
	read  func(string) []byte
	files map[string]*sourceFile
}

func newSources(read func(string) []byte) sources { return sources{read, map[string]*sourceFile{}} }

func (s sources) file(name string) *sourceFile {
	f := s.files[name]
	if f != nil {
		return f
	}
	f = &sourceFile{}
	if s.files[name] = f; s.read != nil {
		f.data = s.read(name)
	}
	at := 0
	for line := range bytes.Lines(f.data) {
		if c := line[0]; c == '}' || 'a' <= c && c <= 'z' {
			f.blocks = append(f.blocks, at)
		}
		at += len(line)
	}
	return f
}

func (s sources) snippet(at *hcl.Range) *snippet {
	if at == nil {
		return nil
	}
	f := s.file(at.Filename)
	data, from := f.data, at.Start.Byte
	if len(data) == 0 || from < 0 || from > len(data) || from == 0 && at.Start.Line > 1 {
		return nil
	}
	to := min(max(at.End.Byte, from), len(data), from+snippetSpan)
	start := max(from-snippetMargin, 0)
	start += bytes.LastIndexByte(data[start:from], '\n') + 1
	end := min(to+snippetMargin, len(data))
	last := max(to-1, from)
	if i := bytes.IndexByte(data[last:end], '\n'); i >= 0 {
		end = last + i
	}
	for start < from && !utf8.RuneStart(data[start]) {
		start++
	}
	lines := strings.SplitAfter(string(data[start:end]), "\n")
	code := strings.TrimRight(strings.Join(lines[:min(len(lines), snippetLines)], ""), "\r\n")
	return &snippet{f.context(start), code, at.Start.Line, min(from-start, len(code)), min(to-start, len(code))}
}

// context reads no more than a line, since the file may be one that cannot be parsed.
func (f *sourceFile) context(offset int) string {
	i := sort.SearchInts(f.blocks, offset+1) - 1
	if i < 0 {
		return ""
	}
	line, _, _ := bytes.Cut(f.data[f.blocks[i]:min(f.blocks[i]+snippetMargin, len(f.data))], []byte("\n"))
	header, rest, opens := strings.Cut(string(line), "{")
	if !opens || strings.ContainsAny(header, "=}:") || f.blocks[i] != offset && strings.HasSuffix(strings.TrimSpace(rest), "}") {
		return ""
	}
	return strings.TrimSpace(header)
}

// statement says what a reference in a faulty expression was worth.
type statement struct{ traversal, text string }

func statements(d *hcl.Diagnostic) []statement {
	if d.Expression == nil || d.EvalContext == nil {
		return nil
	}
	var list []statement
	for _, t := range d.Expression.Variables() {
		if len(list) == valuesShown {
			break
		}
		v, diags := t.TraverseAbs(d.EvalContext)
		for diags.HasErrors() && len(t) > 2 {
			t = t[:len(t)-1]
			v, diags = t.TraverseAbs(d.EvalContext)
		}
		name := ref.Spell(t)
		if diags.HasErrors() || v == cty.DynamicVal || v.Type().IsCapsuleType() || drawnFromSecrets(t.RootName(), d.EvalContext) ||
			slices.ContainsFunc(list, func(s statement) bool { return s.traversal == name }) {
			continue
		}
		list = append(list, statement{name, describeValue(v)})
	}
	slices.SortFunc(list, func(a, b statement) int { return strings.Compare(a.traversal, b.traversal) })
	return list
}

// drawnFromSecrets reports whether name may be the variable of a loop over something marked. HCL binds those
// without the collection's marks, in a context below the one that holds it.
func drawnFromSecrets(name string, ctx *hcl.EvalContext) bool {
	for below := false; ctx != nil && name != "self"; ctx = ctx.Parent() {
		if !below {
			_, below = ctx.Variables[name]
			continue
		}
		for root, v := range ctx.Variables {
			if root != "terraform" && root != "tofu" && value.Marked(v) { // their "applying" is ephemeral, but no collection
				return true
			}
		}
	}
	return false
}

func describeValue(v cty.Value) string {
	switch ty := v.Type(); {
	case v.HasMark(value.Ephemeral):
		return "is ephemeral"
	case v.IsMarked():
		return "is sensitive"
	case !v.IsKnown():
		return "is of type " + ty.FriendlyName() + ", and not known yet"
	case v.IsNull():
		return "is null"
	case ty == cty.String:
		return "is " + addr.Quote(clip(v.AsString(), snippetMargin))
	case ty == cty.Number:
		return "is " + v.AsBigFloat().Text('g', 15)
	case ty == cty.Bool:
		return fmt.Sprint("is ", v.True())
	case ty.IsObjectType():
		return "is an object with " + paint.Count(v.LengthInt(), "attribute")
	case value.Listed(ty) || ty.IsMapType():
		return "is a " + ty.FriendlyName() + " with " + paint.Count(v.LengthInt(), "element")
	}
	return "is of type " + v.Type().FriendlyName()
}
