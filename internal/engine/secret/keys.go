package secret

import (
	"io"
	"regexp"

	"github.com/loam-iac/loam/internal/base/addr"
)

// keyInText matches the key of an instance as views write it: plain, in JSON or in HTML, and in the field of the JSON stream.
var keyInText = regexp.MustCompile(`\[(?:\\?"|&#34;)[^\n]*?(?:"\]|&#34;\]|$|\n)|"resource_key":"(?:[^"\\]|\\.)*"`)

// MaskKeys replaces the secrets in the keys of addresses, which a for_each has put there. The rest of the text is left
// to the views, as they can tell a secret from what only looks like it.
func (s *Set) MaskKeys(text []byte) []byte {
	if s.Empty() {
		return text
	}
	return keyInText.ReplaceAllFunc(text, func(key []byte) []byte { return []byte(s.Mask(string(key))) })
}

// Address spells an address for a log or a trace.
func (s *Set) Address(a addr.Object) string { return string(s.MaskKeys([]byte(a.String()))) }

// MaskingKeys is MaskKeys for a stream. No write may end inside an address.
func (s *Set) MaskingKeys(out io.Writer) io.Writer { return keyMasker{s, out} }

type keyMasker struct {
	secrets *Set
	out     io.Writer
}

func (m keyMasker) Write(text []byte) (int, error) {
	_, err := m.out.Write(m.secrets.MaskKeys(text))
	if err != nil {
		return 0, err
	}
	return len(text), nil
}
