package config

import (
	"bytes"
	"runtime"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"golang.org/x/sync/errgroup"

	"github.com/loam-iac/loam/internal/bom"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/value"
)

// maxSyntaxErrors keeps a file that is not configuration at all from flooding the terminal.
const maxSyntaxErrors = 10

func emptyFile(name string) *hcl.File {
	at := hcl.Range{Filename: name, Start: hcl.InitialPos, End: hcl.InitialPos}
	return &hcl.File{Body: &hclsyntax.Body{SrcRange: at, EndRange: at}}
}

func checkText(name string, src []byte) hcl.Diagnostics {
	if len(src) < 2 {
		return nil
	}
	if bom.IsUTF16(src) || (src[0] == 0) != (src[1] == 0) {
		return diag.Error(rangeAt(name, src, 0), "File is not UTF-8",
			"%s is saved as UTF-16, as Windows PowerShell writes by default. Save it as UTF-8.", name)
	}
	// To HCL such a file is one line, so a comment at its start would hide all of it.
	if text := bytes.TrimSpace(src); !bytes.Contains(text, []byte("\n")) && bytes.Contains(text, []byte("\r")) && !strings.HasSuffix(name, ".json") {
		return diag.Error(rangeAt(name, src, 0), "File has CR line endings", "The lines of %s end in a carriage return alone. Save it with LF or CRLF line endings.", name)
	}
	return nil
}

func rangeAt(name string, src []byte, offset int) *hcl.Range {
	before := src[:offset]
	pos := hcl.Pos{Line: 1 + bytes.Count(before, []byte("\n")), Column: offset - bytes.LastIndexByte(before, '\n'), Byte: offset}
	return &hcl.Range{Filename: name, Start: pos, End: pos}
}

func parse(name string, src []byte) (file *hcl.File, diags hcl.Diagnostics) {
	if strings.HasSuffix(name, ".json") {
		file, diags = parseJSON(name, src)
	} else {
		file, diags = parseNative(name, src)
	}
	if at := bytes.IndexByte(src, 0); at >= 0 && diags.HasErrors() {
		return file, diag.Error(rangeAt(name, src, at), "File has NUL bytes",
			"%s is not text, or a crash cut it short as it was saved. Restore it, or take them out.", name)
	}
	return file, diags[:min(len(diags), maxSyntaxErrors)]
}

func parseJSON(name string, src []byte) (*hcl.File, hcl.Diagnostics) {
	if at := bom.NotUTF8(src); at >= 0 { // HCL would put another character in its place, and say nothing
		return emptyFile(name), diag.Error(rangeAt(name, src, at), "File is not UTF-8", "%s is saved in another encoding, such as Latin-1. Save it as UTF-8.", name)
	}
	if diags := measureJSON(src).refusal(placeIn(name, src)); diags != nil {
		return emptyFile(name), diags
	}
	return json.Parse(src, name)
}

func parseNative(name string, src []byte) (file *hcl.File, diags hcl.Diagnostics) {
	shape := measure(src, inBody)
	if diags := shape.refusal(placeIn(name, src)); diags != nil {
		return emptyFile(name), diags
	}
	if file = parsePieces(name, src, shape.cuts); file == nil {
		file, diags = hclsyntax.ParseConfig(src, name, hcl.InitialPos)
	}
	if shape.crlfHeredoc >= 0 {
		diags = append(diags, diag.Warning(rangeAt(name, src, shape.crlfHeredoc), "Heredoc has CRLF line endings",
			"The carriage returns are part of this text, as they are in Terraform and OpenTofu. "+
				"Save the file with LF line endings to get the same value on every system.")...)
	}
	return file, diags
}

func placeIn(name string, src []byte) func(offset int) *hcl.Range {
	return func(offset int) *hcl.Range { return rangeAt(name, src, offset) }
}

// refusal is the error for a limit that is passed, or nil.
func (s shape) refusal(place func(offset int) *hcl.Range) (diags hcl.Diagnostics) {
	switch {
	case s.tooDeep >= 0:
		diags = diag.Error(place(s.tooDeep), "Expression is too deep",
			"The limits are %d levels of nesting and %d operators in a chain. Break the expression up with local values.", MaxNesting, MaxChain)
	case s.hugeNumber >= 0:
		diags = diag.Error(place(s.hugeNumber), "Number is out of range", "Here, %s. If it is text, put it in quotes.", value.ErrExponent)
	case s.tooLong >= 0:
		diags = diag.Error(place(s.tooLong), "Heredoc is too long",
			"The limit is %d lines. Move the text to a file of its own, and read it with the file function.", MaxHeredocLines)
	default:
		return nil
	}
	diags[0].Extra = value.LimitError(strings.TrimSuffix(diags.Error(), "."))
	return diags
}

// parsePieces parses the runs of top-level blocks between the cuts in parallel.
// It is nil unless all went well, so that errors are always those of the file as a whole.
func parsePieces(name string, src []byte, cuts []int) *hcl.File {
	if len(cuts) == 0 {
		return nil
	}
	pieces := make([]*hcl.File, len(cuts)+1)
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	next := hcl.InitialPos
	for i, end := range append(cuts, len(src)) {
		start, text := next, src[next.Byte:end]
		next.Byte, next.Line = end, next.Line+bytes.Count(text, []byte("\n"))
		g.Go(func() error {
			var diags hcl.Diagnostics
			if pieces[i], diags = hclsyntax.ParseConfig(text, name, start); len(diags) > 0 {
				return diags
			}
			return nil
		})
	}
	if g.Wait() != nil {
		return nil
	}
	file := pieces[0]
	whole := file.Body.(*hclsyntax.Body)
	for _, piece := range pieces[1:] {
		body := piece.Body.(*hclsyntax.Body)
		for name, attr := range body.Attributes {
			if whole.Attributes[name] != nil {
				return nil
			}
			whole.Attributes[name] = attr
		}
		whole.Blocks = append(whole.Blocks, body.Blocks...)
		whole.SrcRange.End, whole.EndRange = body.SrcRange.End, body.EndRange
	}
	file.Bytes = src
	return file
}

// ParseExpression parses one expression in native syntax, within the limits.
func ParseExpression(src []byte, name string, start hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics) {
	at := hcl.Range{Filename: name, Start: start, End: start}
	if diags := measure(src, inBrackets).refusal(func(int) *hcl.Range { return &at }); diags != nil {
		return &hclsyntax.ExprSyntaxError{SrcRange: at}, diags
	}
	return hclsyntax.ParseExpression(src, name, start)
}

// ParseTemplate parses a template within the limits. A long one is parsed in pieces, as HCL takes time in the square of its lines.
func ParseTemplate(src []byte, name string) (hclsyntax.Expression, hcl.Diagnostics) {
	shape := measure(src, inTemplate)
	if diags := shape.refusal(placeIn(name, src)); diags != nil {
		return &hclsyntax.ExprSyntaxError{SrcRange: *diags[0].Subject}, diags
	}
	// After a carriage return that stands alone, HCL takes all the rest for plain text.
	if shape.cuts == nil || bytes.Count(src, []byte("\r")) != bytes.Count(src, []byte("\r\n")) {
		return hclsyntax.ParseTemplate(src, name, hcl.InitialPos)
	}
	whole := &hclsyntax.TemplateExpr{SrcRange: hcl.Range{Filename: name, Start: hcl.InitialPos, End: hcl.InitialPos}}
	next := hcl.InitialPos
	for _, end := range append(shape.cuts, len(src)) {
		text := src[next.Byte:end]
		expr, diags := hclsyntax.ParseTemplate(text, name, next)
		piece, ok := expr.(*hclsyntax.TemplateExpr)
		if !ok || len(diags) > 0 {
			return hclsyntax.ParseTemplate(src, name, hcl.InitialPos)
		}
		whole.Parts, whole.SrcRange.End = append(whole.Parts, piece.Parts...), piece.SrcRange.End
		next.Byte, next.Line = end, next.Line+bytes.Count(text, []byte("\n"))
	}
	return whole, nil
}
