package plugin

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"unicode"

	"github.com/loam-iac/loam/internal/logs"
)

// Limits on what is kept of a provider's output, and on what is shown of that.
const (
	keptBytes  = 16 << 10
	shownLines = 30
)

// output drains a provider's stderr. It keeps the end or, once the provider panics, the start of the panic.
type output struct {
	log      io.Writer
	mu       sync.Mutex
	kept     []byte
	panicked bool
}

func newOutput() *output { return &output{log: logs.Provider(), kept: []byte("\n")} }

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.log.Write(data) // it cannot fail
	if o.panicked && len(o.kept) >= keptBytes {
		return len(data), nil
	}
	from := max(0, len(o.kept)-len("\nfatal error: "))
	o.kept = append(o.kept, data...)
	for _, start := range []string{"\npanic: ", "\nfatal error: "} {
		if i := bytes.Index(o.kept[from:], []byte(start)); i >= 0 && !o.panicked {
			o.kept, o.panicked, from = o.kept[from+i:], true, 0
		}
	}
	if o.panicked {
		o.kept = o.kept[:min(len(o.kept), keptBytes)]
	} else {
		o.kept = o.kept[max(0, len(o.kept)-keptBytes):]
	}
	return len(data), nil
}

// lastWords is a paragraph to append to a message, or "". It leaves out debug logs, which may hold secrets.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var lines []string
	for line := range strings.Lines(string(o.kept)) {
		if !strings.Contains(line, `"@level":`) && !strings.Contains(line, "[DEBUG]") && !strings.Contains(line, "[TRACE]") && strings.TrimSpace(line) != "" {
			lines = append(lines, "  "+printable(strings.TrimRight(line, "\r\n")))
		}
	}
	switch {
	case len(lines) == 0:
		return ""
	case o.panicked:
		lines = lines[:min(len(lines), shownLines)]
	default:
		lines = lines[max(0, len(lines)-shownLines):]
	}
	return "\n\nIts last output:\n" + strings.Join(lines, "\n")
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
