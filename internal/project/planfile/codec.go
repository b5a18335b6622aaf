package planfile

import (
	"encoding"
	"encoding/binary"
	"errors"
	"reflect"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// codec either writes or reads plan.bin, so that one function states the layout of each type for both directions.
// Numbers are varints, and whatever has a length starts with it. What repeats is written once and then named by its number.
// Writing never assigns through a pointer, since others may be reading the plan.
type codec struct {
	reading bool
	// buf is what has been written, or what is left to read.
	buf []byte
	// err is the first failure. Every read after it gives zero.
	err error

	names        table[string]
	modules      table[addr.ModuleInstance]
	providers    table[addr.ProviderInstance]
	blocks       table[addr.Block]
	dependencies table[blockList]
	lists        map[blockList][]addr.Block
	shapes       table[*shape]
	shapesByType map[string]*shape
	recent       [4]*shape
	entries      []value.Entry
	repeats      repeats

	coders map[reflect.Type]*coder
	depth  int
	// lastNode is the greatest node that anything names.
	lastNode plan.NodeID
}

func (c *codec) fail(reason string) {
	if c.err == nil {
		c.err = errors.New(reason)
	}
	if c.reading {
		c.buf = nil
	}
}

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint64
}

func number[T integer](c *codec, n *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*n))
		return
	}
	got, size := binary.Uvarint(c.buf)
	if size <= 0 {
		c.fail("it ends too soon")
		got = 0
		size = 0
	}
	*n = T(got)
	c.buf = c.buf[size:]
}

// upTo is a number that is used as an index.
func upTo[T integer](c *codec, n *T, greatest T) {
	number(c, n)
	if *n < 0 || *n > greatest {
		c.fail("a number is out of range")
		if c.reading {
			*n = 0
		}
	}
}

// length writes n, or reads a count of things that each take a byte at least.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.reading && (n < 0 || n > len(c.buf)) {
		c.fail("it ends too soon")
		return 0
	}
	return n
}

func (c *codec) flags(flags ...*bool) {
	var bits uint64
	for i, f := range flags {
		if *f {
			bits |= 1 << i
		}
	}
	number(c, &bits)
	if c.reading {
		for i, f := range flags {
			*f = bits&(1<<i) != 0
		}
	}
}

func (c *codec) bytes(b *[]byte) {
	if n := c.length(len(*b)); !c.reading {
		c.buf = append(c.buf, *b...)
	} else if n > 0 {
		*b = c.buf[:n:n]
		c.buf = c.buf[n:]
	}
}

func (c *codec) text(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s = string(c.buf[:n])
		c.buf = c.buf[n:]
	} else {
		c.buf = append(c.buf, *s...)
	}
}

// name is text that is likely to repeat.
func name[T ~string](c *codec, s *T) {
	plain := string(*s)
	shared(c, &c.names, &plain, (*codec).text)
	if c.reading {
		*s = T(plain)
	}
}

type selfEncoding interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func (c *codec) marshalled(v selfEncoding) {
	var data []byte
	var err error
	if !c.reading {
		data, err = v.MarshalBinary()
	}
	c.bytes(&data)
	if c.reading {
		err = v.UnmarshalBinary(data)
	}
	if err != nil {
		c.fail(err.Error())
	}
}

type table[T comparable] struct {
	numbers map[T]int
	items   []T
}

// shared is a zero and the item where it first appears, and its number from 1 after that.
func shared[T comparable](c *codec, t *table[T], item *T, code func(*codec, *T)) {
	n := 0
	if !c.reading {
		n = t.numbers[*item]
	}
	upTo(c, &n, len(t.items))
	switch {
	case n == 0:
		fresh := *item // a copy, so that only a first appearance escapes to the heap
		code(c, &fresh)
		t.items = append(t.items, fresh)
		if c.reading {
			*item = fresh
		} else if t.numbers == nil {
			t.numbers = map[T]int{fresh: len(t.items)}
		} else {
			t.numbers[fresh] = len(t.items)
		}
	case c.reading:
		*item = t.items[n-1]
	}
}

func list[S ~[]T, T any](c *codec, items *S, code func(*codec, *T)) {
	n := c.length(len(*items))
	if c.reading && n > 0 {
		*items = make(S, 0, min(n, 1024))
	}
	for i := 0; i < n && c.err == nil; i++ {
		if c.reading {
			*items = append(*items, *new(T))
		}
		code(c, &(*items)[i])
	}
}
