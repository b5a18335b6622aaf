package schema

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
)

// formatVersion is the first byte of an encoded schema. JSON of the stored types follows.
const formatVersion = 1

type storedResource struct {
	Version         int64       `json:"version,omitzero"`
	Block           storedPart  `json:"block"`
	Identity        *storedPart `json:"identity,omitzero"`
	IdentityVersion int64       `json:"identity_version,omitzero"`
}

// storedPart is a block, a nested block or an attribute.
type storedPart struct {
	Attributes         map[string]storedPart `json:"attributes,omitempty"`
	Blocks             map[string]storedPart `json:"blocks,omitempty"`
	Omitted            string                `json:"omitted,omitzero"`
	Type               *cty.Type             `json:"type,omitzero"`
	Nesting            Nesting               `json:"nesting,omitzero"`
	Min                int                   `json:"min,omitzero"`
	Max                int                   `json:"max,omitzero"`
	Required           bool                  `json:"required,omitzero"`
	Optional           bool                  `json:"optional,omitzero"`
	Computed           bool                  `json:"computed,omitzero"`
	Sensitive          bool                  `json:"sensitive,omitzero"`
	WriteOnly          bool                  `json:"write_only,omitzero"`
	Live               bool                  `json:"live,omitzero"`
	Readiness          bool                  `json:"readiness,omitzero"`
	Description        string                `json:"description,omitzero"`
	Markdown           bool                  `json:"markdown,omitzero"`
	Deprecated         bool                  `json:"deprecated,omitzero"`
	DeprecationMessage string                `json:"deprecation_message,omitzero"`
}

// MarshalBinary encodes the schema in a versioned format.
func (r *Resource) MarshalBinary() ([]byte, error) {
	s := storedResource{Version: r.Version, Block: storeBlock(r.Block), IdentityVersion: r.IdentityVersion}
	if r.Identity != nil {
		s.Identity = new(storeBlock(r.Identity))
	}
	data, err := json.Marshal(s)
	return append([]byte{formatVersion}, data...), err
}

// UnmarshalBinary decodes what MarshalBinary wrote.
func (r *Resource) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != formatVersion {
		return errors.New("the schema is in a format that this version of loam does not know")
	}
	var s storedResource
	if err := json.Unmarshal(data[1:], &s); err != nil {
		return fmt.Errorf("damaged schema: %w", err)
	}
	if !s.Block.whole() || s.Identity != nil && !s.Identity.whole() {
		return errors.New("damaged schema: a part has neither a type nor a nesting mode")
	}
	*r = Resource{Version: s.Version, Block: s.Block.block(), IdentityVersion: s.IdentityVersion}
	if s.Identity != nil {
		r.Identity = s.Identity.block()
	}
	return nil
}

// MarshalBinary encodes the schema in a versioned format.
func (b *Block) MarshalBinary() ([]byte, error) { return (&Resource{Block: b}).MarshalBinary() }

// UnmarshalBinary decodes what MarshalBinary wrote, into a Block that has not been used.
func (b *Block) UnmarshalBinary(data []byte) error {
	var r Resource
	if err := r.UnmarshalBinary(data); err != nil {
		return err
	}
	b.Attributes = r.Block.Attributes
	b.Blocks = r.Block.Blocks
	b.Omitted = r.Block.Omitted
	b.Docs = r.Block.Docs
	return nil
}

func storePart(d Docs, attrs map[string]*Attribute) storedPart {
	s := storedPart{Description: d.Description, Markdown: d.Markdown, Deprecated: d.Deprecated, DeprecationMessage: d.DeprecationMessage}
	s.Attributes = make(map[string]storedPart, len(attrs))
	for name, a := range attrs {
		var part storedPart
		if a.Nested != nil {
			part = storePart(a.Docs, a.Nested.Attributes)
			part.Nesting = a.Nested.Nesting
		} else {
			part = storePart(a.Docs, nil)
			part.Type = &a.Type
		}
		part.Required = a.Required
		part.Optional = a.Optional
		part.Computed = a.Computed
		part.Sensitive = a.Sensitive
		part.WriteOnly = a.WriteOnly
		part.Live = a.Live
		part.Readiness = a.Readiness
		s.Attributes[name] = part
	}
	return s
}

func storeBlock(b *Block) storedPart {
	s := storePart(b.Docs, b.Attributes)
	s.Omitted = b.Omitted
	s.Blocks = make(map[string]storedPart, len(b.Blocks))
	for name, nested := range b.Blocks {
		part := storeBlock(nested.Block)
		part.Nesting = nested.Nesting
		part.Min = nested.MinItems
		part.Max = nested.MaxItems
		s.Blocks[name] = part
	}
	return s
}

func (s storedPart) whole() bool {
	nests := func(p storedPart) bool { return p.Nesting >= NestSingle && p.Nesting <= NestMap && p.whole() }
	for _, a := range s.Attributes {
		if a.Type == nil && !nests(a) {
			return false
		}
	}
	for _, b := range s.Blocks {
		if !nests(b) {
			return false
		}
	}
	return true
}

func (s storedPart) docs() Docs {
	return Docs{Description: s.Description, Markdown: s.Markdown, Deprecated: s.Deprecated, DeprecationMessage: s.DeprecationMessage}
}

func (s storedPart) attributes() map[string]*Attribute {
	attrs := make(map[string]*Attribute, len(s.Attributes))
	for name, p := range s.Attributes {
		a := &Attribute{
			Required:  p.Required,
			Optional:  p.Optional,
			Computed:  p.Computed,
			Sensitive: p.Sensitive,
			WriteOnly: p.WriteOnly,
			Live:      p.Live,
			Readiness: p.Readiness,
			Docs:      p.docs(),
		}
		if p.Type != nil {
			a.Type = *p.Type
		} else {
			a.Nested = &NestedAttributes{Attributes: p.attributes(), Nesting: p.Nesting}
		}
		attrs[name] = a
	}
	return attrs
}

func (s storedPart) block() *Block {
	b := &Block{Attributes: s.attributes(), Blocks: make(map[string]*NestedBlock, len(s.Blocks)), Omitted: s.Omitted, Docs: s.docs()}
	for name, p := range s.Blocks {
		b.Blocks[name] = &NestedBlock{Block: p.block(), Nesting: p.Nesting, MinItems: p.Min, MaxItems: p.Max}
	}
	return b
}
