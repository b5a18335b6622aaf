package config

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
)

// Resource is a resource, data, ephemeral, action or list block.
type Resource struct {
	Addr addr.Resource
	Repetition
	// Provider is the implied one, at the block's header, unless the block names another.
	Provider ProviderRef
	// Body is what the provider's schema describes: the block less its meta-arguments, or its config block.
	Body                          hcl.Body
	DependsOn                     []hcl.Traversal
	Preconditions, Postconditions []*Rule
	Lifecycle
	Listing
	Provisioners []*Provisioner
	// Check names the check block that holds this data source, if one does.
	Check string
	Range hcl.Range

	// Members, where set, are the block's instances by key, each with a configuration of its own. The block
	// itself then needs only Addr and Range. A Spec document's resources take this form.
	Members map[string]*Resource
	// Borrowed marks an object that is only imported and read. Its Body is not looked at.
	Borrowed bool
	// Origin is stored with the object, for a front end that must later destroy it with no document.
	Origin []byte
}

// Lifecycle holds the settings that only managed resources have.
type Lifecycle struct {
	CreateBeforeDestroy, PreventDestroy hcl.Expression
	// Destroy, if false, has the object forgotten wherever it would be deleted.
	Destroy hcl.Expression
	// IgnoreChanges are relative to the object: each starts with a hcl.TraverseAttr.
	IgnoreChanges      []hcl.Traversal
	IgnoreAll          bool
	ReplaceTriggeredBy []hcl.Expression
	Triggers           []*Trigger
}

// Event is a moment in an object's life at which actions can run.
type Event string

// The events of an action_trigger block.
const (
	BeforeCreate  Event = "before_create"
	AfterCreate   Event = "after_create"
	BeforeUpdate  Event = "before_update"
	AfterUpdate   Event = "after_update"
	BeforeDestroy Event = "before_destroy"
	AfterDestroy  Event = "after_destroy"
)

// OnFailure is what follows when a trigger's action fails.
type OnFailure string

// The values of on_failure. Plan files hold them.
const (
	Halt     OnFailure = ""
	Taint    OnFailure = "taint"
	Continue OnFailure = "continue"
)

// Trigger is an action_trigger block.
type Trigger struct {
	Events    []Event
	Condition hcl.Expression
	Actions   []ActionRef
	OnFailure OnFailure
	Range     hcl.Range
}

// ActionRef is one entry of a trigger's actions.
type ActionRef struct {
	Action addr.Resource
	Key    hcl.Expression
	Range  hcl.Range
}

// Provisioner is a provisioner block.
type Provisioner struct {
	Type string
	// Body lacks when, on_failure and connection.
	Body hcl.Body
	// Connections are the bodies of the resource's connection block and then the provisioner's own,
	// as far as they were written. A later one overrides an earlier one, argument by argument.
	Connections                  []hcl.Body
	OnDestroy, ContinueOnFailure bool
	Range                        hcl.Range
}
