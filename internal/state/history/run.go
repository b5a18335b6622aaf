// Package history is a state's memory: a record of each run that wrote it, and its last few versions.
//
// All of it lies in the room beside the state. One item, the index, has the newest records and names everything else:
// pages of older records, and versions. Those are written before the index names them, and removed after it has stopped
// to, so a crash leaves at most items that nothing names, which the next run removes.
package history

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loam-iac/loam/internal/state"
)

// Run is the record of one run. It holds names and addresses, and never a value, an ID of an object or a message.
type Run struct {
	ID    string    `json:"id"`
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended,omitzero"`
	// Command is empty in a gap. Options are the names of flags, and the serial that a restore went back to.
	Command string   `json:"command,omitzero"`
	Options []string `json:"options,omitempty"`
	Source
	Outcome Outcome `json:"outcome"`
	// Before and After are zero where there was no state.
	Before  Mark     `json:"before,omitzero"`
	After   Mark     `json:"after,omitzero"`
	Changes []Change `json:"changes,omitempty"`
	// Outputs are the root outputs that changed.
	Outputs []string `json:"outputs,omitempty"`
	// Unknown marks a run whose changes could not be worked out, as the version before it was not kept.
	Unknown bool `json:"changes_unknown,omitzero"`
}

// Source says who made a run, and from what.
type Source struct {
	// User is the account and machine, and Actor whoever set the CI job off.
	User   string `json:"user,omitzero"`
	Actor  string `json:"actor,omitzero"`
	Job    string `json:"job,omitzero"`
	Commit string `json:"commit,omitzero"`
	// Dirty is nil where git could not be asked.
	Dirty *bool `json:"dirty,omitzero"`
}

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	// Cancelled is a run that was asked to stop, and did.
	Cancelled Outcome = "cancelled"
	// Unfinished is a run that is under way or was killed. The next run that writes makes it Interrupted.
	Unfinished  Outcome = "unfinished"
	Interrupted Outcome = "interrupted"
	// Gap stands for writes that left no record. Its time is when they were noticed.
	Gap Outcome = "gap"
)

// Mark names a stored state. Two can have one mark, after a forced push.
type Mark struct {
	Serial  uint64 `json:"serial"`
	Lineage string `json:"lineage"`
}

func markOf(s *state.State) Mark {
	if s == nil {
		return Mark{}
	}
	return Mark{s.Serial, s.Lineage}
}

// Action is what became of an object.
type Action string

// These actions come from a plan.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Forget  Action = "forget"
	Import  Action = "import"
	// Refresh and Gone are what was found changed, or missing.
	Refresh Action = "refresh"
	Gone    Action = "gone"
)

// These say only what became of the object's entry in state.
const (
	Add     Action = "add"
	Remove  Action = "remove"
	Edit    Action = "edit"
	Move    Action = "move"
	MoveIn  Action = "move_in"
	MoveOut Action = "move_out"
	Taint   Action = "taint"
	Untaint Action = "untaint"
	Rehome  Action = "replace_provider"
)

// Change is what a run did to one object.
type Change struct {
	Address string `json:"address"`
	Deposed string `json:"deposed,omitzero"`
	Action  Action `json:"action"`
	// Failed marks an action that was begun and not finished.
	Failed bool `json:"failed,omitzero"`
	// Tainted marks an object that the run has left tainted, and that was not so before or is new.
	Tainted bool `json:"tainted,omitzero"`
	// From is the address that the object had before.
	From string `json:"from,omitzero"`
	// Root is the way to the other root of a move between two, and There the address in that.
	Root  string `json:"root,omitzero"`
	There string `json:"there,omitzero"`
	// Arguments are the top-level names whose values changed.
	Arguments []string `json:"arguments,omitempty"`
	// Reason is a JSON plan's action_reason.
	Reason string  `json:"reason,omitzero"`
	Causes []Cause `json:"causes,omitempty"`
	// Computed and Refreshed are as in a Note, and only in the changes that an open run has planned.
	Computed  []string `json:"computed,omitempty"`
	Refreshed uint32   `json:"refreshed,omitzero"`
}

// Cause is a plan's cause, without the keys and paths inside values.
type Cause struct {
	Kind          string `json:"kind"`
	Argument      string `json:"argument,omitzero"`
	Forces        bool   `json:"forces,omitzero"`
	File          string `json:"file,omitzero"`
	Line          int    `json:"line,omitzero"`
	From          string `json:"from,omitzero"`
	FromAttribute string `json:"from_attribute,omitzero"`
	Root          string `json:"root,omitzero"`
}

// Mask hides the secrets in a text. It is nil if there are none.
type Mask func(string) string

// hiddenKey stands in an address for a key that holds a secret.
const hiddenKey = `["(sensitive)"]`

var stringKey = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]`)

// Address hides each key that holds a secret.
func (m Mask) Address(address string) string {
	if m == nil || !strings.Contains(address, `"`) {
		return address
	}
	return stringKey.ReplaceAllStringFunc(address, func(index string) string {
		if key, ok := keyOf(index); !ok || m(key) != key {
			return hiddenKey
		}
		return index
	})
}

// keyOf reads a match of stringKey.
func keyOf(index string) (key string, ok bool) {
	key, err := strconv.Unquote(index[1 : len(index)-1])
	return strings.ReplaceAll(strings.ReplaceAll(key, "$${", "${"), "%%{", "%{"), err == nil
}

// changes masks in place.
func (m Mask) changes(changes []Change) []Change {
	if m == nil {
		return changes
	}
	for i := range changes {
		c := &changes[i]
		c.Address = m.Address(c.Address)
		c.From = m.Address(c.From)
		c.There = m.Address(c.There)
		c.Causes = slices.Clone(c.Causes)
		for j := range c.Causes {
			c.Causes[j].From = m.Address(c.Causes[j].From)
		}
	}
	return changes
}
