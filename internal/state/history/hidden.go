package history

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// hiddenKeys remembers the keys that held a secret, as a later run has another secret or is given none. For a short
// digest of each, it has the last serial with that key. It is never changed in place.
type hiddenKeys map[string]uint64

func digestOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:4])
}

// widen has a Mask hide these keys too.
func (h hiddenKeys) widen(m Mask) Mask {
	if len(h) == 0 {
		return m
	}
	return func(key string) string {
		if _, hidden := h[digestOf(key)]; hidden {
			return hiddenKey
		}
		if m == nil {
			return key
		}
		return m(key)
	}
}

func (h hiddenKeys) with(more hiddenKeys) hiddenKeys {
	all := hiddenKeys{}
	maps.Copy(all, h)
	for digest, serial := range more {
		all[digest] = max(all[digest], serial)
	}
	return all
}

// within forgets the keys that neither the state nor a version can have, so that no trace of a secret outlasts those.
func (h hiddenKeys) within(present Mark, versions []Version) hiddenKeys {
	oldest := present.Serial
	for _, v := range versions {
		oldest = min(oldest, v.Serial)
	}
	left := maps.Clone(h)
	maps.DeleteFunc(left, func(_ string, serial uint64) bool { return serial < oldest })
	return left
}

// keySite is the place of a key in the addresses of one block.
type keySite struct {
	block addr.Block
	index int
}

// secretKeys finds the keys that a Mask hides, in a state and in what is planned for it. A key that gives way to one
// of those is taken for the same secret before its rotation, since the run that stored it may have left no record.
func secretKeys(m Mask, s *state.State, notes Notes) hiddenKeys {
	if m == nil {
		return nil
	}
	found := hiddenKeys{}
	serial := markOf(s).Serial
	take := func(a addr.Object, secret func(keySite, string) bool) {
		for i, index := range stringKey.FindAllString(a.String(), -1) {
			if key, ok := keyOf(index); ok && secret(keySite{a.Block(), i}, key) {
				found[digestOf(key)] = serial
			}
		}
	}
	masked := func(_ keySite, key string) bool { return m(key) != key }
	if s != nil {
		for a := range s.Objects {
			take(a, masked)
		}
		for _, p := range s.Pending {
			take(p.Addr, masked)
		}
	}
	rotated := map[keySite]bool{}
	for _, note := range notes {
		take(note.Addr, func(site keySite, key string) bool {
			rotated[site] = rotated[site] || note.Action == Create && masked(site, key)
			return masked(site, key)
		})
	}
	for _, note := range notes {
		if slices.Contains([]Action{Delete, Forget, Gone}, note.Action) {
			take(note.Addr, func(site keySite, _ string) bool { return rotated[site] })
		}
	}
	return found
}

// SecretKeys are the keys in a state that records mask.
func (b *Book) SecretKeys(o Opening, s *state.State) []string {
	m := b.mask(o, s)
	if m == nil {
		return nil
	}
	keys := map[string]bool{}
	for a := range s.Objects {
		for _, index := range stringKey.FindAllString(a.String(), -1) {
			if key, ok := keyOf(index); ok && m(key) != key {
				keys[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}
