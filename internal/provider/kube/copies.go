package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// shortestQuoted is the least that a secret must have for a text that holds it to count as a copy. A shorter one must be the whole text.
const shortestQuoted = 4

// sensitivePaths adds to a kube_object's marks the values of a Secret, and the copies in object of its manifest's secrets.
func sensitivePaths(v cty.Value, marked []cty.Path) []cty.Path {
	root := cty.GetAttrPath(Object)
	marked = append(marked, secretPaths(v)...)
	var paths, earlier []cty.Path
	for _, path := range marked {
		if path.HasPrefix(root) {
			earlier = append(earlier, path[1:])
		} else {
			paths = append(paths, path)
		}
	}
	manifest := attribute(v, Manifest)
	if id, _ := identify(manifest); id.isSecret() && attribute(v, Object).IsKnown() {
		paths = append(paths, root.GetAttr(dataField))
	}
	if len(paths) == 0 || v.IsNull() {
		return paths
	}
	written := value.MarkPaths(v, paths, value.Sensitive).GetAttr(Manifest)
	if !value.Marked(written) {
		return paths
	}
	c := copies{secret: map[string]bool{}, open: map[string]bool{}, paths: paths}
	c.learn(written, false)
	// An earlier mark may be on the copy of a secret that the manifest has since changed.
	c.find(root, value.MarkPaths(attribute(v, Object), earlier, value.Sensitive), []cty.Value{written})
	return c.paths
}

// copies finds where the server has put the secrets of a manifest: in their own place, or anywhere else by their text.
type copies struct {
	// secret has the texts that are marked in the manifest, and open those that are not.
	secret, open map[string]bool
	// quoted are the ways in which a longer text can hold a secret.
	quoted []string
	paths  []cty.Path
}

func (c *copies) learn(v cty.Value, secret bool) {
	secret = secret || v.IsMarked()
	v, _ = v.Unmark()
	for _, e := range value.AppendEntries(nil, v) {
		c.learn(e.Value, secret)
	}
	switch text := leafText(v); {
	case text == "":
	case !secret:
		c.open[text] = true
	case !c.secret[text]:
		c.secret[text] = true
		c.quoted = append(c.quoted, spellings(text)...)
	}
}

// spellings are a secret as it is, in base64, and within JSON.
func spellings(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < shortestQuoted {
		return nil
	}
	quoted := value.AppendJSONString(nil, trimmed)
	return []string{trimmed, encode(secret), string(quoted[1 : len(quoted)-1])}
}

func leafText(v cty.Value) string {
	if v.IsKnown() && !v.IsNull() && v.Type() == cty.Number {
		return string(value.AppendSimpleJSON(nil, v))
	}
	return text(v)
}

func (c *copies) quotes(text string) bool {
	return !c.open[text] && slices.ContainsFunc(c.quoted, func(secret string) bool { return strings.Contains(text, secret) })
}

// find takes, beside a part of the object, each part of the manifest that it may have come from.
func (c *copies) find(at cty.Path, live cty.Value, sources []cty.Value) {
	live, earlier := live.Unmark()
	entries := value.AppendEntries(nil, live)
	text := leafText(live)
	isCopy := text != "" && !c.open[text] && (len(earlier) > 0 || c.secret[text] || c.quotes(text))
	inKey := slices.ContainsFunc(entries, func(e value.Entry) bool { return len(at) > 1 && c.quotes(e.Key) })
	inPlace := slices.ContainsFunc(sources, cty.Value.IsMarked)
	switch {
	case inPlace && len(at) == 1 && live.IsKnown():
		// All of the manifest is secret. Its status is not, or nothing could be said of a wait.
		for _, e := range entries {
			if e.Key == "status" {
				c.find(at.GetAttr(e.Key), e.Value, nil)
			} else {
				c.paths = append(c.paths, at.GetAttr(e.Key))
			}
		}
	case inPlace, isCopy, inKey:
		c.paths = append(c.paths, at)
	case value.Keyed(live.Type()):
		for _, e := range entries {
			c.find(at.GetAttr(e.Key), e.Value, secretFields(sources, e.Key))
		}
	default:
		items := secretItems(sources)
		for i, e := range entries {
			// The server may merge or sort a list, so an item without a name could be any other without one.
			c.find(at.IndexInt(i), e.Value, slices.Concat(items[""], items[itemName(e.Value)]))
		}
	}
}

func secretFields(sources []cty.Value, name string) (inner []cty.Value) {
	for _, source := range sources {
		if field := attribute(source, name); value.Marked(field) {
			inner = append(inner, field)
		}
	}
	return inner
}

// secretItems groups by name the items of some lists that hold a secret.
func secretItems(lists []cty.Value) map[string][]cty.Value {
	items := map[string][]cty.Value{}
	for _, list := range lists {
		for _, e := range value.AppendEntries(nil, list) {
			if value.Marked(e.Value) {
				items[itemName(e.Value)] = append(items[itemName(e.Value)], e.Value)
			}
		}
	}
	return items
}

func itemName(item cty.Value) string {
	item, _ = item.Unmark()
	name, _ := attribute(item, "name").Unmark()
	return text(name)
}

// sent remembers the values of the Secrets that a run has read or written. The conditions and events of any object may quote them,
// and the engine does not know those from a store, nor those that its plan did not.
type sent struct {
	mu     sync.Mutex
	values map[string]bool
}

func (s *sent) add(data fields) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, encoded := range data {
		for _, spelling := range spellings(decode(encoded)) {
			s.values[spelling] = true
		}
	}
}

func (s *sent) mask(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The longest go first, or one that holds another would be masked only in part.
	for _, secret := range slices.SortedFunc(maps.Keys(s.values), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		text = strings.ReplaceAll(text, secret, "(sensitive value)")
	}
	return text
}
