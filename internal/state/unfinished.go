package state

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
)

// Unfinished is what runs began and left no result for. It stays with the state until it is settled.
type Unfinished struct {
	// Pending is in address order.
	Pending []Pending
	Owed    []Owed
}

// Verb is what a provider is asked to do to an object.
type Verb string

// The verbs.
const (
	Creating Verb = "create"
	Updating Verb = "update"
	Deleting Verb = "delete"
)

// Pending is a provider call with no result. If it was a create, there may be an object that the state does not track.
type Pending struct {
	Addr addr.Object
	Intent
}

// Intent describes a provider call. Journals hold it in the same JSON.
type Intent struct {
	Verb Verb `json:"verb,omitzero"`
	// Was is the fingerprint of the record at the address. Once that differs, someone has seen to the object.
	Was string `json:"was,omitzero"`
	// Succeeds names the object that a create is to replace, which holds the address meanwhile.
	Succeeds string `json:"succeeds,omitzero"`
	// Name is set where the provider finds an object by its name, so that to create it again makes no second one.
	Name string `json:"name,omitzero"`
	// Made are the objects that are known to have come of it.
	Made []Made `json:"made,omitzero"`
	// Job and Since are the CI job and the start of the run, where they are known.
	Job   string    `json:"job,omitzero"`
	Since time.Time `json:"since,omitzero"`
}

// Made is a result that could not be recorded at its address. It is kept whole, since an import cannot bring back
// all that a provider has made, such as a private key.
type Made struct {
	// ID is empty if the object has none that may be shown.
	ID string `json:"id,omitzero"`
	// Update is the JSON of the record, as Updates write it.
	Update jsontext.Value `json:"update,omitzero"`
}

// MadeOf keeps a result.
func MadeOf(u Update) Made { return Made{u.Object.ShownID(), marshal(Updates{u})} }

// Record is the result that was kept.
func (m Made) Record() (*Record, error) {
	updates, err := DecodeUpdates(m.Update)
	if err != nil || len(updates) != 1 || updates[0].Object == nil {
		return nil, errors.New("the record of the object is damaged")
	}
	return updates[0].Object, nil
}

// Same compares the records, however they are laid out.
func (m Made) Same(other Made) bool {
	a, _ := m.Record()
	b, _ := other.Record()
	return a.Equal(b)
}

// IDs are those of the objects that were made, as far as they may be shown.
func (in Intent) IDs() (ids []string) {
	for _, m := range in.Made {
		if m.ID != "" {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// FoundBy reports whether a create under this name would find the object of the intent, if there is one.
func (in Intent) FoundBy(name string) bool { return name != "" && (in.Name == name || in.Name == "") }

// Describe is one line about the operation.
func (p Pending) Describe() string { return fmt.Sprintf("%s (%s)", p.Addr, p.Details()) }

// Details are all that helps to find the operation's object.
func (in Intent) Details() string {
	parts := []string{string(in.Verb)}
	for _, id := range in.IDs() {
		parts = append(parts, "made with the id "+strconv.Quote(id))
	}
	if !in.Since.IsZero() {
		parts = append(parts, "by a run of "+in.Since.UTC().Format(time.RFC3339))
	}
	if in.Job != "" {
		parts = append(parts, in.Job)
	}
	if in.Name != "" {
		parts = append(parts, "which the next apply finds by its name")
	}
	for i, part := range parts {
		parts[i] = diag.Printable(part)
	}
	return strings.Join(parts, ", ")
}

// Owed is an action, and the change that it is to follow.
type Owed struct {
	Action string `json:"action,omitzero"`
	Cause  string `json:"cause,omitzero"`
	// Caller is the object of that change, if the action reads it. CallerGone says that the change deletes it.
	Caller     string `json:"caller,omitzero"`
	CallerGone bool   `json:"caller_gone,omitzero"`
}

// CauseOf is the Cause of an action that an event of an instance sets off.
func CauseOf(event string, trigger addr.Instance) string { return event + " of " + trigger.String() }

// Trigger is the instance that the Cause names.
func (d Owed) Trigger() (addr.Instance, bool) {
	_, text, _ := strings.Cut(d.Cause, " of ")
	trigger, err := addr.ParseInstance(text)
	return trigger, err == nil
}

// MoveOwed has debts follow the instances that set them off. An action is always in the module of its trigger.
func MoveOwed(debts []Owed, to map[addr.Instance]addr.Instance) []Owed {
	debts = slices.Clone(debts)
	for i, d := range debts {
		trigger, _ := d.Trigger()
		moved, moves := to[trigger]
		action, err := addr.ParseInstance(d.Action)
		if !moves || d.CallerGone || err != nil {
			continue
		}
		action.Module = moved.Module
		event, _, _ := strings.Cut(d.Cause, " of ")
		debts[i].Action = action.String()
		debts[i].Cause = CauseOf(event, moved)
		if d.Caller != "" {
			debts[i].Caller = moved.String()
		}
	}
	return debts
}

// None reports whether nothing is unfinished.
func (u Unfinished) None() bool { return len(u.Pending)+len(u.Owed) == 0 }

// Create is the pending create at an address.
func (u Unfinished) Create(at addr.Object) (Pending, bool) {
	i := slices.IndexFunc(u.Pending, func(p Pending) bool { return p.Addr == at && p.Verb == Creating })
	if i < 0 {
		return Pending{}, false
	}
	return u.Pending[i], true
}

// Same compares what is unfinished, and not what is said about it.
func (u Unfinished) Same(other Unfinished) bool {
	return slices.Equal(u.Owed, other.Owed) && slices.EqualFunc(u.Pending, other.Pending, func(a, b Pending) bool {
		return a.Addr == b.Addr && a.Verb == b.Verb && a.Succeeds == b.Succeeds && len(a.Made) == len(b.Made)
	})
}

// Run is the run that wrote a snapshot before it had ended.
type Run struct {
	ID string `json:"id"`
	// Segments marks a run whose journal is beside the state. Any other has Declared all that it may have begun.
	Segments bool      `json:"segments,omitzero"`
	Declared []Pending `json:"declared,omitzero"`
	// LeaseMillis is set by a run with no lock, which is alive for that long after its Heartbeat, by the server's clock.
	LeaseMillis int64     `json:"lease_ms,omitzero"`
	Heartbeat   time.Time `json:"heartbeat,omitzero"`
}

// Lease is LeaseMillis as a duration.
func (r Run) Lease() time.Duration { return time.Duration(r.LeaseMillis) * time.Millisecond }

type pendingJSON struct {
	Address string `json:"address"`
	Deposed string `json:"deposed,omitzero"`
	Intent
}

// MarshalJSONTo writes the address as text, beside the fields of the intent.
func (p Pending) MarshalJSONTo(out *jsontext.Encoder) error {
	return json.MarshalEncode(out, pendingJSON{p.Addr.Instance.String(), p.Addr.Deposed, p.Intent})
}

// UnmarshalJSONFrom reads what MarshalJSONTo writes.
func (p *Pending) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var read pendingJSON
	if err := json.UnmarshalDecode(in, &read); err != nil {
		return err
	}
	instance, err := addr.ParseInstance(read.Address)
	*p = Pending{addr.Object{Instance: instance, Deposed: read.Deposed}, read.Intent}
	return err
}
