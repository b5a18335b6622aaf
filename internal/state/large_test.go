package state

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/addr"
)

// withLarge is everyField and enough large objects to be bulky, less the given number.
func withLarge(t *testing.T, fewer int) (s *State, first addr.Object) {
	s = decode(t, everyField)
	const each = 4 << 20
	for i := range bulky/each - fewer {
		first = addr.Object{Instance: addr.Instance{Resource: addr.Resource{Type: "x_y", Name: "large"}, Key: addr.IntKey(i)}}
		s.Objects[first] = &Record{
			Provider: addr.ProviderInstance{ProviderConfig: addr.ProviderConfig{Provider: addr.BuiltinTerraform}},
			Attrs:    fmt.Appendf(nil, `{"id":%d,"text":"%s"}`, i, strings.Repeat("x", each)),
		}
	}
	return s, first
}

func TestLargeObjectsAreHeldOnce(t *testing.T) {
	s, large := withLarge(t, 0)
	shared := false
	for _, part := range EncodeParts(s) {
		shared = shared || &part[0] == &s.Objects[large].Attrs[0]
	}
	text := Encode(s)
	read, err := Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	attrs := read.Objects[large].Attrs
	if !shared || !read.Fills(text) || &attrs[0] != &text[bytes.Index(text, attrs[:12])] {
		t.Error("the attributes were copied")
	}
	if !Equal(s, read) || !bytes.Equal(text, Encode(read)) {
		t.Error("the state does not come back the same")
	}
	indented, _ := jsontext.AppendFormat(nil, text, lenient, jsontext.WithIndent("\t"))
	if !Equal(s, decode(t, string(indented))) {
		t.Error("it is another state once it is indented")
	}
}

func TestAFewLargeObjectsAreIndented(t *testing.T) {
	s, _ := withLarge(t, 7)
	if bytes.Contains(Encode(s), []byte(`{"id":`)) {
		t.Error("the attributes are on one line")
	}
}

func TestLargeAttributesThatAreNotJSONAreRefused(t *testing.T) {
	s, large := withLarge(t, 0)
	s.Objects[large].Attrs[0] = '['
	if _, err := Marshal(s, s.Bulk(), unchecked); err == nil {
		t.Error("they were written")
	}
}
