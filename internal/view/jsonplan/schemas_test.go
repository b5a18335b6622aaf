package jsonplan

import (
	"bytes"
	"encoding/json"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

func TestAClientReadsSchemas(t *testing.T) {
	attrs := map[string]*schema.Attribute{"key": {Type: cty.Set(cty.String), Required: true, Sensitive: true}}
	thing := &schema.Resource{Version: 2, Identity: &schema.Block{Attributes: attrs}, Block: &schema.Block{
		Attributes: map[string]*schema.Attribute{"nested": {Nested: &schema.NestedAttributes{Attributes: attrs, Nesting: schema.NestMap}}},
		Blocks: map[string]*schema.NestedBlock{
			"rule": {Block: &schema.Block{Attributes: attrs}, Nesting: schema.NestList, MaxItems: 1},
		},
	}}
	var out bytes.Buffer
	err := Schemas(&out, map[addr.Provider]project.Description{addr.BuiltinTerraform: {
		Schemas:   &provider.StaticSchemas{Resources: map[addr.Mode]map[string]*schema.Resource{addr.Managed: {"thing": thing}}},
		Functions: map[string]function.Function{"upper": stdlib.UpperFunc},
	}})
	if err != nil {
		t.Fatal(err)
	}
	var read tfjson.ProviderSchemas
	if err := json.Unmarshal(out.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	p := read.Schemas["terraform.io/builtin/terraform"]
	block := p.ResourceSchemas["thing"].Block
	rule := block.NestedBlocks["rule"]
	if key := rule.Block.Attributes["key"]; rule.MaxItems != 1 || !key.Sensitive || !key.AttributeType.Equals(cty.Set(cty.String)) ||
		block.Attributes["nested"].AttributeNestedType.NestingMode != tfjson.SchemaNestingModeMap ||
		!p.ResourceIdentitySchemas["thing"].Attributes["key"].RequiredForImport || p.Functions["upper"].ReturnType != cty.String {
		t.Error(out.String())
	}
}
