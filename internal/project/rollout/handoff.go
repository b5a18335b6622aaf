package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// HandoffVersion is the format of a handoff file.
const HandoffVersion = 1

// Handoff is what the job that plans a root passes on to other jobs. It holds no state and no sensitive value.
type Handoff struct {
	Version int    `json:"version"`
	Root    string `json:"root"`
	// Identity is a digest of where the state is. Reads has those of the states that the root reads, or did.
	Identity string   `json:"identity"`
	Reads    []string `json:"reads,omitempty"`
	// Lineage and Serial are those of the state that was planned against.
	Lineage   string    `json:"lineage,omitempty"`
	Serial    uint64    `json:"serial"`
	Timestamp time.Time `json:"timestamp"`

	Changes  []HandedChange          `json:"changes,omitempty"`
	Runs     map[string]int          `json:"action_runs,omitempty"`
	Deferred []string                `json:"deferred,omitempty"`
	Outputs  map[string]HandedOutput `json:"outputs,omitempty"`
	// Held are the creates, among the deferred, that wait for a pending operation to be settled.
	Held []string `json:"held,omitempty"`
	// OutputDigests has each output that is known and no secret, whether it changes or not.
	OutputDigests map[string]approval.Digest `json:"output_digests,omitempty"`
	// Makes are the types of which the root makes or renames an object.
	Makes []string `json:"makes,omitempty"`
	// Names has digests of the names that it takes, for each of those types of which all are known and no secret.
	Names map[string][]string `json:"makes_names,omitempty"`
	// Frees are the deletes that can wait unless another root takes their names.
	Frees []FreedName `json:"frees,omitempty"`
	// CanWait marks a plan with deletes that can wait for a last pass.
	CanWait bool `json:"deletes_can_wait,omitempty"`
	// Strays are the blocks that are gone from the root, and have a pending create.
	Strays []string `json:"pending_without_block,omitempty"`

	// The rest is the same, decoded.
	forecast plan.Forecast
	approved approval.Approval
	later    []plan.Deferral
	strays   []addr.Block
}

// HandedChange is an approval.Grant with no value.
type HandedChange struct {
	Address    string   `json:"address"`
	Deposed    string   `json:"deposed,omitempty"`
	Actions    []string `json:"actions"`
	From       string   `json:"previous_address,omitempty"`
	Imports    bool     `json:"imports,omitempty"`
	Adopts     bool     `json:"adopts,omitempty"`
	Missing    bool     `json:"missing,omitempty"`
	TakesAlong []string `json:"takes_along,omitempty"`
	// Crosses marks an object whose block has left the root, or is new in it.
	Crosses bool `json:"block_gone_or_new,omitempty"`
	// NameDigest is equal for one object in two roots. It is set where one is deleted, new or imported, and its name is no secret.
	NameDigest string `json:"name_digest,omitempty"`
	// Arguments is nil if all are withheld.
	Arguments approval.Arguments `json:"arguments,omitzero"`
}

func (c HandedChange) leaves() bool { return c.Crosses && c.Actions[0] == "delete" }

func (c HandedChange) arrives() bool { return c.Imports || c.Crosses && !c.leaves() }

// trace is something by which one object can be known in two roots, and which way it goes.
type trace struct {
	address, nameDigest string
	leaves              bool
}

// traces has the surest first.
func (c HandedChange) traces() []trace {
	var traces []trace
	if c.NameDigest != "" {
		traces = append(traces, trace{nameDigest: c.NameDigest, leaves: !c.arrives()})
	}
	if c.leaves() || c.arrives() {
		traces = append(traces, trace{address: c.Address, leaves: c.leaves()})
	}
	return traces
}

// HandedOutput is an output that changes.
type HandedOutput struct {
	// Value is MessagePack, as in the provider protocol, since JSON has no unknown.
	Value     []byte `json:"value,omitempty"`
	Sensitive bool   `json:"sensitive,omitempty"`
	Removed   bool   `json:"removed,omitempty"`
	Undecided bool   `json:"undecided,omitempty"`
}

func (h *Handoff) unsettled() bool {
	return len(h.Changes)+len(h.Runs)+len(h.Deferred)+len(h.Outputs) > 0
}

func handedChanges(part *Part, digests map[addr.Object]string, arguments map[addr.Object]approval.Arguments) []HandedChange {
	crosses := map[addr.Object]bool{}
	for _, c := range slices.Concat(departures(part), arrivals(part)) {
		crosses[c.Addr] = true
	}
	grants := approval.Of(part.Plan()).Grants
	var changes []HandedChange
	for _, at := range slices.SortedFunc(maps.Keys(grants), addr.Object.Compare) {
		g := grants[at]
		c := HandedChange{
			Address: at.Instance.String(), Deposed: at.Deposed, Actions: g.Action.Verbs(),
			Imports: g.Imports, Adopts: g.Adopts, Missing: g.Missing, TakesAlong: g.TakesAlong, Crosses: crosses[at],
			NameDigest: digests[at], Arguments: arguments[at],
		}
		if g.From != at.Instance {
			c.From = g.From.String()
		}
		changes = append(changes, c)
	}
	return changes
}

// handedOutputs gives an unknown for each value that withheld picks.
func handedOutputs(f plan.Forecast, withheld func(string, state.Output) bool) (map[string]HandedOutput, error) {
	outputs := map[string]HandedOutput{}
	for _, name := range f.Removed() {
		outputs[name] = HandedOutput{Removed: true}
	}
	for _, name := range f.Undecided {
		outputs[name] = HandedOutput{Undecided: true}
	}
	for name, o := range f.Planned {
		if withheld(name, o) {
			o.Value = cty.DynamicVal
		}
		data, err := msgpack.Marshal(o.Value, cty.DynamicPseudoType)
		if err != nil {
			return nil, fmt.Errorf("the output %s: %w", name, err)
		}
		outputs[name] = HandedOutput{Value: data, Sensitive: o.Sensitive}
	}
	return outputs, nil
}

func (h *Handoff) decode() (err error) {
	defer func() {
		if recover() != nil { // cty panics on refinements that contradict each other
			err = errors.New("a value cannot be read")
		}
	}()
	h.forecast = plan.Forecast{Planned: map[string]state.Output{}, New: h.Lineage == ""}
	for _, name := range slices.Sorted(maps.Keys(h.Outputs)) {
		o := h.Outputs[name]
		if o.Undecided {
			h.forecast.Undecided = append(h.forecast.Undecided, name)
			continue
		}
		h.forecast.Changing = append(h.forecast.Changing, name)
		if !o.Removed {
			v, fault := msgpack.Unmarshal(o.Value, cty.DynamicPseudoType)
			h.forecast.Planned[name] = state.Output{Value: v, Sensitive: o.Sensitive}
			err = errors.Join(err, fault)
		}
	}
	for _, text := range h.Deferred {
		target, fault := addr.ParseTarget(text)
		h.later = append(h.later, plan.Deferral{Addr: target})
		err = errors.Join(err, fault)
	}
	for _, text := range h.Strays {
		block, fault := addr.ParseBlock(text)
		h.strays = append(h.strays, block)
		err = errors.Join(err, fault)
	}
	return errors.Join(err, h.decodeApproval())
}

func (h *Handoff) decodeApproval() error {
	var faults error
	instance := func(text string) addr.Instance {
		in, err := addr.ParseInstance(text)
		faults = errors.Join(faults, err)
		return in
	}
	h.approved = approval.Approval{Grants: map[addr.Object]approval.Grant{}, Runs: map[addr.Instance]int{}, Outputs: h.OutputDigests}
	for _, c := range h.Changes {
		g := approval.Grant{From: instance(cmp.Or(c.From, c.Address)), Imports: c.Imports, Adopts: c.Adopts, Missing: c.Missing}
		g.TakesAlong = c.TakesAlong
		g.Arguments = c.Arguments
		for g.Action < plan.ForgetThenCreate && !slices.Equal(g.Action.Verbs(), c.Actions) {
			g.Action++
		}
		if !slices.Equal(g.Action.Verbs(), c.Actions) {
			return fmt.Errorf("%q are not actions", c.Actions)
		}
		h.approved.Grants[addr.Object{Instance: instance(c.Address), Deposed: c.Deposed}] = g
	}
	for _, text := range h.Held {
		h.approved.Held = append(h.approved.Held, instance(text))
	}
	for text, n := range h.Runs {
		h.approved.Runs[instance(text)] = n
	}
	return faults
}

// HandoffName is the file of a root. It has no character that a CI engine would take for a pattern.
func HandoffName(root string) string { return fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(root))) }

func (h *Handoff) write(env sys.Env, folder string) error {
	data, err := json.MarshalIndent(h, "", "  ")
	if err == nil {
		err = sys.Named(folder, os.MkdirAll(env.Path(folder), 0o755))
	}
	if err != nil {
		return err
	}
	return durable.Replace(env, filepath.Join(folder, HandoffName(h.Root)), append(data, '\n'))
}

// ReadHandoffs gives those that a folder has for some roots, by path. It is empty, and not nil, if there is no such folder.
func ReadHandoffs(env sys.Env, folder string, roots []string) (map[string]*Handoff, error) {
	handoffs := map[string]*Handoff{}
	for _, root := range roots {
		name := filepath.Join(folder, HandoffName(root))
		data, err := env.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		h := &Handoff{}
		err = json.Unmarshal(data, h)
		if h.Version > HandoffVersion {
			return nil, fmt.Errorf("%s is in handoff format %d, and this loam reads up to %d; use one loam in all jobs",
				name, h.Version, HandoffVersion)
		}
		if err == nil && h.Root != root {
			err = errors.New("it is not that of the root " + root)
		}
		if err = cmp.Or(err, h.decode()); err != nil {
			return nil, fmt.Errorf("%s is damaged (%w); plan again", name, err)
		}
		handoffs[root] = h
	}
	return handoffs, nil
}
