// Package paint builds text for a terminal: colour where it is wanted, and no control character from anywhere else.
package paint

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Style is the escape sequence that starts a look.
type Style string

// The styles in use.
const (
	Plain      Style = ""
	Bold       Style = "\x1b[1m"
	Dim        Style = "\x1b[90m"
	Red        Style = "\x1b[31m"
	Green      Style = "\x1b[32m"
	Yellow     Style = "\x1b[33m"
	Cyan       Style = "\x1b[36m"
	BoldRed    Style = "\x1b[1;31m"
	BoldGreen  Style = "\x1b[1;32m"
	BoldYellow Style = "\x1b[1;33m"

	reset = "\x1b[0m"
)

// Text is output under construction.
type Text struct {
	Buf   []byte
	Color bool
}

// Add appends loam's own words as they are.
func (t *Text) Add(parts ...string) {
	for _, s := range parts {
		t.Buf = append(t.Buf, s...)
	}
}

// Put appends anyone's words, escaped to one line, in a style.
func (t *Text) Put(style Style, parts ...string) {
	styled := t.Color && style != Plain
	if styled {
		t.Buf = append(t.Buf, style...)
	}
	for _, s := range parts {
		t.Buf = append(t.Buf, Line(s)...)
	}
	if styled {
		t.Buf = append(t.Buf, reset...)
	}
}

// Putln is Put and the end of the line.
func (t *Text) Putln(style Style, parts ...string) {
	t.Put(style, parts...)
	t.Buf = append(t.Buf, '\n')
}

// Pad appends n spaces, or none if n is negative.
func (t *Text) Pad(n int) {
	const spaces = "                                "
	for ; n > 0; n -= len(spaces) {
		t.Buf = append(t.Buf, spaces[:min(n, len(spaces))]...)
	}
}

// Line spells out every character of s that could move the cursor, start an escape sequence or reorder the text.
func Line(s string) string {
	i := 0
	for i < len(s) && ' ' <= s[i] && s[i] <= '~' {
		i++
	}
	if i == len(s) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Lines is Line for text that may keep its line ends.
func Lines(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Width is the number of characters in s.
func Width(s string) int { return utf8.RuneCountInString(s) }

// Count is a number and a regular noun that agrees with it.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
