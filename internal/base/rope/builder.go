package rope

import "slices"

// largestPart bounds the room that a Builder has taken and not yet used.
const largestPart = 4 << 20

// Builder makes a Rope. It never moves what it holds, as a growing buffer would.
type Builder struct {
	parts  Rope
	length int
	// inserts are in the order of their offsets.
	inserts []insert
}

type insert struct {
	from, to int
	text     []byte
}

// Write copies data to the end. It cannot fail.
func (b *Builder) Write(data []byte) (int, error) {
	last := len(b.parts) - 1
	if last < 0 || cap(b.parts[last])-len(b.parts[last]) < len(data) {
		b.parts = append(b.parts, make([]byte, 0, max(len(data), min(b.length, largestPart))))
		last++
	}
	b.parts[last] = append(b.parts[last], data...)
	b.length += len(data)
	return len(data), nil
}

// Replace has text, which is not copied, stand for the bytes between two offsets of all that is written. Those may be
// written later, and come after those of the last Replace.
func (b *Builder) Replace(from, to int, text []byte) {
	b.inserts = append(b.inserts, insert{from, to, text})
}

// Rope gives the result.
func (b *Builder) Rope() Rope {
	rest := slices.Clone(b.parts)
	var whole Rope
	offset := 0
	advance := func(to int, keep bool) {
		for offset < to {
			n := min(to-offset, len(rest[0]))
			if keep {
				whole = append(whole, rest[0][:n:n])
			}
			rest[0] = rest[0][n:]
			if len(rest[0]) == 0 {
				rest = rest[1:]
			}
			offset += n
		}
	}
	for _, in := range b.inserts {
		advance(in.from, true)
		advance(in.to, false)
		whole = append(whole, in.text)
	}
	advance(b.length, true)
	return whole
}
