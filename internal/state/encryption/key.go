package encryption

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

// source is a kind of key provider. A recipe is the JSON, stored beside the data, from which it gets the same key again.
// input is the key of the provider before it in a chain, or nil.
type source interface {
	// length may be unknownLength.
	length() int
	fresh(input []byte) (secret, recipe []byte, err error)
	recall(input, recipe []byte) ([]byte, error)
}

// unknownLength is that of a key which only shows it once it is fetched.
const unknownLength = -1

// key is one key provider. A key costs a slow hash or a request, so a run seals with one and recalls each only once.
type key struct {
	// label names its recipe in an envelope.
	label  string
	source source
	parent *key

	mu             sync.Mutex
	secret, recipe []byte
	opened         map[string][]byte
}

func (k *key) isProgram() bool {
	_, is := k.source.(keyProgram)
	return is
}

// forSealing adds the recipes of the key and its chain to meta.
func (k *key) forSealing(meta map[string][]byte) (secret []byte, err error) {
	var input []byte
	if k.parent != nil {
		input, err = k.parent.forSealing(meta)
		if err != nil {
			return nil, err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.secret == nil {
		secret, recipe, err := k.source.fresh(input)
		if err != nil {
			return nil, err
		}
		k.secret = secret
		k.recipe = recipe
		if !k.isProgram() {
			k.opened[string(input)+string(recipe)] = secret
		}
	}
	meta[k.label] = k.recipe
	return k.secret, nil
}

func (k *key) forOpening(meta map[string][]byte) (secret []byte, err error) {
	recipe, ok := meta[k.label]
	if !ok {
		return nil, otherKey{fmt.Errorf("it was sealed by %.100q, not by %q", slices.Sorted(maps.Keys(meta)), k.label)}
	}
	var input []byte
	if k.parent != nil {
		input, err = k.parent.forOpening(meta)
		if err != nil {
			return nil, err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	id := string(input) + string(recipe)
	secret, ok = k.opened[id]
	if !ok {
		secret, err = k.source.recall(input, recipe)
		if err == nil {
			k.opened[id] = secret
		}
	}
	return secret, err
}
