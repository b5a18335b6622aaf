// Package provider is the interface through which the engine calls providers, and the pool of running ones.
package provider

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// Provider is one instance of a provider, safe for concurrent use. Values cross it without marks.
// A diagnostic about one argument has an AttributePath as its Extra, and no Subject.
type Provider interface {
	ValidateProvider(ctx context.Context, config cty.Value) hcl.Diagnostics
	Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) hcl.Diagnostics
	Configure(ctx context.Context, config cty.Value) hcl.Diagnostics

	// Upgrade decodes a stored object, identity included, into the current schema.
	Upgrade(ctx context.Context, stored Stored) (Snapshot, hcl.Diagnostics)
	// Move turns a stored object of another type into one of typeName.
	Move(ctx context.Context, from addr.Provider, stored Stored, typeName string) (Snapshot, hcl.Diagnostics)
	// Read answers with a null Value if the object is gone.
	Read(ctx context.Context, req ReadRequest) (Snapshot, hcl.Diagnostics)
	Plan(ctx context.Context, req PlanRequest) (Planned, hcl.Diagnostics)
	// Apply answers with cty.NilVal as the Value if no reply came, and with null if the reply had no object.
	Apply(ctx context.Context, req ApplyRequest) (Applied, hcl.Diagnostics)
	// Import answers with stubs, which need a Read. Either id or identity is given.
	Import(ctx context.Context, typeName, id string, identity cty.Value) ([]Imported, hcl.Diagnostics)
	ReadData(ctx context.Context, typeName string, config, meta cty.Value) (cty.Value, hcl.Diagnostics)

	// ValidateList checks a list block: its config block, include_resource and limit.
	ValidateList(ctx context.Context, typeName string, config, objects, limit cty.Value) hcl.Diagnostics
	List(ctx context.Context, req ListRequest) ([]Listed, hcl.Diagnostics)
	// GenerateConfig gives the arguments that describe an object. It is only for a provider with that trait.
	GenerateConfig(ctx context.Context, typeName string, object cty.Value) (cty.Value, hcl.Diagnostics)

	OpenEphemeral(ctx context.Context, typeName string, config cty.Value) (cty.Value, Lease, hcl.Diagnostics)
	RenewEphemeral(ctx context.Context, typeName string, private []byte) (Lease, hcl.Diagnostics)
	CloseEphemeral(ctx context.Context, typeName string, private []byte) hcl.Diagnostics

	PlanAction(ctx context.Context, typeName string, config cty.Value) hcl.Diagnostics
	InvokeAction(ctx context.Context, typeName string, config cty.Value, progress func(message string)) hcl.Diagnostics

	// ConfiguredFunctions are those that the instance offers once it is configured, which may be more than its package has.
	// The error is ErrUnsettled if a part of the configuration was unknown.
	ConfiguredFunctions(ctx context.Context) (map[string]function.Function, error)

	// Stop asks the calls under way to end soon. They still answer.
	Stop(ctx context.Context) error
	// Close ends the instance and its process. It may be called more than once.
	Close() error
}

// Schemas describes a provider package. Types are decoded on first use, as large providers have thousands.
type Schemas interface {
	// Config is the schema of the provider block, never nil.
	Config() *schema.Block
	// Meta is the schema of provider_meta, or nil.
	Meta() *schema.Block
	// Resource is nil if the provider has no such type.
	Resource(mode addr.Mode, typeName string) *schema.Resource
	Types(mode addr.Mode) []string
	Traits() Traits
	FunctionNotes(name string) FunctionNotes
}

// ErrUnsettled means that an answer would depend on settings that are not known yet.
var ErrUnsettled = errors.New("the provider's configuration is not known yet")

// FunctionNotes are what a provider says of a function besides its signature and description.
type FunctionNotes struct{ Summary, DeprecationMessage string }

// Traits are what the engine must know of a provider beyond its schemas.
type Traits struct {
	// PlansDestroy means that a delete is planned by the provider too.
	PlansDestroy bool
	// GeneratesConfig means that the provider can tell which arguments describe an object.
	GeneratesConfig bool
	// StateOnly means that the provider's objects exist nowhere but in state, so none can be left untracked,
	// and that its calls do not wait on anything.
	StateOnly bool
	// FindsByName means that a create takes over an object of its name which an earlier try has made.
	FindsByName bool
	// FieldPrefix leads to the document within an object, relative to which users name its fields.
	FieldPrefix string
}

// Source is how the engine reaches providers. Pool implements it.
type Source interface {
	Schemas(ctx context.Context, p addr.Provider) (Schemas, error)
	// Functions are the provider's functions, by their bare names.
	Functions(ctx context.Context, p addr.Provider) (map[string]function.Function, error)
	// Shared lends an instance for calls that need no configuration: validation and moves. The caller does not close it.
	Shared(ctx context.Context, p addr.Provider) (Provider, error)
	// Open gives an instance of the caller's own, to configure once and to close.
	Open(ctx context.Context, p addr.Provider) (Provider, error)
}

// AttributePath is the Extra of a diagnostic that concerns one part of a configuration.
type AttributePath cty.Path

// Stored is an object as state holds it.
type Stored struct {
	Type            string
	Version         int64
	JSON            []byte
	Flatmap         map[string]string
	Private         []byte
	Identity        []byte
	IdentityVersion int64
}

// Snapshot is a remote object as its provider describes it. Identity is cty.NilVal if there is none.
type Snapshot struct {
	Value    cty.Value
	Private  []byte
	Identity cty.Value
}

// ReadRequest asks for the present state of an object. Here and below, a Meta of cty.NilVal is sent as a typed null.
type ReadRequest struct {
	Type  string
	Prior Snapshot
	Meta  cty.Value
}

// PlanRequest asks what an object will become. Prior.Value is null for a create; Proposed and Config are for a delete.
type PlanRequest struct {
	Type                   string
	Prior                  Snapshot
	Proposed, Config, Meta cty.Value
}

// Planned is a provider's answer to a PlanRequest.
type Planned struct {
	Snapshot
	RequiresReplace []cty.Path
	// Legacy marks a provider on SDKv2, whose answers cannot be held to the usual checks.
	Legacy bool
	// Adopts, unless it is cty.NilVal, is the object that a create will take over, as far as that changes it.
	// Only in-process providers set it.
	Adopts cty.Value
}

// ApplyRequest asks for a planned change to be made.
type ApplyRequest struct {
	Type                string
	Planned             Snapshot
	Prior, Config, Meta cty.Value
}

// Applied is a provider's answer to an ApplyRequest.
type Applied struct {
	Snapshot
	Legacy bool
	// Unsettled marks an object that exists but is not ready for what depends on it. Only an Awaiter sets it.
	Unsettled bool
}

// Imported is one object that an import found.
type Imported struct {
	Type string
	Snapshot
}

// ListRequest asks for the objects of a type that exist, at most Limit of them.
type ListRequest struct {
	Type   string
	Config cty.Value
	Limit  int64
	// Objects asks for their values as well as their identities.
	Objects bool
}

// Listed is one object that a list found. Its Value is null unless that was asked for.
type Listed struct {
	// Name is for people.
	Name string
	Snapshot
}

// Lease is what keeps an ephemeral resource open. A zero RenewAt means that it needs no renewing.
type Lease struct {
	Private []byte
	RenewAt time.Time
}
