package main

import (
	"context"
	"os"
	"slices"
	"strings"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
)

func listSchema() *tf.Schema { return schemaOf(optional("name"), stringMap("faults")) }

func (s *server) ValidateListResourceConfig(
	ctx context.Context,
	req *tf.ValidateListResourceConfigRequest,
) (*tf.ValidateListResourceConfigResponse, error) {
	return &tf.ValidateListResourceConfigResponse{Diagnostics: s.validate(ctx, codecOf(listSchema()), req.Config)}, nil
}

// ListResource pays no heed to the limit, which is the client's to keep.
func (s *server) ListResource(ctx context.Context, req *tf.ListResourceRequest) (*tf.ListResourceServerStream, error) {
	config := codecOf(listSchema()).decode(req.Config)
	c := s.begin("list", config)
	defer c.end()
	var results []tf.ListResourceResult
	if diags, _ := c.act(ctx); diags != nil {
		results = append(results, tf.ListResourceResult{Diagnostics: diags})
	}
	files, _ := os.ReadDir(s.path("objects"))
	for _, file := range files {
		r := s.load(strings.TrimSuffix(file.Name(), ".json"))
		if !strings.HasPrefix(r.text("name"), config.text("name")) {
			continue
		}
		result := tf.ListResourceResult{DisplayName: r.text("name"), Identity: identity(r.text("id"))}
		if c.asks("shallow") {
			r["value"] = cty.NullVal(cty.String)
		}
		if req.IncludeResource {
			result.Resource = s.answer(c, r)
		}
		results = append(results, result)
	}
	return &tf.ListResourceServerStream{Results: slices.Values(results)}, nil
}

func generates() bool { return os.Getenv("LOAM_TEST_GENERATES") != "" }

// GenerateResourceConfig writes the zone in capitals, which no client could know to do.
func (s *server) GenerateResourceConfig(
	ctx context.Context,
	req *tf.GenerateResourceConfigRequest,
) (*tf.GenerateResourceConfigResponse, error) {
	r := s.object.decode(req.State)
	c := s.begin("generate", r)
	defer c.end()
	diags, _ := c.act(ctx)
	unset := cty.NullVal(cty.String)
	r = withIDs(r, func(cty.Value) cty.Value { return unset })
	r["output"], r["owner"], r["password_hash"] = unset, unset, unset
	if zone := r.text("zone"); zone != "" {
		r["zone"] = cty.StringVal(strings.ToUpper(zone))
	}
	return &tf.GenerateResourceConfigResponse{Config: s.answer(c, r), Diagnostics: diags}, nil
}
