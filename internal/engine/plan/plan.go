// Package plan is a plan as plain data. Plan files hold each field under its name: see planfile before renaming one.
package plan

import (
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// Mode is what a plan sets out to do.
type Mode uint8

// The modes of planning.
const (
	Normal Mode = iota
	Destroy
	RefreshOnly
)

// Options are the choices that shape a plan.
type Options struct {
	Mode              Mode
	Targets, Excludes []addr.Target
	Replace           []addr.Instance
	// Invoke names actions to run by themselves.
	Invoke                      []addr.Target
	SkipRefresh, MinimalRefresh bool
	// BlockOrdering turns the narrowing of references off.
	BlockOrdering bool
	AllowDeferral bool
	// Later is left for a later round even if it can be planned, as it was when the plan was approved.
	Later []Deferral
	// FromState destroys what state holds, using only as much of the configuration as still works.
	FromState bool
	// IgnoreFields are dotted paths. An object that differs only in these is left unchanged.
	IgnoreFields []string
	// GenerateConfig writes configuration for imports that have none.
	GenerateConfig bool
	Rules          Rules
}

// Converges reports whether the run brings objects in line with their blocks, rather than just reading or deleting them.
func (o Options) Converges() bool { return o.Mode == Normal && len(o.Invoke) == 0 }

// Partial reports whether the options leave some of the configuration out.
func (o Options) Partial() bool { return len(o.Targets)+len(o.Excludes)+len(o.Invoke) > 0 }

// Plan is what applying will do. It is not changed once made. Its values carry the sensitive mark and no other.
type Plan struct {
	Options
	Timestamp time.Time
	// Variables are the root variables as they were given, or their defaults. Ephemeral ones are left out;
	// Ephemeral names those that were given a value, which must be given again to apply.
	Variables map[string]cty.Value
	Ephemeral []string
	// Prior is the state after moves, upgrades, refresh and the reads of planning. Its lineage and serial
	// are those of the stored state.
	Prior *state.State
	// Changes are in address order and include no-ops.
	Changes []*Change
	// Drift is what refresh found changed or gone, in address order.
	Drift []*Change
	// Missing are the objects that were to be deleted and were not found, in address order. Applying forgets them.
	Missing []addr.Object
	// Dropped are the data sources that leave state once a destroy has succeeded.
	Dropped     []addr.Instance
	Outputs     []OutputChange
	Invocations []*Invocation
	Deferred    []Deferral
	Checks      []check.Result
	// Held are the creates that wait, among the deferred, for a pending operation to be settled. They are in address order.
	Held []addr.Instance
	// Read are the data sources that were read while planning, outside checks. It is set only where something is deferred.
	Read []addr.Instance
	// Carried says, in sentences, what a later round needs from this one and state does not hold. Such a plan cannot be saved.
	Carried []string
	// Followers are the instances whose replace_triggered_by this plan, or an earlier round, sets off, and that a later one replaces.
	Followers []Follower
	// Owed are the actions that Prior owes, at the addresses that they have after the moves. It is nil if none has moved.
	Owed []state.Owed
	// Rulings has one entry for each of Rules.
	Rulings []Ruling
	// Found are the moves that would keep objects which the plan deletes and makes again. Nothing applies them.
	Found []FoundMove
	// Links are in address order.
	Links []Link
	// StoredLinks lead to roots that a plan of several roots has left out, and so were given stored outputs.
	StoredLinks []Link
	// Exports are what child modules give out. The relevant attributes of a JSON plan take in what they read.
	Exports []Export
	// Exposed are the secrets that are about without their mark, for views to mask.
	Exposed []secret.Text
	// Record is empty until the plan is saved.
	Record Record
	// Nodes is the graph of what depends on what in the configuration.
	Nodes []Node
	// Schedule is what planning proved the plan by. A plan from a file has none, and gets the same one when it is applied.
	Schedule *Schedule `planfile:"-"`
	// LeavesDeletes marks the part of a plan that is applied while its deletes wait for other roots.
	LeavesDeletes bool
	// Folder is where the plan is made or applied, which need not be the same.
	Folder twin.Folder `planfile:"-"`
	// Schemas covers every type in the configuration and in Prior; ProviderSchemas, every provider block.
	Schemas         map[Type]*schema.Resource
	ProviderSchemas map[addr.Provider]*schema.Block
	// Errored marks a plan that is incomplete. It can be shown but not applied.
	Errored bool
}

// Type names a schema.
type Type struct {
	Provider addr.Provider
	Mode     addr.Mode
	Name     string
}

// NodeID is a place in Plan.Nodes. Zero means none: the first node is unused.
type NodeID int32

// Node is an object, or something between objects such as a local or a whole resource. Keeping those makes the edges linear.
type Node struct {
	After []NodeID
	// Soft edges are kept only where they close no loop.
	Soft []NodeID
}

// OutputChange is what becomes of a root output. Before and After have no marks.
type OutputChange struct {
	Name                            string
	Action                          Action
	Before, After                   cty.Value
	BeforeSensitive, AfterSensitive bool
	// Mixed marks an output that reads both instances of a partial run and ones that it leaves out, for which state stands.
	Mixed bool
	// Straddles marks a mixed output that reads a block with no instance in the run. The peers' JSON plans leave it out.
	Straddles bool
	Causes    []Cause
	Drafts    []Draft
}

// FoundMove is one moved block that a configuration lacks.
type FoundMove struct {
	From, To addr.Target
	Objects  int
	// ImportID is set where the provider will not move the object to its new type, so that it must be forgotten and imported.
	ImportID string
	// Rival is the file and line of a moved block that leads to the same place from elsewhere, and so must be mended instead.
	Rival string
}

// Export names the outputs of a child module instance that are not null.
type Export struct {
	Module  addr.ModuleInstance
	Outputs []string
}

// Deferral is a part of the configuration that is left for a later round.
type Deferral struct {
	Addr addr.Target
	// Cause is a sentence, such as "the count of a.b is not known yet".
	Cause string
	// The rest is set only in a plan of several roots. Leaving marks an object that the configuration no longer has.
	Leaving bool
	// Name is the twin.Folder.Name of what a later round may make, where that is known already.
	Name string
}

// Schema is the schema of a change's object.
func (p *Plan) Schema(c *Change) *schema.Resource {
	return p.Schemas[Type{c.Provider.Provider, c.Addr.Mode, c.Addr.Type}]
}

// Change finds an object's change, or nil.
func (p *Plan) Change(a addr.Object) *Change {
	i, found := slices.BinarySearchFunc(p.Changes, a, func(c *Change, a addr.Object) int { return c.Addr.Compare(a) })
	if !found {
		return nil
	}
	return p.Changes[i]
}

// HasChanges reports whether the plan changes anything; it decides -detailed-exitcode.
func (p *Plan) HasChanges() bool {
	return len(p.Invocations) > 0 ||
		p.Mode == RefreshOnly && len(p.Drift) > 0 ||
		slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Action != NoOp || c.Moved() || c.Importing != nil }) ||
		slices.ContainsFunc(p.Outputs, func(o OutputChange) bool { return o.Action != NoOp })
}

// Covers reports whether the plan has decided what becomes of an instance.
func (p *Plan) Covers(a addr.Instance) bool { return p.Change(addr.Object{Instance: a}) != nil }

// NeedsApproval also counts the objects that were not found, as they may only have been looked for in the wrong account.
func (p *Plan) NeedsApproval() bool { return p.HasChanges() || len(p.Missing) > 0 }

// Planned has the planned value of each instance with a change: null, if it is deleted or forgotten.
func (p *Plan) Planned() map[addr.Instance]cty.Value {
	values := make(map[addr.Instance]cty.Value, len(p.Changes))
	for _, c := range p.Changes {
		if c.Addr.Deposed == "" {
			values[c.Addr.Instance] = c.After
		}
	}
	return values
}

// Advances reports whether applying the plan does anything that could make known what is deferred.
func (p *Plan) Advances() bool {
	return slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Action != NoOp && !c.InCheck || c.Moved() || c.Importing != nil })
}

// Workers are the providers that have something to change or read.
func (p *Plan) Workers() []addr.Provider {
	var workers []addr.Provider
	for _, c := range p.Changes {
		if c.Action != NoOp && c.Action != Forget && !slices.Contains(workers, c.Provider.Provider) {
			workers = append(workers, c.Provider.Provider)
		}
	}
	return workers
}
