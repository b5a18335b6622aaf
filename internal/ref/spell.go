package ref

import (
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
)

// Spell writes a traversal as it would stand in an expression.
func Spell(t hcl.Traversal) string {
	var b strings.Builder
	for _, step := range t {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			b.WriteString(step.Name)
		case hcl.TraverseAttr:
			b.WriteString("." + step.Name)
		case hcl.TraverseIndex:
			key, _ := addr.KeyOf(step.Key)
			b.WriteString(key.String())
		}
	}
	return b.String()
}
