package history

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/state"
)

// attribute is a top-level one that is not null. Its name is quoted.
type attribute struct{ name, value []byte }

// splitter takes a record's JSON apart without copying it, as a run may compare tens of thousands.
type splitter struct {
	text    bytes.Buffer
	decoder jsontext.Decoder
	list    []attribute
}

var splitters = sync.Pool{New: func() any { return new([2]splitter) }}

// split gives the attributes in order of name, until it is next called. A record with flat attributes has none.
func (s *splitter) split(attrs []byte) []attribute {
	s.text = *bytes.NewBuffer(attrs)
	s.decoder.Reset(&s.text, lenient)
	s.list = s.list[:0]
	next := func() []byte {
		v, _ := s.decoder.ReadValue() // which is empty after an error
		end := int(s.decoder.InputOffset())
		return attrs[end-len(v) : end]
	}
	if token, err := s.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil
	}
	for s.decoder.PeekKind() == '"' {
		a := attribute{name: next(), value: next()}
		if len(a.value) == 0 {
			break
		}
		if a.value[0] != 'n' {
			s.list = append(s.list, a)
		}
	}
	slices.SortFunc(s.list, func(a, b attribute) int { return bytes.Compare(a.name, b.name) })
	return s.list
}

// Differing names the top-level attributes in which two records differ, in order. It goes no deeper, as keys are values.
func Differing(a, b *state.Record) (names []string) {
	if bytes.Equal(a.Attrs, b.Attrs) {
		return nil
	}
	pair := splitters.Get().(*[2]splitter)
	defer splitters.Put(pair)
	from := pair[0].split(a.Attrs)
	to := pair[1].split(b.Attrs)
	for len(from)+len(to) > 0 {
		var name []byte
		switch {
		case len(to) == 0, len(from) > 0 && bytes.Compare(from[0].name, to[0].name) < 0:
			name, from = from[0].name, from[1:]
		case len(from) == 0, !bytes.Equal(from[0].name, to[0].name):
			name, to = to[0].name, to[1:]
		default:
			if !state.SameJSON(from[0].value, to[0].value) {
				name = to[0].name
			}
			from, to = from[1:], to[1:]
		}
		if name != nil {
			names = append(names, string(name[1:len(name)-1]))
		}
	}
	return names
}
