// Package schema holds providers' schemas and the rules that they put on values: decoding, the proposed state and consistency.
package schema

import (
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// Nesting says how the objects of a nested block or attribute are collected.
type Nesting uint8

// The nesting modes of the plugin protocol.
const (
	NestSingle Nesting = iota + 1
	NestGroup
	NestList
	NestSet
	NestMap
)

// Block describes a body. It must not be copied or changed after its first use.
type Block struct {
	Attributes map[string]*Attribute
	Blocks     map[string]*NestedBlock
	// Omitted names a single block whose attribute an object lacks altogether where it would be null.
	// That keeps such an object as it is for engines that do not know the block.
	Omitted string
	Docs

	once  sync.Once
	shape *layout
}

// Docs is what a schema says of a part to people.
type Docs struct {
	Description        string
	Markdown           bool
	Deprecated         bool
	DeprecationMessage string
}

// Attribute describes one argument or result. It has either a Type or Nested attributes.
type Attribute struct {
	Type                                               cty.Type
	Nested                                             *NestedAttributes
	Required, Optional, Computed, Sensitive, WriteOnly bool
	// Live marks a computed attribute that the remote side changes by itself, which is no drift.
	Live bool
	// Readiness marks a computed attribute that is false while the object has been written and does not work yet.
	Readiness bool
	Docs
}

// NestedAttributes describes the attributes nested in an attribute.
type NestedAttributes struct {
	Attributes map[string]*Attribute
	Nesting    Nesting
}

// NestedBlock describes a kind of block within a body.
type NestedBlock struct {
	Block              *Block
	Nesting            Nesting
	MinItems, MaxItems int
	// Computed lets the provider decide these blocks, or leave them unknown, where the configuration has none.
	Computed bool
}

// Resource describes one type of managed resource, data source, ephemeral resource or action.
type Resource struct {
	Version int64
	Block   *Block
	// Identity is nil for a type that has none. Attributes that an import needs are Required, the others Optional.
	Identity        *Block
	IdentityVersion int64
	// Secrets, if set, has the last word on the sensitive parts of an object, for those that no attribute can declare, as in a manifest.
	Secrets func(object cty.Value, marked []cty.Path) []cty.Path
	// Keeps is set for a type whose purpose it is to store a write-only argument.
	Keeps *Keeping
}

// Keeping says that the write-only argument at From is copied to the attribute at To.
type Keeping struct {
	From, To cty.Path
	// AsConfigured is an object with the stored value back in the argument.
	AsConfigured func(object cty.Value) cty.Value
}
