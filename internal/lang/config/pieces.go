package config

import (
	"bytes"
	"runtime"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/spawn"
)

// piece is some whole lines of a file.
type piece struct {
	index int
	start hcl.Pos
	text  []byte
}

func cut(src []byte, cuts []int) (pieces []piece) {
	next := hcl.InitialPos
	for i, end := range append(cuts, len(src)) {
		pieces = append(pieces, piece{i, next, src[next.Byte:end]})
		next.Byte = end
		next.Line = next.Line + bytes.Count(pieces[i].text, []byte("\n"))
	}
	return pieces
}

// parsePieces parses the runs of top-level blocks between the cuts in parallel.
// It is nil unless all went well, so that errors are always those of the file as a whole.
func parsePieces(name string, src []byte, cuts []int) *hcl.File {
	if len(cuts) == 0 {
		return nil
	}
	pieces := make([]*hcl.File, len(cuts)+1)
	var g spawn.ErrGroup
	g.SetLimit(runtime.GOMAXPROCS(0))
	// The longest go first, so that no huge block is left to be parsed alone at the end.
	for _, p := range slices.SortedFunc(slices.Values(cut(src, cuts)), func(a, b piece) int { return len(b.text) - len(a.text) }) {
		g.Go(func() error {
			var diags hcl.Diagnostics
			pieces[p.index], diags = hclsyntax.ParseConfig(p.text, name, p.start)
			if len(diags) > 0 {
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
	for _, parsed := range pieces[1:] {
		body := parsed.Body.(*hclsyntax.Body)
		for name, attr := range body.Attributes {
			if whole.Attributes[name] != nil {
				return nil
			}
			whole.Attributes[name] = attr
		}
		whole.Blocks = append(whole.Blocks, body.Blocks...)
		whole.SrcRange.End = body.SrcRange.End
		whole.EndRange = body.EndRange
	}
	file.Bytes = src
	return file
}
