package funcs

import (
	"errors"
	"io"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"go.yaml.in/yaml/v3"
)

const (
	maxNesting   = 1000
	maxTextBytes = 256 << 20
	maxYAMLNodes = 10_000_000
)

var (
	errTooDeep   = errors.New("it is nested more than 1000 levels deep")
	errTooLarge  = errors.New("it is larger than 256 MiB")
	errAliasBomb = errors.New("its aliases expand to more than ten million values")
)

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxTextBytes+1))
	if len(data) > maxTextBytes {
		return nil, errTooLarge
	}
	return data, err
}

func countAny(s, chars string) (n int) {
	for _, c := range chars {
		n += strings.Count(s, string(c))
	}
	return n
}

// checkYAML measures a document with a parser that has limits of its own, which cty's lacks.
func checkYAML(src string) error {
	if countAny(src, "[{-?:") <= maxNesting && !strings.Contains(src, "*") {
		return nil
	}
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(src), &doc); err != nil {
		if strings.Contains(err.Error(), "exceeded max depth") {
			return errTooDeep
		}
		return nil // the decoder reports it
	}
	switch size := measureYAML(&doc, map[*yaml.Node]extent{}); {
	case size.depth > maxNesting:
		return errTooDeep
	case size.nodes > maxYAMLNodes:
		return errAliasBomb
	}
	return nil
}

type extent struct{ depth, nodes int }

func measureYAML(n *yaml.Node, anchors map[*yaml.Node]extent) extent {
	if n.Kind == yaml.AliasNode {
		return anchors[n.Alias]
	}
	size := extent{nodes: 1}
	for _, child := range n.Content {
		c := measureYAML(child, anchors)
		size = extent{max(size.depth, c.depth), min(size.nodes+c.nodes, maxYAMLNodes+1)}
	}
	if n.Kind == yaml.MappingNode || n.Kind == yaml.SequenceNode {
		size.depth++
	}
	if n.Anchor != "" {
		anchors[n] = size
	}
	return size
}

type lexer func(src []byte, filename string, start hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

// checkSyntaxDepth refuses source that would take HCL's recursive parser too deep.
func checkSyntaxDepth(src string, lex lexer) error {
	if countAny(src, "([{!-?") <= maxNesting {
		return nil
	}
	tokens, _ := lex([]byte(src), "", hcl.InitialPos) // the parser reports errors
	var open []int                                    // the depth outside each open bracket
	depth, directives, unary := 0, 0, 0
	for i, tok := range tokens {
		if unary++; tok.Type != hclsyntax.TokenBang && tok.Type != hclsyntax.TokenMinus {
			unary = 0
		}
		switch tok.Type {
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			open = append(open, depth)
			depth++
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
			if len(open) > 0 {
				depth, open = open[len(open)-1], open[:len(open)-1]
			}
		case hclsyntax.TokenQuestion:
			depth++
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			if depth = 0; len(open) > 0 {
				depth = open[len(open)-1] + 1
			}
		case hclsyntax.TokenIdent:
			if i > 0 && tokens[i-1].Type == hclsyntax.TokenTemplateControl {
				switch string(tok.Bytes) {
				case "if", "for":
					directives++
				case "endif", "endfor":
					directives = max(0, directives-1)
				}
			}
		}
		if depth+directives+unary > maxNesting {
			return errTooDeep
		}
	}
	return nil
}
