package plan

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
)

// Action is what happens to an object or an output.
type Action uint8

// The actions. Plan files hold their numbers, so new ones go last.
const (
	NoOp Action = iota
	Create
	Read
	Update
	DeleteThenCreate
	CreateThenDelete
	Delete
	Forget
	ForgetThenCreate
)

// Verbs is the action as a JSON plan lists it.
func (a Action) Verbs() []string {
	return [...][]string{
		{"no-op"}, {"create"}, {"read"}, {"update"}, {"delete", "create"}, {"create", "delete"},
		{"delete"}, {"forget"}, {"forget", "create"},
	}[a]
}

// Replaces reports whether a new object takes the place of an old one.
func (a Action) Replaces() bool {
	return a == DeleteThenCreate || a == CreateThenDelete || a == ForgetThenCreate
}

// Creates reports whether a new object is made.
func (a Action) Creates() bool { return a == Create || a.Replaces() }

// Makes reports whether the action gives its instance a new value.
func (a Action) Makes() bool { return a.Creates() || a == Update || a == Read }

// Removes reports whether an object leaves state.
func (a Action) Removes() bool { return a == Delete || a == Forget || a.Replaces() }

// Forgets reports whether an object leaves state and goes on existing.
func (a Action) Forgets() bool { return a == Forget || a == ForgetThenCreate }

// Deletes reports whether an object is destroyed.
func (a Action) Deletes() bool { return a == Delete || a == DeleteThenCreate || a == CreateThenDelete }

// Reason says why an action was chosen, in the words of a JSON plan's action_reason.
type Reason string

// The reasons. Most changes have none.
const (
	ReplaceTainted      Reason = "replace_because_tainted"
	ReplaceRequested    Reason = "replace_by_request"
	ReplaceTriggered    Reason = "replace_by_triggers"
	ReplaceCannotUpdate Reason = "replace_because_cannot_update"

	DeleteNoConfig        Reason = "delete_because_no_resource_config"
	DeleteNoMoveTarget    Reason = "delete_because_no_move_target"
	DeleteNoModule        Reason = "delete_because_no_module"
	DeleteCountIndex      Reason = "delete_because_count_index"
	DeleteEachKey         Reason = "delete_because_each_key"
	DeleteWrongRepetition Reason = "delete_because_wrong_repetition"
	DeleteDisabled        Reason = "delete_because_enabled_false"

	ReadConfigUnknown     Reason = "read_because_config_unknown"
	ReadDependencyPending Reason = "read_because_dependency_pending"
	ReadInCheck           Reason = "read_because_check_nested"
)

// Change is what becomes of one object.
type Change struct {
	Addr addr.Object
	// PrevAddr differs from Addr where the object moved.
	PrevAddr addr.Instance
	Provider addr.ProviderInstance
	Action   Action
	Reason   Reason
	// Before and After are of the schema's type; either may be null. The identities are cty.NilVal where there is none.
	Before, After                 cty.Value
	BeforeIdentity, AfterIdentity cty.Value
	Private                       []byte
	ReplacePaths                  []cty.Path
	Importing                     *Import
	// Adopted marks a create that takes over an object which already exists. Found is that object, as far as the create changes it.
	Adopted bool
	Found   cty.Value
	// TakesAlong names what goes when the object is deleted, and has no change of its own.
	TakesAlong []string
	// Needs are the objects that this one cannot exist without, whatever the configuration says.
	Needs []addr.Instance
	// Former is set for a replacement whose old object is held by another provider instance than Provider.
	Former *Former
	// KeepsOld marks a create-first replacement that leaves the old object deposed, for a later run to delete:
	// objects that this run does not change may still use it.
	KeepsOld bool
	// InCheck marks the read of a check block, which is about the world after all other changes.
	InCheck bool
	// Tentative marks a replacement that happens only if values from another root turn out to differ.
	Tentative bool
	Causes    []Cause
	Drafts    []Draft

	// The next four are what the configuration says, and state will record. An orphan or a deposed object
	// has no dependencies here; Prior has those that order its deletion.
	CreateBeforeDestroy, SkipDestroy bool
	Dependencies                     []addr.Block
	Edges                            []addr.Instance

	// Node is the instance's own node, if the configuration has it; ProviderNode is what its provider depends on.
	Node, ProviderNode NodeID
}

// Moved reports whether the object had another address before.
func (c *Change) Moved() bool { return c.PrevAddr != c.Addr.Instance }

// Overwritten is what to show the object's new value beside: the old one, or what an adoption has found.
func (c *Change) Overwritten() cty.Value {
	if c.Found.Type() != cty.NilType {
		return c.Found
	}
	return c.Before
}

// Former is the provider instance that holds an old object, and the node of what that depends on.
type Former struct {
	Provider addr.ProviderInstance
	Node     NodeID
}

// Holder is the provider instance that has the object as it is before the change.
func (c *Change) Holder() addr.ProviderInstance {
	if c.Former != nil {
		return c.Former.Provider
	}
	return c.Provider
}

// Import says how an object was found. Either ID is set, or Identity is not cty.NilVal.
type Import struct {
	ID       string
	Identity cty.Value
	// Config is the resource block that was generated for it, if one was.
	Config string
}

// CauseKind says where a change comes from.
type CauseKind string

// The kinds of cause. CauseUpstream leads on to another change; the others are origins.
const (
	// CauseUpstream: Argument reads From, which changes. With no Argument, it is replace_triggered_by or depends_on.
	CauseUpstream CauseKind = "upstream"
	// CauseConfig: Argument, at Range, differs from state.
	CauseConfig CauseKind = "configuration"
	// CauseDrift: Argument was changed outside loam or, with no Argument, the object was deleted there.
	CauseDrift CauseKind = "drift"
	// CauseProvider: the provider changes Argument, which the configuration does not set.
	CauseProvider CauseKind = "provider"
	// CauseEarlier: replace_triggered_by names From, which an earlier round or run has changed.
	CauseEarlier CauseKind = "earlier_round"
	// CauseRoot: Argument, an output of a remote state, changes in Root.
	CauseRoot CauseKind = "root"
	// CauseNew: state does not hold the object.
	CauseNew CauseKind = "new"
)

// Cause is one link in the chain from a change back to its origin. A change with none is explained by its Reason.
type Cause struct {
	Kind CauseKind
	// Argument is a top-level attribute or block type of the changed object.
	Argument string
	// Field is the path to the part of Argument that forces a replacement, where the schema does not divide the argument.
	Field string
	// Forces marks an argument that forces the replacement.
	Forces bool
	Range  hcl.Range
	From   addr.Instance
	// FromAttribute is the attribute of From that is read, where that is known.
	FromAttribute string
	Root          string
	// Parts names the fields and elements of Argument that differ.
	Parts []string
	// Edits are the ways from Argument to where it has most likely been changed, each with that place last.
	Edits [][]Hop
}

// Hop is a variable, local or output that a value passes through.
type Hop struct {
	Name string
	// Range is where it gets its value, unless Given says that this is in no file, as in "-var".
	Range hcl.Range
	Given string
	// Default marks a variable that is given no value.
	Default bool
}

// Invocation is one run of an action.
type Invocation struct {
	Action   addr.Instance
	Provider addr.ProviderInstance
	// Config has nulls in place of its ephemeral parts.
	Config cty.Value
	// Settled marks a Config that is known and had no ephemeral part, so that apply need not evaluate it again.
	Settled bool
	// Event is as an action_trigger spells it, or empty for -invoke, which leaves the trigger's other fields zero.
	Event string
	// Trigger is the caller. For -invoke it is set only if the action reads that.
	Trigger addr.Instance
	// Deposed is set if the delete of an old object of the Trigger sets it off.
	Deposed string
	// OnFailure is as an action_trigger spells it, but empty for halt.
	OnFailure string
	// Block and Index are the places of the action_trigger block, and of the action in its list, which is at Range.
	Block, Index int
	Range        hcl.Range
	// Node is what the action's configuration and provider depend on; ProviderNode, its provider alone.
	Node, ProviderNode NodeID
}

// Object is the one whose change sets the action off.
func (in *Invocation) Object() addr.Object {
	return addr.Object{Instance: in.Trigger, Deposed: in.Deposed}
}

// AtDestroy reports whether a delete sets the action off.
func (in *Invocation) AtDestroy() bool {
	return in.Event == "before_destroy" || in.Event == "after_destroy"
}

// Taints reports whether a failure of the action taints its trigger. An object that is yet to be made,
// or is to be deleted, has no use for that.
func (in *Invocation) Taints() bool {
	return in.OnFailure == "taint" && (in.Event == "after_create" || in.Event == "before_update" || in.Event == "after_update")
}
