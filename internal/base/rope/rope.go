// Package rope holds bytes in parts, so that a large text can be made of others with no copy of them.
package rope

import (
	"io"
	"slices"
)

// Rope is its parts, one after the other. They may be shared, so nothing changes them.
type Rope [][]byte

// Len is the number of bytes.
func (r Rope) Len() int {
	length := 0
	for _, part := range r {
		length += len(part)
	}
	return length
}

// Bytes is the whole, which is a copy only if there are several parts.
func (r Rope) Bytes() []byte {
	if len(r) == 1 {
		return r[0]
	}
	return slices.Concat(r...)
}

// Cut gives the first n bytes, or all if there are fewer, and the rest.
func (r Rope) Cut(n int) (head, rest Rope) {
	for i, part := range r {
		if n < len(part) {
			return slices.Concat(r[:i], Rope{part[:n:n]}), slices.Concat(Rope{part[n:]}, r[i+1:])
		}
		n -= len(part)
	}
	return r, nil
}

// WriteTo writes each part in turn.
func (r Rope) WriteTo(w io.Writer) (written int64, _ error) {
	for _, part := range r {
		n, err := w.Write(part)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
