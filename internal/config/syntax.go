package config

import (
	"bytes"
	"runtime"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"golang.org/x/sync/errgroup"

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
	if mark := string(src[:2]); mark == "\xff\xfe" || mark == "\xfe\xff" || (src[0] == 0) != (src[1] == 0) {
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
		if at := tooDeepJSON(src); at >= 0 {
			return emptyFile(name), tooDeep(rangeAt(name, src, at))
		}
		file, diags = json.Parse(src, name)
	} else {
		shape := measure(src, inBody)
		if shape.tooDeep >= 0 {
			return emptyFile(name), tooDeep(rangeAt(name, src, shape.tooDeep))
		}
		if shape.hugeNumber >= 0 {
			return emptyFile(name), diag.Error(rangeAt(name, src, shape.hugeNumber), "Number is out of range", "Here, %s.", value.ErrExponent)
		}
		if shape.tooLong >= 0 {
			return emptyFile(name), diag.Error(rangeAt(name, src, shape.tooLong), "Heredoc is too long",
				"The limit is %d lines. Move the text to a file of its own, and read it with the file function.", MaxHeredocLines)
		}
		if file = parsePieces(name, src, shape.cuts); file == nil {
			file, diags = hclsyntax.ParseConfig(src, name, hcl.InitialPos)
		}
		if shape.crlfHeredoc >= 0 {
			diags = append(diags, diag.Warning(rangeAt(name, src, shape.crlfHeredoc), "Heredoc has CRLF line endings",
				"The carriage returns are part of this text, as they are in Terraform and OpenTofu. "+
					"Save the file with LF line endings to get the same value on every system.")...)
		}
	}
	return file, diags[:min(len(diags), maxSyntaxErrors)]
}

// tooDeep names the place in words only, since the line is often too long to show.
func tooDeep(at *hcl.Range) hcl.Diagnostics {
	return diag.Error(at, "Expression is too deep",
		"The limits are %d levels of nesting and %d operators in a chain. Break the expression up with local values.", MaxNesting, MaxChain)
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

// ParseExpression parses one expression in native syntax, within the limits on nesting.
func ParseExpression(src []byte, name string, start hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics) {
	if measure(src, inBrackets).tooDeep >= 0 {
		at := hcl.Range{Filename: name, Start: start, End: start}
		return &hclsyntax.ExprSyntaxError{SrcRange: at}, tooDeep(&at)
	}
	return hclsyntax.ParseExpression(src, name, start)
}
