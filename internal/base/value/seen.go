package value

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Seen is a set of wholly known, unmarked values of one type. Its zero value is empty.
type Seen struct{ keys map[string]bool }

// Has reports whether an equal value has been added.
func (s *Seen) Has(v cty.Value) bool { return s.keys[Fingerprint(v)] }

// Add reports whether the value is new.
func (s *Seen) Add(v cty.Value) bool {
	key := Fingerprint(v)
	if s.keys[key] {
		return false
	}
	if s.keys == nil {
		s.keys = map[string]bool{}
	}
	s.keys[key] = true
	return true
}

// Fingerprint is the same for two wholly known, unmarked values of one type just if they are equal.
// cty's own hash reads only ten digits of a number.
func Fingerprint(v cty.Value) string { return string(appendFingerprint(nil, v)) }

func appendFingerprint(key []byte, v cty.Value) []byte {
	switch p := payload(v).(type) {
	case nil:
		return append(key, '~')
	case string:
		return append(append(strconv.AppendInt(key, int64(len(p)), 10), '"'), p...)
	case bool:
		return strconv.AppendBool(key, p)
	case *big.Float:
		if p.IsInt() {
			whole, _ := p.Int(nil)
			return whole.Append(key, 10)
		}
		return p.Append(key, 'f', -1)
	}
	var parts []string
	for _, e := range AppendEntries(nil, v) {
		parts = append(parts, strconv.Quote(e.Key)+Fingerprint(e.Value))
	}
	if v.Type().IsSetType() {
		slices.Sort(parts)
	}
	return append(append(append(key, '['), strings.Join(parts, ";")...), ']')
}
