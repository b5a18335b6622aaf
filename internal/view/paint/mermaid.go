package paint

import (
	"fmt"
	"strings"
	"unicode"
)

// Mermaid is text for a quoted label. It has an entity code for each character that Mermaid could take for markup.
func Mermaid(text string) string {
	var b strings.Builder
	for _, r := range Line(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/.- ", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
