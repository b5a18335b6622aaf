package plugin

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/logs"
)

// Limits on what is kept of a provider's output, and on what is shown of that.
const (
	keptBytes  = 16 << 10
	shownLines = 30
)

// output drains a provider's stderr. It keeps only the start of a panic: all else is the provider's log, which may hold secrets.
type output struct {
	log      io.Writer
	mu       sync.Mutex
	kept     []byte
	panicked bool
	// trap takes a panic of loam's own, since os/exec and go-plugin write from their goroutines.
	trap spawn.Trap
}

func newOutput(env sys.Env) *output { return &output{log: logs.Provider(env), kept: []byte("\n")} }

func (o *output) Write(data []byte) (int, error) {
	o.trap.Do(func() { o.take(data) })
	return len(data), nil
}

func (o *output) take(data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.log.Write(data) // it cannot fail
	if o.panicked && len(o.kept) >= keptBytes {
		return
	}
	o.kept = append(o.kept, data...)
	for _, start := range []string{"\npanic: ", "\nfatal error: "} {
		if i := bytes.Index(o.kept, []byte(start)); i >= 0 && !o.panicked {
			o.kept = o.kept[i:]
			o.panicked = true
		}
	}
	if o.panicked {
		o.kept = o.kept[:min(len(o.kept), keptBytes)]
	} else {
		o.kept = o.kept[max(0, len(o.kept)-len("\nfatal error: ")):] // a write may end within those words
	}
}

// stackLine matches what the Go runtime writes after the message of a panic.
var stackLine = sync.OnceValue(func() *regexp.Regexp {
	const call = `(created by \S+( in goroutine \d+)?|\S+\((0x[0-9a-f]+|[{}.,?_ ])*\))`
	return regexp.MustCompile(`^(goroutine \d+ .*\]:|\[signal .*\]|` + call + `|\t.+\.(go|s):\d+( .*0x[0-9a-f]+)?)$`)
})

// lastWords is a paragraph to append to a message. It shows a panic, without the log lines that came among its own.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(string(o.kept), "\n")) {
		line = strings.TrimRight(line, "\r\n")
		if len(lines) == 0 || stackLine().MatchString(line) {
			lines = append(lines, "  "+printable(line))
		}
	}
	// With no stack, the words were part of a log line.
	if !o.panicked || len(lines) < 2 {
		return "\n\nTo see what it wrote, which may hold secrets, run again with TF_LOG=trace."
	}
	return "\n\nIts last output:\n" + strings.Join(lines[:min(len(lines), shownLines)], "\n")
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
