// Package console reads expressions, which may span lines, and prints their values.
package console

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/term"

	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/funcs"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/paint"
)

// InputName stands for a file's name in messages about an entry.
const InputName = "<console-input>"

const help = `Type an expression, such as var.name or max(1, 2), to see its value. It goes on to the next line while a bracket
or heredoc is open, or after a backslash. type(x) shows a type. Leave with exit, Ctrl-D or Ctrl-C.`

// Lines gives the next line, or io.EOF. It may show the prompt.
type Lines func(prompt string) (string, error)

// Piped reads lines with no prompt.
func Piped(in *bufio.Reader) Lines {
	return func(string) (string, error) {
		line, err := in.ReadString('\n')
		if line != "" && errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimRight(line, "\r\n"), err
	}
}

// Terminal reads lines with editing and history. The terminal is in its usual mode between two lines.
func Terminal(in *os.File, out io.Writer) Lines {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, out}, "")
	return func(prompt string) (line string, err error) {
		fd := int(in.Fd())
		usual, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		defer func() { err = errors.Join(err, term.Restore(fd, usual)) }()
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = editor.SetSize(width, height) // ReadLine reports a terminal that cannot be written to
		}
		editor.SetPrompt(prompt)
		return editor.ReadLine()
	}
}

// Entry reads one entry. The error is io.EOF at the end of the input, and for exit.
func (next Lines) Entry() (string, error) {
	var entry strings.Builder
	for prompt := "> "; ; prompt = ". " {
		line, err := next(prompt)
		if errors.Is(err, io.EOF) && entry.Len() > 0 {
			return entry.String(), nil
		}
		if err != nil {
			return "", err
		}
		line, continued := strings.CutSuffix(line, `\`)
		if entry.WriteString(line); continued {
			continue
		}
		entry.WriteByte('\n')
		switch text := entry.String(); {
		case strings.TrimSpace(text) == "exit":
			return "", io.EOF
		case strings.TrimSpace(text) == "":
			return next.Entry()
		case !open(text):
			return text, nil
		}
	}
}

func open(text string) bool {
	tokens, _ := hclsyntax.LexExpression([]byte(text), InputName, hcl.InitialPos) // parsing reports the same faults
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenOHeredoc, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenCHeredoc, hclsyntax.TokenTemplateSeqEnd:
			depth--
		case hclsyntax.TokenQuotedNewline:
			return false
		}
	}
	return depth > 0
}

// Answer is the text to show for an entry.
func Answer(entry string, evaluate func(hcl.Expression) (cty.Value, hcl.Diagnostics)) (string, hcl.Diagnostics) {
	if strings.TrimSpace(entry) == "help" {
		return help, nil
	}
	expr, diags := config.ParseExpression([]byte(entry), InputName, hcl.InitialPos)
	if diags.HasErrors() {
		return "", diags
	}
	v, diags := evaluate(expr)
	if diags.HasErrors() {
		return "", diags
	}
	plain, marks := v.UnmarkDeep()
	if _, named := marks[funcs.TypeName]; !named {
		return diff.Literal(v), diags
	}
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); !ok || strings.TrimPrefix(call.Name, "core::") != "type" {
		return "", diag.Error(expr.Range().Ptr(), "Invalid use of type function", "type() shows a type, and gives no value to work with. Call it by itself.")
	}
	return paint.Lines(plain.AsString()), diags
}
