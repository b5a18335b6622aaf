package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// An apply insists on the private data of its plan, so a client that drops it is caught.
const plannedPrivate, storedPrivate = `{"stage":"planned"}`, `{"stage":"applied"}`

func (s *server) ValidateResourceConfig(
	ctx context.Context,
	req *tf.ValidateResourceConfigRequest,
) (*tf.ValidateResourceConfigResponse, error) {
	if can := req.ClientCapabilities; !s.object.decode(req.Config)["password"].IsNull() && (can == nil || !can.WriteOnlyAttributesAllowed) {
		return &tf.ValidateResourceConfigResponse{Diagnostics: failure("The client does not take write-only arguments.")}, nil
	}
	return &tf.ValidateResourceConfigResponse{Diagnostics: s.validate(ctx, s.object, req.Config)}, nil
}

func (s *server) upgrade(version int64, raw *tf.RawState) (record, []*tf.Diagnostic) {
	data := raw.JSON
	if version == 0 {
		data = bytes.Replace(data, []byte(`"text":`), []byte(`"value":`), 1)
	}
	r, err := s.parse(data)
	if err != nil {
		return nil, failure("The stored object cannot be read: %s.", err)
	}
	return r, nil
}

func (s *server) UpgradeResourceState(_ context.Context, req *tf.UpgradeResourceStateRequest) (*tf.UpgradeResourceStateResponse, error) {
	r, diags := s.upgrade(req.Version, req.RawState)
	return &tf.UpgradeResourceStateResponse{UpgradedState: s.object.encode(r), Diagnostics: diags}, nil
}

func (s *server) UpgradeResourceIdentity(
	_ context.Context,
	req *tf.UpgradeResourceIdentityRequest,
) (*tf.UpgradeResourceIdentityResponse, error) {
	var old struct{ Key, ID string }
	err := json.Unmarshal(req.RawIdentity.JSON, &old)
	return &tf.UpgradeResourceIdentityResponse{UpgradedIdentity: identity(cmp.Or(old.Key, old.ID))}, err
}

func (s *server) MoveResourceState(_ context.Context, req *tf.MoveResourceStateRequest) (*tf.MoveResourceStateResponse, error) {
	if req.SourceTypeName != "test_object" || req.TargetTypeName != "test_other" {
		return &tf.MoveResourceStateResponse{Diagnostics: failure("%s cannot move to %s.", req.SourceTypeName, req.TargetTypeName)}, nil
	}
	r, diags := s.upgrade(req.SourceSchemaVersion, req.SourceState)
	private := req.SourcePrivate
	if os.Getenv("LOAM_TEST_MOVE_DROPS_PRIVATE") != "" {
		private = nil
	}
	return &tf.MoveResourceStateResponse{
		TargetState:    s.object.encode(r),
		TargetPrivate:  private,
		TargetIdentity: identity(r.text("id")),
		Diagnostics:    diags,
	}, nil
}

func (s *server) ImportResourceState(ctx context.Context, req *tf.ImportResourceStateRequest) (*tf.ImportResourceStateResponse, error) {
	id := req.ID
	if req.Identity != nil {
		id = must(msgpack.Unmarshal(req.Identity.IdentityData.MsgPack, cty.Map(cty.String))).AsValueMap()["id"].AsString()
	}
	c := s.begin("import", record{"name": cty.StringVal(id)})
	defer c.end()
	diags, _ := c.act(ctx)
	stub := must(s.parse(must(json.Marshal(map[string]string{"id": id, "name": id}))))
	imported := &tf.ImportedResource{
		TypeName: req.TypeName,
		State:    s.object.encode(stub),
		Identity: identity(id),
		Private:  []byte(storedPrivate),
	}
	return &tf.ImportResourceStateResponse{ImportedResources: []*tf.ImportedResource{imported}, Diagnostics: diags}, nil
}

// answer encodes an object, spoiled as the call asks.
func (s *server) answer(c call, r record) *tf.DynamicValue {
	switch {
	case r == nil || c.asks("null"):
		return s.object.encode(nil)
	case c.asks("mistyped"):
		return pack(cty.StringVal("not an object"))
	case c.asks("unknown"):
		r["output"] = cty.UnknownVal(cty.String)
	case c.asks("invalid") || c.asks("inconsistent"):
		r["value"] = cty.StringVal(r.text("value") + "-altered")
	case c.asks("unstable"):
		r["output"] = cty.StringVal(rand.Text())
	case c.asks("leak"):
		r["password"] = cty.StringVal("leaked")
	}
	return s.object.encode(r)
}

func (s *server) ReadResource(ctx context.Context, req *tf.ReadResourceRequest) (*tf.ReadResourceResponse, error) {
	prior := s.object.decode(req.CurrentState)
	c := s.begin("read", prior)
	defer c.end()
	s.logMeta(c, req.ProviderMeta)
	sleep(ctx, s.setting("read_delay"))
	diags, _ := c.act(ctx)
	r := s.load(prior.text("id"))
	return &tf.ReadResourceResponse{
		NewState:    s.answer(c, r),
		NewIdentity: identity(r.text("id")),
		Private:     req.Private,
		Diagnostics: diags,
	}, nil
}

// withIDs replaces the values of the attributes named id, at any depth.
func withIDs(r record, replace func(id cty.Value) cty.Value) record {
	return must(cty.Transform(cty.ObjectVal(r), func(path cty.Path, v cty.Value) (cty.Value, error) {
		if len(path) > 0 {
			if step, ok := path[len(path)-1].(cty.GetAttrStep); ok && step.Name == "id" {
				return replace(v), nil
			}
		}
		return v, nil
	})).AsValueMap()
}

func (s *server) PlanResourceChange(ctx context.Context, req *tf.PlanResourceChangeRequest) (*tf.PlanResourceChangeResponse, error) {
	prior := s.object.decode(req.PriorState)
	r := s.object.decode(req.ProposedNewState)
	resp := &tf.PlanResourceChangeResponse{
		PlannedState:    req.ProposedNewState,
		PlannedPrivate:  req.PriorPrivate,
		PlannedIdentity: req.PriorIdentity,
	}
	if r == nil {
		resp.Diagnostics, _ = s.callFor("plan_destroy", prior).act(ctx)
		return resp, nil
	}
	c := s.callFor("plan", r)
	unknown := cty.UnknownVal(cty.String)
	resp.Diagnostics, _ = c.act(ctx)
	r["password"] = cty.NullVal(cty.String)
	if zone := prior.text("zone"); generates() && zone != "" && strings.EqualFold(zone, r.text("zone")) {
		r["zone"] = prior["zone"]
	}
	if !maps.EqualFunc(prior, r, cty.Value.RawEquals) {
		r = withIDs(r, func(id cty.Value) cty.Value {
			if id.IsNull() {
				return unknown
			}
			return id
		})
		if prior == nil || !prior["value"].RawEquals(r["value"]) {
			r["output"] = unknown
		}
		if prior == nil {
			r["owner"] = unknown
		}
		if !s.object.decode(req.Config)["password"].IsNull() {
			r["password_hash"] = unknown
		}
		resp.PlannedPrivate = []byte(plannedPrivate)
	}
	// Like real providers, it lists these whether or not they have changed.
	for _, name := range []string{"name", "zone"} {
		resp.RequiresReplace = append(resp.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
	}
	if c.asks("defer") {
		resp.Deferred = &tf.Deferred{Reason: tf.DeferredReasonAbsentPrereq}
	}
	resp.PlannedState = s.answer(c, r)
	resp.UnsafeToUseLegacyTypeSystem = c.asks("legacy") //nolint:staticcheck // it imitates SDKv2, which sets this
	return resp, nil
}

func (s *server) ApplyResourceChange(ctx context.Context, req *tf.ApplyResourceChangeRequest) (*tf.ApplyResourceChangeResponse, error) {
	prior := s.object.decode(req.PriorState)
	r := s.object.decode(req.PlannedState)
	var c call
	switch {
	case r == nil:
		c = s.begin("delete", prior)
	case prior == nil:
		c = s.begin("create", r)
	default:
		c = s.begin("update", r)
	}
	defer c.end()
	s.logMeta(c, req.ProviderMeta)
	resp := &tf.ApplyResourceChangeResponse{
		NewState:                    req.PriorState,
		NewIdentity:                 identity(prior.text("id")),
		Private:                     []byte(storedPrivate),
		UnsafeToUseLegacyTypeSystem: c.asks("legacy"),
	}
	ok := true
	if c.kind == "create" && string(req.PlannedPrivate) != plannedPrivate {
		resp.Diagnostics = failure("The private data of the plan for %s was lost.", c.name)
		ok = false
	} else if !c.asks("linger") {
		resp.Diagnostics, ok = c.act(ctx)
	}
	switch {
	case c.asks("refuse"):
		return &tf.ApplyResourceChangeResponse{Diagnostics: failure("The %s of %s was refused.", c.kind, c.name)}, nil
	case !ok:
		return resp, nil
	case r != nil:
		r = s.complete(r, s.object.decode(req.Config))
		s.save(r)
	case c.asks("partial"):
		r = prior
	default:
		check(os.RemoveAll(s.path("objects", prior.text("id")+".json")))
	}
	if c.asks("linger") {
		resp.Diagnostics, _ = c.act(ctx)
	}
	if c.asks("partial") {
		resp.Diagnostics = append(resp.Diagnostics, failure("The %s of %s was asked to fail halfway.", c.kind, c.name)...)
	}
	resp.NewState, resp.NewIdentity = s.answer(c, r), identity(r.text("id"))
	return resp, nil
}

// complete gives the unknown attributes of a planned object their values.
func (s *server) complete(r, config record) record {
	id := r.text("id")
	if id == "" {
		id = s.newID(r.text("name"))
	}
	results := record{
		"output": r["value"], "owner": cty.StringVal(cmp.Or(s.setting("label"), "default")),
		"password_hash": cty.StringVal(fmt.Sprintf("%x", sha256.Sum256([]byte(config.text("password"))))),
	}
	for name, v := range results {
		if !r[name].IsKnown() {
			r[name] = v
		}
	}
	return withIDs(r, func(v cty.Value) cty.Value {
		if v.IsKnown() {
			return v
		}
		return cty.StringVal(id)
	})
}
