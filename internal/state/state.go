// Package state is the record of what exists: its model, and the peers' format 4.
package state

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
)

// State is everything that is recorded for one workspace.
type State struct {
	// Lineage is empty until the state is first stored.
	Lineage string
	Serial  uint64
	Objects map[addr.Object]*Record
	Outputs map[string]Output
	// Checks are sorted by kind and address.
	Checks []check.Result

	// The peers ignore the rest, and drop it when they write.
	Unfinished
	// Incomplete is set from when an apply begins to change things until one has done all that the configuration asks.
	Incomplete bool
	// StaleOutputs are those that such an apply was to change and has not stored, so they may be behind the objects. They are
	// sorted, and the slice is never changed.
	StaleOutputs []string
	// Epoch grows when a run takes over from another, so that a write by the first no longer fits.
	Epoch uint64
	// Run is nil unless a run is under way, or was cut short.
	Run *Run
	// Helper is nil unless a test has made the objects with another module than the folder's own.
	Helper *Helper
}

// Helper is the module of a test's run. Its blocks say how the objects are destroyed.
type Helper struct {
	Dir string `json:"dir"`
	// Call is the name under which init has installed the modules that it calls.
	Call addr.Module `json:"call"`
}

// Record is the record of one remote object. It is never changed once made, so states can share it.
type Record struct {
	Provider      addr.ProviderInstance
	SchemaVersion int64
	// Attrs is JSON, typed by the schema. Very old states have Flatmap instead.
	Attrs           []byte
	Flatmap         map[string]string
	Sensitive       []cty.Path
	Private         []byte
	Identity        []byte
	IdentityVersion int64

	Tainted, CreateBeforeDestroy bool
	// SkipDestroy has the object forgotten wherever it would be deleted.
	SkipDestroy bool
	// Dependencies are the blocks that the object depends on, directly or not, sorted.
	Dependencies []addr.Block
	// Edges, if there are any, know better than Dependencies: they are the managed instances that the object depends on
	// directly. One with no key stands for the whole resource. The peers ignore and drop this field.
	Edges []addr.Instance
	// ProviderSettings says what the provider's block held. It is empty where that is not recorded; the peers drop it.
	ProviderSettings Settings
	// Origin is the JSON that a front end needs to destroy the object with no document. The peers drop it too.
	Origin []byte
	// Moving is set while the object passes between two roots, and is the command that finishes that. The peers drop it too.
	Moving string
	// Unheeded marks a remote state whose outputs have changed since its reader was last applied in full. The peers drop it too.
	Unheeded bool
	// TriggeredBy is the instance whose change has set off replace_triggered_by, until the object is replaced. The peers drop it too.
	TriggeredBy string
	// Exposed are the paths of secrets that have copies with no mark, which views mask. The peers drop it too.
	Exposed []cty.Path
	// SecretKeys are short digests of the keys in the object's address that held such a secret. The peers drop it too.
	SecretKeys []string
}

// Settings says whether a provider that can be given settings was. Without them, it may reach another account.
type Settings string

// What state can say of a provider's block.
const (
	NoSettings   Settings = "none"
	SomeSettings Settings = "some"
)

// Output is a root output. Its value has no marks.
type Output struct {
	Value     cty.Value
	Sensitive bool
	// Deprecated is the message for those who read the output from another configuration.
	Deprecated string
	// Exposed are the parts that hold a secret which has lost its mark, for readers' views to mask. The peers drop it.
	Exposed []cty.Path
}

// Update sets an object's record, or removes it where Object is nil.
type Update struct {
	Addr   addr.Object
	Object *Record
}

// New is a state that holds nothing.
func New() *State {
	return &State{Objects: map[addr.Object]*Record{}, Outputs: map[string]Output{}}
}

// Empty reports whether the state holds no object, no output and no pending operation.
func (s *State) Empty() bool { return len(s.Objects)+len(s.Outputs)+len(s.Pending) == 0 }

// Clone is a copy whose maps can be changed freely.
func (s *State) Clone() *State {
	c := *s
	c.Objects = maps.Clone(s.Objects)
	c.Outputs = maps.Clone(s.Outputs)
	return &c
}

// Apply makes the updates in order.
func (s *State) Apply(updates ...Update) {
	for _, u := range updates {
		if u.Object == nil {
			delete(s.Objects, u.Addr)
		} else {
			s.Objects[u.Addr] = u.Object
		}
	}
}

// Addrs lists the objects in address order.
func (s *State) Addrs() []addr.Object {
	return slices.SortedFunc(maps.Keys(s.Objects), addr.Object.Compare)
}

// Records lists the objects in address order, each as the update that sets it.
func (s *State) Records() []Update {
	unsorted := make([]Update, 0, len(s.Objects))
	order := make([]int32, 0, len(s.Objects))
	for a, o := range s.Objects {
		unsorted = append(unsorted, Update{a, o})
		order = append(order, int32(len(order)))
	}
	// Addresses are large, so they are moved once.
	slices.SortFunc(order, func(a, b int32) int { return unsorted[a].Addr.Compare(unsorted[b].Addr) })
	records := make([]Update, len(order))
	for i, at := range order {
		records[i] = unsorted[at]
	}
	return records
}

// Providers lists, in order, the providers that the objects belong to.
func (s *State) Providers() []addr.Provider {
	seen := map[addr.Provider]bool{}
	var last addr.Provider
	for _, o := range s.Objects {
		if o.Provider.Provider != last {
			last = o.Provider.Provider
			seen[o.Provider.Provider] = true
		}
	}
	return slices.SortedFunc(maps.Keys(seen), addr.Provider.Compare)
}
