package config

import "github.com/hashicorp/hcl/v2"

var (
	languageSchema   = NewSchema([]string{"edition", "experiments"}, "compatible_with")
	compatibleSchema = NewSchema([]string{"opentofu"})
)

// language reads the block in which a module says what it was written for.
func (b *builder) language(block *hcl.Block, override bool) {
	f := b.closed(block, languageSchema)
	edition := f.expr("edition")
	if edition != nil && hcl.ExprAsKeyword(edition) != "tofu2024" {
		b.Fail(edition.Range(), "Unsupported language edition",
			"The only edition is the keyword tofu2024, with no quotes. Remove this argument.")
	}
	experiments := f.expr("experiments")
	if experiments != nil {
		names, diags := hcl.ExprList(experiments)
		if diags.HasErrors() || len(names) > 0 {
			b.Fail(experiments.Range(), "Unsupported experiment",
				"There are no language experiments to turn on. Remove this argument.")
		}
	}
	compatible := b.Single(f.blocks, "compatible_with")
	if compatible == nil {
		return
	}
	// The rest of the block is addressed to other programs.
	content, _, diags := compatible.Body.PartialContent(compatibleSchema)
	b.Add(diags)
	tofu := content.Attributes["opentofu"]
	if tofu != nil {
		b.limitVersion(&b.settings.compatible, tofu.Expr, override)
	}
}
