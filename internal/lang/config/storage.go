package config

import (
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/diag"
)

// storage takes a backend, cloud or encryption block.
func (b *builder) storage(block *hcl.Block, override bool) {
	if block.Type == "encryption" {
		switch first := b.Encryption; {
		case first == nil:
			b.Encryption = &Encryption{Body: block.Body, Range: block.DefRange}
		case override:
			first.Body = overlayByHeader(first.Body, block.Body)
		default:
			b.Fail(block.DefRange, "Duplicate encryption block", "There is one already at %s. Merge the two.", place(first.Range))
		}
		return
	}
	if first := b.Backend; first != nil && (!override || first.Range.Filename == block.DefRange.Filename) {
		at := block.DefRange
		other := first.Range
		if block.Type == "cloud" && first.Type != "cloud" {
			at, other = other, at
		}
		b.Fail(at, "Duplicate backend",
			"A module has one backend or cloud block, and there is another at %s. Remove one of the two.", place(other))
		return
	}
	b.Backend = &Backend{Type: "cloud", Body: block.Body, Range: block.DefRange}
	if block.Type == "backend" {
		b.Backend.Type = block.Labels[0]
	}
}

// Settings loads only what finding and opening state needs: the backend, cloud and encryption blocks,
// and the variables and locals that they may use. Only mistakes that bear on those blocks are reported.
func (p *Parser) Settings(dir string) (*Module, hcl.Diagnostics) {
	files, diags := p.parseFolder(cleanPath(dir))
	b := newBuilder(dir)
	for _, f := range files {
		if f.diags.HasErrors() && mayHideStorage(f) {
			diags = append(diags, f.diags...)
		}
		content, _, _ := f.Body.PartialContent(fileSchema)
		for _, block := range content.Blocks {
			switch block.Type {
			case "variable", "locals":
				b.collect(block, f.override)
			case "terraform":
				b.Diags = nil
				settings, _, more := block.Body.PartialContent(storageSchema)
				for _, nested := range settings.Blocks {
					b.storage(nested, f.override)
				}
				diags = slices.Concat(diags, more, b.Diags)
			}
		}
	}
	b.decode()
	return b.Module, diags
}

// mayHideStorage reports whether a file's errors could have cost a block that says where state is.
// To go on without that block would be to work on the wrong state.
func mayHideStorage(f parsedFile) bool {
	if f.Bytes == nil {
		return true
	}
	mentions := regexp.MustCompile(`\bbackend\s+["\w]|\b(backend|cloud|encryption)("\s*:|\s*\{)`).FindAllIndex(f.Bytes, -1)
	if mentions == nil {
		return false
	}
	native, ok := f.Body.(*hclsyntax.Body)
	return !ok || !slices.ContainsFunc(native.Blocks, func(block *hclsyntax.Block) bool {
		at := block.Range()
		return block.Type == "terraform" && at.ContainsOffset(mentions[len(mentions)-1][0]) &&
			!slices.ContainsFunc(diag.Errors(f.diags),
				func(d *hcl.Diagnostic) bool { return d.Subject == nil || d.Subject.Start.Byte <= at.End.Byte })
	})
}

// HasGarbledSettings reports whether a terraform block of a module does not parse, or holds what no such block can.
// Whether the module was meant to have a backend can then not be told.
func (p *Parser) HasGarbledSettings(dir string) bool {
	files, _ := p.parseFolder(cleanPath(dir))
	return slices.ContainsFunc(files, func(f parsedFile) bool {
		content, _, _ := f.Body.PartialContent(fileSchema)
		for i, block := range content.Blocks {
			if block.Type != "terraform" {
				continue
			}
			_, diags := block.Body.Content(terraformSchema)
			if diags.HasErrors() || slices.ContainsFunc(diag.Errors(f.diags), inFirstOf(content.Blocks[i:])) {
				return true
			}
		}
		return false
	})
}

// inFirstOf goes by where the next block starts, since the end of one with broken syntax is a guess.
func inFirstOf(blocks hcl.Blocks) func(*hcl.Diagnostic) bool {
	return func(d *hcl.Diagnostic) bool {
		if d.Subject == nil {
			return false
		}
		at := d.Subject.Start.Byte
		return at >= blocks[0].DefRange.Start.Byte && (len(blocks) == 1 || at < blocks[1].DefRange.Start.Byte)
	}
}
