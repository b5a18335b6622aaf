package state

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/rope"
)

// Where objects are large, the text of a state is mostly their attributes. So that memory holds those once, such a text
// is made of the records' own bytes, which keeps each object's on one line, and records that are read point into the text.
const (
	// largeObject is the length from which attributes count as large.
	largeObject = 4 << 10
	// bulky is how much of those a text must hold. Below it, all is indented for people to read.
	bulky = 32 << 20
)

func bulkOf(attrs []byte) int {
	if len(attrs) < largeObject {
		return 0
	}
	return len(attrs)
}

// Bulk is the length of the attributes of all large objects. A nil state has none.
func (s *State) Bulk() (length int) {
	if s == nil {
		return 0
	}
	for _, o := range s.Objects {
		length += bulkOf(o.Attrs)
	}
	return length
}

// Bulk is as for a State.
func (updates Updates) Bulk() (length int) {
	for _, u := range updates {
		if u.Object != nil {
			length += bulkOf(u.Object.Attrs)
		}
	}
	return length
}

// Fills reports whether large objects are nearly all of the text that s was read from. They then point into that, so
// keeping it takes no more memory.
func (s *State) Fills(text []byte) bool { return fills(s.Bulk(), text) }

func fills(bulk int, text []byte) bool { return bulk >= bulky && bulk > len(text)-len(text)/8 }

// attrsJSON is an object's attributes. Where it is read, it has only their place in the text.
type attrsJSON struct {
	text     []byte
	from, to int
}

func (a attrsJSON) IsZero() bool { return len(a.text) == 0 }

func (a *attrsJSON) MarshalJSONTo(out *jsontext.Encoder) error { return out.WriteValue(a.text) }

func (a *attrsJSON) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	text, err := in.ReadValue()
	a.to = int(in.InputOffset())
	a.from = a.to - len(text)
	return err
}

// Marshal writes JSON in which there are states or updates with this Bulk in all.
func Marshal[T any](v T, bulk int, options ...json.Options) (rope.Rope, error) {
	var text rope.Builder
	if bulk >= bulky {
		share := func(out *jsontext.Encoder, a *attrsJSON) error { return shareAttrs(&text, out, a.text) }
		options = append(options, json.WithMarshalers(json.MarshalToFunc(share)))
	}
	err := json.MarshalWrite(&text, v, options...)
	if err != nil {
		return nil, fmt.Errorf("state holds invalid JSON: %w", err)
	}
	return text.Rope(), nil
}

// shareAttrs leaves to the encoder what is small, would break a journal's line, or is to be refused.
func shareAttrs(text *rope.Builder, out *jsontext.Encoder, attrs jsontext.Value) error {
	if len(attrs) < largeObject || bytes.IndexByte(attrs, '\n') >= 0 || !attrs.IsValid(unchecked) {
		return errors.ErrUnsupported
	}
	err := out.WriteToken(jsontext.Null)
	end := int(out.OutputOffset())
	text.Replace(end-len("null"), end, attrs)
	return err
}
