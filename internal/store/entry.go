package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/check"
	"github.com/loam-iac/loam/internal/state"
)

type kind string

const (
	began     kind = "base"     // the state that the run started from
	intended  kind = "intent"   // a provider is about to be called
	inherited kind = "doubt"    // an earlier run's intent, which never had a result
	settled   kind = "settle"   // an intent ended with nothing to record
	updated   kind = "update"   // objects changed
	concluded kind = "outputs"  // an apply ended
	replaced  kind = "replace"  // outputs, lineage and serial were replaced
	snapshot  kind = "snapshot" // a snapshot is about to be written
)

// entry is one thing that the journal records. Its kind says which fields are set.
type entry struct {
	kind    kind
	addr    addr.Object
	intent  intent
	updates []state.Update
	// summary is a state with no objects, except in a base.
	summary *state.State
	mark    mark
}

type intent struct {
	Verb string `json:"verb,omitzero"`
	// Was is the fingerprint of the record at the address. Once that differs, someone has seen to the object.
	Was string `json:"was,omitzero"`
}

// mark identifies a stored state by the hash of its plain text, which is empty for no state.
type mark struct {
	Serial uint64 `json:"serial,omitzero"`
	Hash   string `json:"hash,omitzero"`
}

func hash(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func fingerprint(o *state.Object) string {
	if o == nil {
		return ""
	}
	return hash(o.Attrs)
}

func summaryOf(outputs map[string]state.Output, checks []check.Result) *state.State {
	s := state.New()
	maps.Copy(s.Outputs, outputs)
	s.Checks = checks
	return s
}

// flights are the provider calls with no result: this run's, and those that earlier runs left.
// They are apart so that a failed second attempt does not hide that the first may have made an object.
type flights struct{ open, doubts map[addr.Object]intent }

func newFlights() flights { return flights{map[addr.Object]intent{}, map[addr.Object]intent{}} }

// all is every call with no result. A create outranks the others, as only it can leave an object untracked.
func (f flights) all() map[addr.Object]intent {
	all := maps.Clone(f.doubts)
	for a, in := range f.open {
		if all[a].Verb != "create" {
			all[a] = in
		}
	}
	return all
}

func doubtEntries(doubts map[addr.Object]intent) (entries []entry) {
	for _, a := range slices.SortedFunc(maps.Keys(doubts), addr.Object.Compare) {
		entries = append(entries, entry{kind: inherited, addr: a, intent: doubts[a]})
	}
	return entries
}

// apply is the one meaning of an entry, live or replayed. It reports whether the entry is a change to the state.
func (e entry) apply(s *state.State, f flights) bool {
	switch e.kind {
	case intended:
		f.open[e.addr] = e.intent
	case inherited:
		f.doubts[e.addr] = e.intent
	case settled:
		delete(f.open, e.addr)
	case updated:
		s.Apply(e.updates...)
		if len(f.open)+len(f.doubts) > 0 {
			for _, u := range e.updates {
				delete(f.open, u.Addr)
				delete(f.doubts, u.Addr)
			}
		}
		return true
	case concluded:
		// The objects of an unfinished update or delete are still tracked, so that apply has seen them as they are.
		maps.DeleteFunc(f.doubts, func(_ addr.Object, in intent) bool { return in.Verb != "create" })
		fallthrough
	case replaced:
		s.Outputs, s.Checks = e.summary.Outputs, e.summary.Checks
		return true
	}
	return false
}

type entryJSON[Objects, State any] struct {
	Kind kind `json:"kind"`
	// Objects are updates. An address alone is written as its removal, which spares parsing it.
	Objects Objects `json:"objects,omitzero"`
	State   State   `json:"state,omitzero"`
	Intent  intent  `json:"intent,omitzero"`
	Mark    mark    `json:"mark,omitzero"`
}

type (
	writtenEntry = entryJSON[state.Updates, *state.State]
	readEntry    = entryJSON[jsontext.Value, jsontext.Value]
)

// encode also guesses at the length of the entry's text.
func (e entry) encode() (_ writtenEntry, size int) {
	out := writtenEntry{Kind: e.kind, Intent: e.intent, Mark: e.mark, State: e.summary}
	switch e.kind {
	case intended, inherited, settled:
		out.Objects = state.Updates{{Addr: e.addr}}
	case updated:
		if out.Objects = e.updates; e.updates == nil {
			out.Objects = state.Updates{} // which is written, where nil is left out
		}
	case began, concluded, replaced:
		size = e.summary.Size()
	}
	return out, 256 + size + out.Objects.Size()
}

func decodeEntry(j readEntry) (e entry, err error) {
	e = entry{kind: j.Kind, intent: j.Intent, mark: j.Mark}
	switch e.kind {
	case intended, inherited, settled:
		named, err := state.DecodeUpdates(j.Objects)
		if err != nil || len(named) != 1 {
			return e, errors.New("an intent does not name one object")
		}
		e.addr = named[0].Addr
	case updated:
		e.updates, err = state.DecodeUpdates(j.Objects)
	case began, concluded, replaced:
		e.summary, err = state.Decode(j.State)
	case snapshot:
	default:
		err = fmt.Errorf("the kind of entry %.40q is unknown", e.kind)
	}
	return e, err
}
