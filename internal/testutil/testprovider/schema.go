package main

import (
	"context"
	"os"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

type attribute = tf.SchemaAttribute

func optional(name string) *attribute {
	return &attribute{Name: name, Type: tftypes.String, Optional: true}
}
func required(name string) *attribute {
	return &attribute{Name: name, Type: tftypes.String, Required: true}
}
func computed(name string) *attribute {
	return &attribute{Name: name, Type: tftypes.String, Computed: true}
}

func stringMap(name string) *attribute {
	return &attribute{Name: name, Type: tftypes.Map{ElementType: tftypes.String}, Optional: true}
}

func sensitive(a *attribute) *attribute {
	a.Sensitive = true
	return a
}

func schemaOf(attrs ...*attribute) *tf.Schema {
	return &tf.Schema{Block: &tf.SchemaBlock{Attributes: attrs}}
}

func objectSchema(protocol int) *tf.Schema {
	s := schemaOf(
		required("name"),
		optional("zone"),
		optional("value"),
		stringMap("tags"),
		sensitive(optional("secret")),
		stringMap("faults"),
		&attribute{Name: "password", Type: tftypes.String, Optional: true, WriteOnly: true},
		&attribute{Name: "old", Type: tftypes.String, Optional: true, Deprecated: true, DeprecationMessage: "Use value."},
		computed("id"),
		computed("output"),
		computed("owner"),
		computed("password_hash"),
	)
	s.Version = 1
	s.Block.BlockTypes = []*tf.SchemaNestedBlock{
		{
			TypeName: "rule",
			Nesting:  tf.SchemaNestedBlockNestingModeList,
			Block:    schemaOf(&attribute{Name: "port", Type: tftypes.Number, Required: true}, computed("id")).Block,
		},
		{TypeName: "member", Nesting: tf.SchemaNestedBlockNestingModeSet, Block: schemaOf(required("name"), computed("id")).Block},
	}
	if protocol == 6 {
		settings := &tf.SchemaObject{Nesting: tf.SchemaObjectNestingModeSingle, Attributes: []*attribute{optional("mode"), computed("id")}}
		s.Block.Attributes = append(s.Block.Attributes, &attribute{Name: "settings", Optional: true, NestedType: settings})
	}
	return s
}

func providerSchema() *tf.Schema {
	label := optional("label")
	if os.Getenv("LOAM_TEST_REQUIRE_LABEL") != "" {
		label = required("label")
	}
	return schemaOf(optional("dir"), label, sensitive(optional("token")), optional("read_delay"), stringMap("faults"))
}

func metaSchema() *tf.Schema { return schemaOf(optional("module")) }

func lookupSchema() *tf.Schema {
	return schemaOf(required("name"), optional("value"), stringMap("faults"), computed("output"), sensitive(computed("token")),
		&attribute{Name: "ids", Type: tftypes.List{ElementType: tftypes.String}, Computed: true})
}

func leaseSchema() *tf.Schema {
	return schemaOf(required("name"), optional("value"), optional("renew_after"), stringMap("faults"), computed("token"))
}

func notifySchema() *tf.Schema {
	return schemaOf(required("name"), stringMap("faults"),
		&attribute{Name: "messages", Type: tftypes.List{ElementType: tftypes.String}, Optional: true},
		&attribute{Name: "password", Type: tftypes.String, Optional: true, WriteOnly: true})
}

func functions() map[string]*tf.Function {
	return map[string]*tf.Function{"join": {
		Summary:           "Join",
		Description:       "Joins strings.",
		Parameters:        []*tf.FunctionParameter{{Name: "separator", Type: tftypes.String}},
		VariadicParameter: &tf.FunctionParameter{Name: "parts", Type: tftypes.String},
		Return:            &tf.FunctionReturn{Type: tftypes.String},
	}}
}

func schemaRequired() bool { return os.Getenv("LOAM_TEST_SCHEMA_REQUIRED") != "" }

func (s *server) GetProviderSchema(context.Context, *tf.GetProviderSchemaRequest) (*tf.GetProviderSchemaResponse, error) {
	s.described.Store(true)
	return &tf.GetProviderSchemaResponse{
		ServerCapabilities: &tf.ServerCapabilities{
			PlanDestroy:               true,
			MoveResourceState:         true,
			GenerateResourceConfig:    generates(),
			GetProviderSchemaOptional: !schemaRequired(),
		},
		Provider:                 providerSchema(),
		ProviderMeta:             metaSchema(),
		ResourceSchemas:          map[string]*tf.Schema{"test_object": objectSchema(s.protocol), "test_other": objectSchema(s.protocol)},
		DataSourceSchemas:        map[string]*tf.Schema{"test_lookup": lookupSchema()},
		EphemeralResourceSchemas: map[string]*tf.Schema{"test_lease": leaseSchema()},
		ActionSchemas:            map[string]*tf.ActionSchema{"test_notify": {Schema: notifySchema()}},
		ListResourceSchemas:      map[string]*tf.Schema{"test_object": listSchema()},
		Functions:                functions(),
	}, nil
}

func (s *server) GetFunctions(context.Context, *tf.GetFunctionsRequest) (*tf.GetFunctionsResponse, error) {
	all := functions()
	if s.config.Load() != nil {
		all["labelled"] = all["join"]
	}
	return &tf.GetFunctionsResponse{Functions: all}, nil
}

func (s *server) GetResourceIdentitySchemas(
	context.Context,
	*tf.GetResourceIdentitySchemasRequest,
) (*tf.GetResourceIdentitySchemasResponse, error) {
	id := &tf.ResourceIdentitySchema{
		Version:            1,
		IdentityAttributes: []*tf.ResourceIdentitySchemaAttribute{{Name: "id", Type: tftypes.String, RequiredForImport: true}},
	}
	return &tf.GetResourceIdentitySchemasResponse{
		IdentitySchemas: map[string]*tf.ResourceIdentitySchema{"test_object": id, "test_other": id},
	}, nil
}
