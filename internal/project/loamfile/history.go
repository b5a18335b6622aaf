package loamfile

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/lang/config"
)

const (
	defaultKeep = 20
	mostKept    = 1000
)

var historySchema = config.NewSchema([]string{"keep", "enabled"})

// History says what is remembered of a root's state.
type History struct {
	Off bool
	// Keep is the number of earlier versions.
	Keep int
}

// historyBlock has nil for what is not written.
type historyBlock struct {
	enabled *bool
	keep    *int
}

func (b historyBlock) apply(h *History) {
	if b.enabled != nil {
		h.Off = !*b.enabled
	}
	if b.keep != nil {
		h.Keep = *b.keep
	}
}

func (d *decoder) history(block *hcl.Block) (b historyBlock) {
	if block == nil {
		return b
	}
	content, diags := block.Body.Content(historySchema)
	d.Add(diags)
	if attr := content.Attributes["enabled"]; attr != nil {
		b.enabled = new(d.Flag(attr, true))
	}
	attr := content.Attributes["keep"]
	if attr == nil {
		return b
	}
	faults := len(d.Diags)
	keep, err := strconv.Atoi(d.Text(attr))
	if len(d.Diags) == faults && (err != nil || keep < 0 || keep > mostKept) {
		d.Fail(attr.Expr.Range(), "Invalid number of versions", "keep is a whole number from 0 to %d.", mostKept)
	}
	b.keep = &keep
	return b
}
