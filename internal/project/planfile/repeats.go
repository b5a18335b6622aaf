package planfile

import (
	"bytes"
	"hash/maphash"

	"github.com/zclconf/go-cty/cty"
)

// leastRepeated is the length from which a part of a value is written only once. A large one is mostly in a change
// twice, before and after, and often in every instance of its block. Those that are read then share it too.
const leastRepeated = 1024

// repeats numbers each large part in which no other was numbered, the same way in writing and in reading.
type repeats struct {
	parts  []largePart
	byHash map[uint64]int
	seed   maphash.Seed
}

type largePart struct {
	value cty.Value
	// from and to are its place in what is written.
	from, to int
}

// writeOnce takes a value with no mark.
func (c *codec) writeOnce(s *shape, v cty.Value) {
	r := &c.repeats
	from := len(c.buf)
	numbered := len(r.parts)
	c.writePlain(s, v)
	text := c.buf[from:]
	if len(text) < leastRepeated || len(r.parts) > numbered {
		return
	}
	hash := maphash.Bytes(r.seed, text)
	n, found := r.byHash[hash]
	if found && bytes.Equal(text, c.buf[r.parts[n].from:r.parts[n].to]) && r.parts[n].value.Type().Equals(s.ty) {
		c.buf = append(c.buf[:from], tagRepeated)
		number(c, &n)
		return
	}
	r.byHash[hash] = len(r.parts)
	r.parts = append(r.parts, largePart{v, from, len(c.buf)})
}

// readOnce takes the tag, which is one byte, as already read.
func (c *codec) readOnce(s *shape, tag uint8) cty.Value {
	r := &c.repeats
	if tag == tagRepeated {
		var n int
		upTo(c, &n, len(r.parts)-1)
		if c.err == nil && r.parts[n].value.Type().Equals(s.ty) {
			return r.parts[n].value
		}
	}
	left := len(c.buf) + 1
	numbered := len(r.parts)
	v := c.readPlain(s, tag)
	if left-len(c.buf) >= leastRepeated && len(r.parts) == numbered {
		r.parts = append(r.parts, largePart{value: v})
	}
	return v
}
