package agreement

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/view/paint"
)

const (
	hidden = "(sensitive value)"
	absent = "(absent)"
)

// Difference is one thing on which the plans disagree, in words that are fit to show.
type Difference struct {
	// Subject is an object, an output or an action, and Aspect the part of its change.
	Subject, Aspect string
	Loam, Peer      string
}

// Result is the outcome of a comparison.
type Result struct {
	Differences []Difference
	// Compared counts the subjects of either plan, and Changing those that loam's does something to.
	Compared, Changing int
}

// Compare hides what either plan marks as sensitive, and each value that holds one of the secrets. With nil for those, it hides nothing.
func Compare(loam, peer Plan, secrets *secret.Set) Result {
	c := comparison{secrets: secrets}
	subjects := keysOf(loam.changes, peer.changes)
	result := Result{Compared: len(subjects)}
	for _, subject := range subjects {
		c.subject = subject
		ours, inOurs := loam.changes[subject]
		theirs, inTheirs := peer.changes[subject]
		if inOurs && !ours.isIdle() {
			result.Changing++
		}
		switch {
		case inOurs && inTheirs:
			c.changes(ours, theirs)
		case !ours.isIdle() && !theirs.isIdle(): // what is left alone may be listed or not
			c.texts("action", strings.Join(ours.Actions, ", "), strings.Join(theirs.Actions, ", "))
		}
	}
	result.Differences = c.found
	return result
}

func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

type comparison struct {
	secrets *secret.Set
	subject string
	found   []Difference
}

// note is the one way into the result.
func (c *comparison) note(aspect, loam, peer string) {
	show := func(text string) string {
		if text == "" {
			return absent
		}
		return paint.Line(c.secrets.Mask(text))
	}
	c.found = append(c.found, Difference{show(c.subject), show(aspect), show(loam), show(peer)})
}

func (c *comparison) texts(aspect, loam, peer string) {
	if loam != peer {
		c.note(aspect, loam, peer)
	}
}

func (c *comparison) changes(loam, peer change) {
	c.texts("action", strings.Join(loam.Actions, ", "), strings.Join(peer.Actions, ", "))
	c.texts("moved from", loam.movedFrom, peer.movedFrom)
	c.values("import", loam.imported(), peer.imported(), nil)
	marks := []tree{loam.BeforeSensitive, loam.AfterSensitive, peer.BeforeSensitive, peer.AfterSensitive}
	c.texts("replaced for", loam.forcing(), peer.forcing())
	if !loam.isIdle() || !peer.isIdle() {
		c.values("before", side{value: loam.Before}, side{value: peer.Before}, marks)
	}
	c.values("after", side{value: loam.After, unknown: loam.AfterUnknown}, side{value: peer.After, unknown: peer.AfterUnknown}, marks)
}

func (c change) imported() side {
	if c.Importing == nil {
		return side{missing: true}
	}
	return side{value: c.Importing.ID}
}

// forcing names the attributes that force a replacement. It goes no deeper, where a key could be a secret.
func (c change) forcing() string {
	var names []string
	for _, path := range c.ReplacePaths {
		names = append(names, fmt.Sprint(element(path, 0)))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// side is what one plan has at some path.
type side struct {
	value, unknown tree
	missing        bool
}

func (s side) isUnknown() bool { return s.unknown == true }

func (s side) member(key string) side {
	v, found := s.value.(map[string]tree)[key]
	return side{v, member(s.unknown, key), !found}
}

func (s side) element(i int) side {
	list := s.value.([]tree)
	if i >= len(list) {
		return side{missing: true}
	}
	return side{value: list[i], unknown: element(s.unknown, i)}
}

// keys include those of unknown members, which a peer leaves out of the value.
func (s side) keys() map[string]tree {
	keys := maps.Clone(s.value.(map[string]tree))
	unknown, _ := s.unknown.(map[string]tree)
	maps.Copy(keys, unknown)
	return keys
}

func (c *comparison) values(path string, loam, peer side, marks []tree) {
	if c.secrets != nil && slices.Contains(marks, tree(true)) {
		// The keys and the length of a secret are part of it.
		inside := comparison{}
		inside.values(path, loam, peer, nil)
		if len(inside.found) > 0 {
			c.note(path, loam.masked(), peer.masked())
		}
		return
	}
	step := func(into func(tree) tree) []tree {
		below := make([]tree, len(marks))
		for i, m := range marks {
			below[i] = into(m)
		}
		return below
	}
	_, ourObject := loam.value.(map[string]tree)
	_, theirObject := peer.value.(map[string]tree)
	ourList, isOurList := loam.value.([]tree)
	theirList, isTheirList := peer.value.([]tree)
	known := !loam.isUnknown() && !peer.isUnknown()
	switch {
	case known && ourObject && theirObject:
		for _, key := range keysOf(loam.keys(), peer.keys()) {
			c.values(path+keyStep(key), loam.member(key), peer.member(key), step(func(m tree) tree { return member(m, key) }))
		}
	case known && isOurList && isTheirList:
		for i := range max(len(ourList), len(theirList)) {
			c.values(fmt.Sprintf("%s[%d]", path, i), loam.element(i), peer.element(i), step(func(m tree) tree { return element(m, i) }))
		}
	default:
		c.leaves(path, loam, peer)
	}
}

func keyStep(key string) string {
	if hclsyntax.ValidIdentifier(key) {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}

func (c *comparison) leaves(path string, loam, peer side) {
	ours, theirs := loam.String(), peer.String()
	switch {
	case ours == theirs || sameNumber(loam.value, peer.value):
	case c.secrets.Mask(ours) != ours || c.secrets.Mask(theirs) != theirs:
		// What stands in the place of a secret is likely to be one too.
		c.note(path, loam.masked(), peer.masked())
	default:
		c.note(path, ours, theirs)
	}
}

func sameNumber(a, b tree) bool {
	read := func(v tree) *big.Float {
		text, _ := v.(json.Number)
		number, _, _ := big.ParseFloat(string(text), 10, 512, big.ToNearestEven) // nil for what is no number
		return number
	}
	x, y := read(a), read(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}

// String shows nothing of what a collection holds, since parts of that may be marked.
func (s side) String() string {
	switch {
	case s.isUnknown():
		return "(known after apply)"
	case s.missing:
		return absent
	}
	switch v := s.value.(type) {
	case nil:
		return "null"
	case map[string]tree:
		return "(an object)"
	case []tree:
		return "(a list)"
	case string:
		return strconv.Quote(v)
	}
	return fmt.Sprint(s.value)
}

func (s side) masked() string {
	if s.isUnknown() || s.missing {
		return s.String()
	}
	return hidden
}
