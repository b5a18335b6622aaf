package provisioner

import (
	"bytes"
	"sync"

	"github.com/loam-iac/loam/internal/base/spawn"
)

// maxLine bounds the memory that output with no line break can take.
const maxLine = 64 << 10

// lineWriter hands on what is written to it a line at a time.
type lineWriter struct {
	mu      sync.Mutex
	emit    func(string)
	pending []byte
	closed  bool
	// trap takes a panic of emit, which runs on the goroutine that reads a pipe or an SSH channel.
	trap spawn.Trap
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return len(p), nil
	}
	for piece := range bytes.Lines(p) {
		w.pending = append(w.pending, piece...)
		if piece[len(piece)-1] == '\n' || len(w.pending) >= maxLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	w.trap.Do(func() { w.emit(string(bytes.TrimRight(w.pending, "\r\n"))) })
	w.pending = w.pending[:0]
}

// finish hands on an unfinished last line, and drops whatever is written later.
func (w *lineWriter) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) > 0 {
		w.flush()
	}
	w.closed = true
	w.trap.Raise()
}
