// Package yamltext is what the readers of YAML share: limits, numbers, and the lines of faults that the library reports without one.
package yamltext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/loam-iac/loam/internal/base/bom"
)

// Limits on a stream, each far above real use. The manual states them.
const (
	MaxBytes = 32 << 20
	MaxDepth = 200
	// MaxAliased bounds the weight that all aliases add together. A node weighs NodeWeight, and the length of its text.
	MaxAliased = 64 << 20
	NodeWeight = 32
)

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// BadCharacter gives the first line that has a control character or is not UTF-8, or 0.
func BadCharacter(data []byte) (line int) {
	if bom.IsUTF16(data) {
		return 0 // which the library reads
	}
	for at := 0; at < len(data); {
		c, size := utf8.DecodeRune(data[at:])
		if c == utf8.RuneError && size == 1 || unicode.IsControl(c) && !unicode.IsSpace(c) || c == '\v' || c == '\f' {
			return lineAt(data, at)
		}
		at += size
	}
	return 0
}

// PlainJSON spells out the escapes that JSON has and the YAML library lacks: slashes and surrogate pairs.
func PlainJSON(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return regexp.MustCompile(`\\[\\/]|(?i)\\ud[89ab]..\\ud[c-f]..`).ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &text) != nil || text == `\` {
			return escape
		}
		return []byte(text)
	})
}

// maxSearched bounds the documents that are read several times over to find the line of an error.
const maxSearched = 1 << 20

// SyntaxError looks for the faulty line, since the library often names the start of the mapping around it, or none.
func SyntaxError(data []byte, err error) (line int, cause string) {
	cause = strings.TrimPrefix(err.Error(), "yaml: ")
	if m := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(cause); m != nil {
		line, _ = strconv.Atoi(m[1])
		cause = m[2]
	} else if strings.HasPrefix(cause, "unknown anchor") {
		cause = "an alias names no anchor" // the name may be a password that lacks its quotes
	}
	asJSON, faulty := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	if faulty && regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`).Match(data) {
		line = lineAt(data, max(0, int(asJSON.Offset)-1))
	} else if len(data) <= maxSearched {
		ends := []int{0}
		for text := range bytes.Lines(data) {
			ends = append(ends, ends[len(ends)-1]+len(text))
		}
		line = sort.Search(len(ends)-1, func(n int) bool { return firstError(data[:ends[n]]).Error() == err.Error() })
	}
	return max(line, 1), cause
}

// firstError is io.EOF for a sound stream.
func firstError(data []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := decoder.Decode(new(yaml.Node)); err != nil {
			return err
		}
	}
}

// Number reads an int or a float. It fails for one that JSON cannot hold.
func Number(y *yaml.Node) (cty.Value, error) {
	var whole int64
	if y.ShortTag() == "!!int" && y.Decode(&whole) == nil {
		return cty.NumberIntVal(whole), nil
	}
	var f float64
	if err := y.Decode(&f); err != nil || math.IsInf(f, 0) || math.IsNaN(f) {
		return cty.Zero, errors.ErrUnsupported
	}
	// Digits keep what a float would round. Any that would be slow to read are left to the float.
	if f != 0 && len(y.Value) < 100 {
		if exact, err := cty.ParseNumberVal(y.Value); err == nil {
			return exact, nil
		}
	}
	return cty.NumberFloatVal(f), nil
}
