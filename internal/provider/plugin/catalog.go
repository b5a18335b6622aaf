package plugin

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/plugin/wire"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// description is a provider's answers to GetProviderSchema and GetResourceIdentitySchemas, still encoded.
type description struct{ schemas, identities []byte }

// The numbers of the map fields in GetProviderSchema.Response, and of the one field that an action's schema has.
const (
	resourcesField    = 2
	dataSourcesField  = 3
	ephemeralsField   = 8
	listsField        = 9
	stateStoresField  = 10
	actionsField      = 11
	actionSchemaField = 1
	identitiesField   = 1
)

// catalog implements provider.Schemas as an index into a description. A type is decoded when it is first asked for.
type catalog struct {
	config, meta          *schema.Block
	types                 [addr.List + 1]map[string]*lazyType
	identities            map[string][]byte
	functions             map[string]*wire.Function
	traits                provider.Traits
	schemaOptional, moves bool
}

type lazyType struct {
	encoded  []byte
	once     sync.Once
	resource *schema.Resource
}

// scan calls visit with each length-delimited field of a message: its number, its contents, and the whole field.
func scan(message []byte, visit func(n protowire.Number, contents, whole []byte)) error {
	for len(message) > 0 {
		n, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			contents, _ := protowire.ConsumeBytes(message[tag:])
			visit(n, contents, message[:size])
		}
		message = message[size:]
	}
	return nil
}

// member is the contents of one length-delimited field, or nil.
func member(message []byte, number protowire.Number) (found []byte) {
	_ = scan(message, func(n protowire.Number, contents, _ []byte) {
		if n == number {
			found = contents
		}
	})
	return found
}

func mapEntry(entry []byte) (key string, value []byte) {
	return string(member(entry, 1)), member(entry, 2)
}

func newCatalog(d description) (*catalog, error) {
	c := &catalog{identities: map[string][]byte{}}
	for mode := range c.types {
		c.types[mode] = map[string]*lazyType{}
	}
	modes := map[protowire.Number]addr.Mode{
		resourcesField:   addr.Managed,
		dataSourcesField: addr.Data,
		ephemeralsField:  addr.Ephemeral,
		actionsField:     addr.Action,
		listsField:       addr.List,
	}
	var rest, identityRest []byte
	schemasErr := scan(d.schemas, func(n protowire.Number, contents, whole []byte) {
		if mode, ok := modes[n]; ok {
			name, encoded := mapEntry(contents)
			if mode == addr.Action {
				encoded = member(encoded, actionSchemaField)
			}
			c.types[mode][name] = &lazyType{encoded: encoded}
		} else if n != stateStoresField {
			rest = append(rest, whole...)
		}
	})
	identitiesErr := scan(d.identities, func(n protowire.Number, contents, whole []byte) {
		if n == identitiesField {
			name, encoded := mapEntry(contents)
			c.identities[name] = encoded
		} else {
			identityRest = append(identityRest, whole...)
		}
	})
	var head wire.GetProviderSchema_Response
	var identityHead wire.GetResourceIdentitySchemas_Response
	if err := errors.Join(schemasErr, identitiesErr, proto.Unmarshal(rest, &head),
		proto.Unmarshal(identityRest, &identityHead)); err != nil {
		return nil, err
	}
	if diags := diagnostics(append(head.Diagnostics, identityHead.Diagnostics...)); diags.HasErrors() {
		return nil, plainError(diags)
	}
	can := head.ServerCapabilities
	c.traits.PlansDestroy, c.schemaOptional, c.moves = can.GetPlanDestroy(), can.GetGetProviderSchemaOptional(), can.GetMoveResourceState()
	c.traits.GeneratesConfig = can.GetGenerateResourceConfig()
	c.functions = head.Functions
	var r schemaReader
	c.config = r.block(head.Provider.GetBlock())
	if head.ProviderMeta.GetBlock() != nil {
		c.meta = r.block(head.ProviderMeta.Block)
	}
	return c, r.err
}

func (c *catalog) Config() *schema.Block         { return c.config }
func (c *catalog) Meta() *schema.Block           { return c.meta }
func (c *catalog) Traits() provider.Traits       { return c.traits }
func (c *catalog) Types(mode addr.Mode) []string { return slices.Sorted(maps.Keys(c.types[mode])) }

func (c *catalog) FunctionNotes(name string) provider.FunctionNotes {
	f := c.functions[name]
	return provider.FunctionNotes{Summary: f.GetSummary(), DeprecationMessage: f.GetDeprecationMessage()}
}

// Resource is nil too for a type whose schema is malformed.
func (c *catalog) Resource(mode addr.Mode, typeName string) *schema.Resource {
	t := c.types[mode][typeName]
	if t == nil {
		return nil
	}
	t.once.Do(func() {
		var r schemaReader
		var s wire.Schema
		r.note(proto.Unmarshal(t.encoded, &s))
		resource := &schema.Resource{Version: s.Version, Block: r.block(s.Block)}
		if encoded, ok := c.identities[typeName]; ok && mode == addr.Managed {
			var id wire.ResourceIdentitySchema
			r.note(proto.Unmarshal(encoded, &id))
			resource.Identity = r.identity(&id)
			resource.IdentityVersion = id.Version
		}
		if r.err == nil {
			t.resource = resource
		}
	})
	return t.resource
}
