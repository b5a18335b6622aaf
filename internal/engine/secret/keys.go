package secret

import (
	"crypto/sha256"
	"encoding/hex"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/state"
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

// NoteKeys gives a record, which may be nil, that says which keys of its address hold a secret. Once that is rotated,
// nothing else may tell.
func (s *Set) NoteKeys(a addr.Object, record *state.Record) *state.Record {
	if record == nil || s.Empty() {
		return record
	}
	var digests []string
	for _, key := range stringKeys(a) {
		if s.Mask(key) != key {
			digests = append(digests, digestOf(key))
		}
	}
	if slices.Equal(digests, record.SecretKeys) {
		return record
	}
	noted := *record
	noted.SecretKeys = digests
	return &noted
}

// inKeys lists the keys that NoteKeys has found, as far as the object still has them.
func inKeys(a addr.Object, record *state.Record) (texts []Text) {
	if len(record.SecretKeys) == 0 {
		return nil
	}
	for _, key := range stringKeys(a) {
		if slices.Contains(record.SecretKeys, digestOf(key)) {
			texts = append(texts, Text{key, a.Block()})
		}
	}
	return texts
}

func stringKeys(a addr.Object) (keys []string) {
	for _, step := range a.Module.Steps() {
		keys = append(keys, step.Key.Str)
	}
	return slices.DeleteFunc(append(keys, a.Key.Str), func(key string) bool { return key == "" })
}

func digestOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:4])
}

// asKey spells a text as the key of an address: plain, in JSON and in HTML.
func asKey(text string) []string {
	inside := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	key := inside(addr.Quote(text))
	inPage := strings.ReplaceAll(html.EscapeString(key), "+", "&#43;")
	return []string{key, inside(string(value.AppendJSONString(nil, key))), inPage}
}
