package value

import (
	"slices"
	"sync/atomic"
	"weak"

	"github.com/zclconf/go-cty/cty"
)

// notable is the number of elements from which a container is worth a note.
const notable = 128

// notebook holds one fact about each of the large containers that were last asked about. Values never change and are passed
// on whole, so thousands of instances may ask the same about one. A note keeps no container alive.
type notebook[T any] [64]atomic.Pointer[note[T]]

type note[T any] struct {
	container weak.Pointer[byte]
	length    int
	fact      T
}

// about gives the fact about an unmarked value, which find works out if there is no note of it.
func (n *notebook[T]) about(v cty.Value, find func(cty.Value) T) T {
	id, length := container(payload(v))
	if length < notable {
		return find(v)
	}
	const spread = 0x9e3779b97f4a7c15
	slot := &n[uint64(uintptr(id))*spread>>32%uint64(len(n))]
	held := slot.Load()
	if held != nil && held.length == length && held.container.Value() == (*byte)(id) {
		return held.fact
	}
	fact := find(v)
	slot.Store(&note[T]{weak.Make((*byte)(id)), length, fact})
	return fact
}

var markedWithin, unknownWithin notebook[bool]

var positions notebook[map[string]int]

// Position gives the first place of a text in a list or tuple, or -1; in a set, any other number than -1 if it is there.
// Both must be wholly known and unmarked. From the second time on, it takes constant time for a large collection.
func Position(collection cty.Value, text string) int {
	_, length := container(payload(collection))
	if length < notable {
		return slices.IndexFunc(slices.Collect(Unordered(collection)), func(e cty.Value) bool { return payload(e) == text })
	}
	place, found := positions.about(collection, findPositions)[text]
	if !found {
		return -1
	}
	return place
}

func findPositions(collection cty.Value) map[string]int {
	places := map[string]int{}
	place := 0
	for e := range Unordered(collection) {
		text, isText := payload(e).(string)
		_, seen := places[text]
		if isText && !seen {
			places[text] = place
		}
		place++
	}
	return places
}
