package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/rope"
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
	placed    kind = "place"    // which state the journal is for
	owed      kind = "owe"      // an action is to run after a change
	paid      kind = "paid"     // an action has run, or its change was not made
	started   kind = "run"      // which run the journal is of
	dismissed kind = "dismiss"  // an earlier run's intent is settled
	landed    kind = "landed"   // a snapshot was written
	mirrored  kind = "mirrored" // the backend has the journal up to here
	embarked  kind = "applying" // an apply is about to change things
	completed kind = "applied"  // no apply has left anything undone
)

// entry is one thing that the journal records. Its kind says which fields are set.
type entry struct {
	kind    kind
	addr    addr.Object
	intent  state.Intent
	updates []state.Update
	// origins has one for each update, where the state is remote.
	origins []origin
	// summary is a state with no objects, except in a base.
	summary *state.State
	mark    mark
	place   place
	debt    state.Owed
	run     runInfo
	// stale are the names of outputs.
	stale []string
}

// origin is what an update needs to be merged into a state that someone else has written.
type origin struct {
	// Was is the digest of the record that the update replaces.
	Was string `json:"was,omitzero"`
	// Made marks the result of a create that a provider was asked for.
	Made bool `json:"made,omitzero"`
}

// runInfo says which run a journal is of, and which state that began with. Version 1 has none.
type runInfo struct {
	ID      string    `json:"id,omitzero"`
	Job     string    `json:"job,omitzero"`
	Since   time.Time `json:"since,omitzero"`
	Lineage string    `json:"lineage,omitzero"`
	Epoch   uint64    `json:"epoch,omitzero"`
	// Fresh marks a run that found no state; Shared, one that lets the backend know what it begins.
	Fresh  bool `json:"fresh,omitzero"`
	Shared bool `json:"shared,omitzero"`
}

// mark identifies a stored state by the hash of its plain text, which is empty for no state.
type mark struct {
	Serial uint64 `json:"serial,omitzero"`
	Hash   string `json:"hash,omitzero"`
	// Updates counts those of the run that the state has.
	Updates int `json:"updates,omitzero"`
}

func hash(parts ...[]byte) string {
	digest := sha256.New()
	length, _ := rope.Rope(parts).WriteTo(digest)
	if length == 0 {
		return ""
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

func fingerprint(o *state.Record) string {
	if o == nil {
		return ""
	}
	return hash(o.Attrs)
}

// digest stays the same when a peer reads a record and writes it back. It is empty only for no object.
func digest(o *state.Record) string {
	if o == nil {
		return ""
	}
	text, _ := jsontext.AppendFormat(fmt.Append(nil, o.Tainted), o.Attrs) // writers differ in what they escape
	return hash(text)
}

func outputsDigest(s *state.State) string { return hash(state.Encode(summaryOf(s.Outputs, nil))) }

func summaryOf(outputs map[string]state.Output, checks []check.Result) *state.State {
	s := state.New()
	maps.Copy(s.Outputs, outputs)
	s.Checks = checks
	return s
}

// apply is the one meaning of an entry, live or replayed. It reports whether the entry is a change to the state.
func (e entry) apply(s *state.State, f *flights) bool {
	switch e.kind {
	case started:
		f.run = e.run
	case embarked, completed:
		s.Incomplete = e.kind == embarked
		s.StaleOutputs = e.stale
	case intended:
		f.begin(s, state.Pending{Addr: e.addr, Intent: e.intent})
	case owed:
		f.owe(e.debt)
	case paid:
		f.pay(e.debt)
	case inherited:
		f.inherit(e.addr, e.intent)
	case dismissed:
		delete(f.pending, e.addr)
	case settled:
		delete(f.open, e.addr)
	case updated:
		f.recorded(s, e.updates)
		s.Apply(e.updates...)
		return true
	case concluded, replaced:
		s.Outputs = e.summary.Outputs
		s.Checks = e.summary.Checks
		return true
	}
	return false
}

type entryJSON[Objects, State any] struct {
	Kind kind `json:"kind"`
	// Objects are updates. An address alone is written as its removal, which spares parsing it.
	Objects Objects      `json:"objects,omitzero"`
	State   State        `json:"state,omitzero"`
	Origins []origin     `json:"origins,omitzero"`
	Run     runInfo      `json:"run,omitzero"`
	Intent  state.Intent `json:"intent,omitzero"`
	Mark    mark         `json:"mark,omitzero"`
	Place   place        `json:"place,omitzero"`
	Debt    state.Owed   `json:"debt,omitzero"`
	Stale   []string     `json:"stale_outputs,omitempty"`
}

type (
	writtenEntry = entryJSON[state.Updates, *state.State]
	readEntry    = entryJSON[jsontext.Value, jsontext.Value]
)

func (e entry) encode() writtenEntry {
	out := writtenEntry{Kind: e.kind, Intent: e.intent, Mark: e.mark, Place: e.place, Debt: e.debt, State: e.summary}
	out.Origins = e.origins
	out.Run = e.run
	out.Stale = e.stale
	switch e.kind {
	case intended, inherited, settled, dismissed:
		out.Objects = state.Updates{{Addr: e.addr}}
	case updated:
		out.Objects = e.updates
		if e.updates == nil {
			out.Objects = state.Updates{} // which is written, where nil is left out
		}
	}
	return out
}

func decodeEntry(j readEntry) (e entry, err error) {
	e = entry{kind: j.Kind, intent: j.Intent, mark: j.Mark, place: j.Place, debt: j.Debt, origins: j.Origins, run: j.Run, stale: j.Stale}
	switch e.kind {
	case intended, inherited, settled, dismissed:
		named, err := state.DecodeUpdates(j.Objects)
		if err != nil || len(named) != 1 {
			return e, errors.New("an intent does not name one object")
		}
		e.addr = named[0].Addr
	case updated:
		e.updates, err = state.DecodeUpdates(j.Objects)
		if err == nil && e.origins != nil && len(e.origins) != len(e.updates) {
			err = errors.New("some updates lack their origin")
		}
	case began, concluded, replaced:
		e.summary, err = state.Decode(j.State)
	case snapshot, placed, owed, paid, started, landed, mirrored, embarked, completed:
	default:
		err = fmt.Errorf("the kind of entry %.40q is unknown", e.kind)
	}
	return e, err
}
