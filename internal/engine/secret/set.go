package secret

import (
	"encoding/base64"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/state"
)

// Set finds secrets in values and text. It is safe for concurrent use, and a nil one holds nothing.
type Set struct {
	mu sync.RWMutex
	// sources has, for each spelling of a secret, the blocks that expose it.
	sources map[string]map[addr.Block]bool
	// lengths has, for the first bytes of each spelling, the lengths to try there. That keeps a search linear in the text.
	lengths map[string][]int
}

// NewSet holds the texts.
func NewSet(texts []Text) *Set {
	s := &Set{}
	s.Add(texts)
	return s
}

// Add takes in more texts.
func (s *Set) Add(texts []Text) {
	if s == nil || len(texts) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sources == nil {
		s.sources = map[string]map[addr.Block]bool{}
		s.lengths = map[string][]int{}
	}
	for _, t := range texts {
		for _, spelling := range spellings(t.Text) {
			if s.sources[spelling] == nil {
				s.sources[spelling] = map[addr.Block]bool{}
			}
			s.sources[spelling][t.From] = true
			if head := spelling[:shortest]; !slices.Contains(s.lengths[head], len(spelling)) {
				s.lengths[head] = append(s.lengths[head], len(spelling))
			}
		}
	}
}

// shortestLine spares the braces and keywords of a secret that is a document.
const shortestLine = 8

// spellings are a text as it is, quoted, as a key, in base64, and line by line, as a command's output is reported.
func spellings(text string) []string {
	quoted := strconv.Quote(text)
	json := string(value.AppendJSONString(nil, text))
	all := []string{text, strings.TrimSpace(text), quoted[1 : len(quoted)-1], json[1 : len(json)-1]}
	all = append(all, asKey(text)...)
	all = append(all, base64.StdEncoding.EncodeToString([]byte(text)))
	all = slices.Concat(all, withinBase64(text), withinBase64(json[1:len(json)-1]))
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestLine {
			all = append(all, line)
		}
	}
	return slices.DeleteFunc(all, func(spelling string) bool { return len(spelling) < shortest })
}

// withinBase64 gives what a text alone decides of the encoding of a longer one, for each place in a group of three bytes.
func withinBase64(text string) []string {
	const byteBits, digitBits = 8, 6
	var all []string
	for before := range 3 {
		encoded := base64.StdEncoding.EncodeToString(append(make([]byte, before), text...))
		first := (before*byteBits + digitBits - 1) / digitBits
		end := (before + len(text)) * byteBits / digitBits
		all = append(all, encoded[first:max(first, end)])
	}
	return all
}

// Empty reports whether there is nothing to mask.
func (s *Set) Empty() bool {
	if s == nil {
		return true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.sources) == 0
}

// find gives the start and end of each secret in a text, by start. They may overlap.
func (s *Set) find(text string, from []addr.Block) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		s.mu.RLock()
		defer s.mu.RUnlock()
		for start := 0; start+shortest <= len(text); start++ {
			for _, n := range s.lengths[text[start:start+shortest]] {
				if start+n <= len(text) && s.exposes(text[start:start+n], from) && !yield(start, start+n) {
					return
				}
			}
		}
	}
}

func (s *Set) exposes(spelling string, from []addr.Block) bool {
	sources := s.sources[spelling]
	return sources != nil && (from == nil || sources[Anywhere] || slices.ContainsFunc(from, func(b addr.Block) bool { return sources[b] }))
}

// Mark marks the Paths of a value.
func (s *Set) Mark(v cty.Value, from []addr.Block) cty.Value {
	return value.MarkPaths(v, s.Paths(v, from), value.Sensitive)
}

// Paths finds each string or number in a value that holds a secret. Only secrets from the given blocks count, so that
// what merely looks like one stays readable; nil stands for all blocks.
func (s *Set) Paths(v cty.Value, from []addr.Block) []cty.Path {
	if s.Empty() || v == cty.NilVal {
		return nil
	}
	return s.appendPaths(nil, nil, v, from)
}

func (s *Set) appendPaths(paths []cty.Path, at cty.Path, v cty.Value, from []addr.Block) []cty.Path {
	for range s.find(textOf(v), from) {
		return append(paths, at.Copy())
	}
	entries := value.AppendEntries(nil, v)
	for _, e := range entries {
		// A key cannot be hidden by itself.
		for range s.find(e.Key, from) {
			if len(at) > 0 {
				return append(paths, at.Copy())
			}
		}
	}
	for i, e := range entries {
		key := cty.StringVal(e.Key)
		if !value.Keyed(v.Type()) {
			key = cty.NumberIntVal(int64(i))
		}
		paths = s.appendPaths(paths, append(at, cty.IndexStep{Key: key}), e.Value, from)
	}
	return paths
}

// Mask replaces each secret in a text.
func (s *Set) Mask(text string) string {
	if s.Empty() {
		return text
	}
	var masked strings.Builder
	done := 0
	for start, end := range s.find(text, nil) {
		if start >= done {
			masked.WriteString(text[done:start] + "(sensitive value)")
		}
		done = max(done, end)
	}
	return masked.String() + text[done:]
}

// MaskDiagnostics is Mask for the words of diagnostics.
func (s *Set) MaskDiagnostics(diags hcl.Diagnostics) hcl.Diagnostics {
	if s.Empty() {
		return diags
	}
	return diag.Map(diags, func(d *hcl.Diagnostic) {
		d.Summary, d.Detail = s.Mask(d.Summary), s.Mask(d.Detail)
		if exhibit, ok := d.Extra.(diag.Exhibit); ok {
			d.Extra = diag.Exhibit(s.Mask(string(exhibit)))
		}
	})
}

// Expose gives each output that is not sensitive the paths at which it holds a secret, if it holds any.
func (s *Set) Expose(outputs map[string]state.Output) {
	for name, o := range outputs {
		if paths := s.Paths(o.Value, nil); paths != nil && !o.Sensitive {
			o.Exposed = paths
			outputs[name] = o
		}
	}
}
