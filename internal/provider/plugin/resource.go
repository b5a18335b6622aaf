package plugin

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/plugin/wire"
)

func (k *call) notNewer(what string, stored, current int64) {
	if stored > current && !k.diags.HasErrors() {
		k.fail("State is newer than the provider",
			"This %s was stored with %s version %d, and the installed %s knows only up to %d. Select a newer version of the provider.",
			k.typeName, what, stored, k.provider, current)
	}
}

func (c *client) Upgrade(ctx context.Context, stored provider.Stored) (provider.Snapshot, hcl.Diagnostics) {
	k := c.about(addr.Managed, stored.Type)
	k.notNewer("schema", stored.Version, k.Version)
	raw := &wire.RawState{Json: stored.JSON, Flatmap: stored.Flatmap}
	if stored.Version == k.Version {
		raw.Json = provider.StripRemoved(raw.Json, k.Block.ImpliedType())
	}
	var answer wire.UpgradeResourceState_Response
	if !k.send(ctx, "UpgradeResourceState",
		&wire.UpgradeResourceState_Request{TypeName: stored.Type, Version: stored.Version, RawState: raw}, &answer) {
		return provider.Snapshot{}, k.diags
	}
	obj := k.settled(answer.UpgradedState, stored.Private, nil)
	if obj.Value.IsNull() && !k.diags.HasErrors() {
		k.invalid("upgraded a stored object to nothing")
	}
	obj.Identity = k.upgradeIdentity(ctx, stored)
	return obj, k.diags
}

func (k *call) upgradeIdentity(ctx context.Context, stored provider.Stored) cty.Value {
	if k.Identity == nil || len(stored.Identity) == 0 || string(stored.Identity) == "null" {
		return cty.NilVal
	}
	if stored.IdentityVersion == k.IdentityVersion {
		ty := k.Identity.ImpliedType()
		v, err := value.FromJSON(provider.StripRemoved(stored.Identity, ty), ty)
		if err != nil {
			k.fail("Invalid object in state", "The stored identity of this %s cannot be read: %s.", k.typeName, value.ErrorText(err))
		}
		return v
	}
	k.notNewer("identity", stored.IdentityVersion, k.IdentityVersion)
	request := &wire.UpgradeResourceIdentity_Request{
		TypeName:    stored.Type,
		Version:     stored.IdentityVersion,
		RawIdentity: &wire.RawState{Json: stored.Identity},
	}
	var answer wire.UpgradeResourceIdentity_Response
	if !k.send(ctx, "UpgradeResourceIdentity", request, &answer) {
		return cty.NilVal
	}
	return k.decodeIdentity(answer.UpgradedIdentity)
}

func (c *client) Move(
	ctx context.Context,
	from addr.Provider,
	stored provider.Stored,
	typeName string,
) (provider.Snapshot, hcl.Diagnostics) {
	if !c.catalog.moves {
		return provider.Unsupported{}.Move(ctx, from, stored, typeName)
	}
	k := c.about(addr.Managed, typeName)
	request := &wire.MoveResourceState_Request{
		SourceProviderAddress: from.String(), SourceTypeName: stored.Type, SourceSchemaVersion: stored.Version,
		SourceState: &wire.RawState{Json: stored.JSON, Flatmap: stored.Flatmap}, SourcePrivate: stored.Private, TargetTypeName: typeName,
	}
	if len(stored.Identity) > 0 {
		request.SourceIdentity = &wire.RawState{Json: stored.Identity}
		request.SourceIdentitySchemaVersion = stored.IdentityVersion
	}
	var answer wire.MoveResourceState_Response
	if !k.send(ctx, "MoveResourceState", request, &answer) {
		return provider.Snapshot{}, k.diags
	}
	obj := k.settled(answer.TargetState, answer.TargetPrivate, answer.TargetIdentity)
	if obj.Value.IsNull() && !k.diags.HasErrors() {
		k.invalid("moved an object to nothing")
	}
	return obj, k.diags
}

func (c *client) Read(ctx context.Context, req provider.ReadRequest) (provider.Snapshot, hcl.Diagnostics) {
	k := c.about(addr.Managed, req.Type)
	request := &wire.ReadResource_Request{
		TypeName:           req.Type,
		CurrentState:       k.encode(req.Prior.Value),
		Private:            req.Prior.Private,
		CurrentIdentity:    k.encodeIdentity(req.Prior.Identity),
		ProviderMeta:       k.encodeMeta(req.Meta),
		ClientCapabilities: c.capabilities(ctx),
	}
	var answer wire.ReadResource_Response
	if !k.send(ctx, "ReadResource", request, &answer) {
		return provider.Snapshot{}, k.diags
	}
	obj := k.settled(answer.NewState, answer.Private, answer.NewIdentity)
	return obj, k.diags
}

func (c *client) Plan(ctx context.Context, req provider.PlanRequest) (provider.Planned, hcl.Diagnostics) {
	k := c.about(addr.Managed, req.Type)
	if req.Proposed.IsNull() && !c.catalog.traits.PlansDestroy {
		return provider.Planned{
			Snapshot: provider.Snapshot{
				Value:    cty.NullVal(k.Block.ImpliedType()),
				Private:  req.Prior.Private,
				Identity: req.Prior.Identity,
			},
		}, k.diags
	}
	request := &wire.PlanResourceChange_Request{
		TypeName:           req.Type,
		PriorState:         k.encode(req.Prior.Value),
		PriorPrivate:       req.Prior.Private,
		PriorIdentity:      k.encodeIdentity(req.Prior.Identity),
		ProposedNewState:   k.encode(req.Proposed),
		Config:             k.encode(req.Config),
		ProviderMeta:       k.encodeMeta(req.Meta),
		ClientCapabilities: c.capabilities(ctx),
	}
	if promised, applying := provider.Applying(ctx); applying && request.ClientCapabilities.StorePlannedPrivate {
		request.PlannedPrivate = promised.Private
	}
	var answer wire.PlanResourceChange_Response
	if !k.send(ctx, "PlanResourceChange", request, &answer) {
		return provider.Planned{}, k.diags
	}
	plan := provider.Planned{
		Snapshot: k.object(answer.PlannedState, answer.PlannedPrivate, answer.PlannedIdentity),
		Legacy:   answer.LegacyTypeSystem,
	}
	for _, path := range answer.RequiresReplace {
		plan.RequiresReplace = append(plan.RequiresReplace, pathOf(path))
	}
	return plan, k.diags
}

// Apply decodes the answer even if it holds errors, because the object may exist all the same.
// A refusal that names no object gives a null one, which tells it from a call that was cut off.
func (c *client) Apply(ctx context.Context, req provider.ApplyRequest) (provider.Applied, hcl.Diagnostics) {
	k := c.about(addr.Managed, req.Type)
	request := &wire.ApplyResourceChange_Request{
		TypeName:        req.Type,
		PriorState:      k.encode(req.Prior),
		Config:          k.encode(req.Config),
		ProviderMeta:    k.encodeMeta(req.Meta),
		PlannedState:    k.encode(req.Planned.Value),
		PlannedPrivate:  req.Planned.Private,
		PlannedIdentity: k.encodeIdentity(req.Planned.Identity),
	}
	var answer wire.ApplyResourceChange_Response
	k.send(ctx, "ApplyResourceChange", request, &answer)
	if k.unanswered {
		return provider.Applied{}, k.diags
	}
	obj := k.object(answer.NewState, answer.Private, answer.NewIdentity)
	return provider.Applied{Snapshot: obj, Legacy: answer.LegacyTypeSystem}, k.diags
}

func (c *client) Import(ctx context.Context, typeName, id string, identity cty.Value) ([]provider.Imported, hcl.Diagnostics) {
	k := c.about(addr.Managed, typeName)
	if k.Identity == nil && !identity.IsNull() {
		k.fail("Unsupported import", "%s has no identity. Import it by id.", typeName)
	}
	request := &wire.ImportResourceState_Request{
		TypeName:           typeName,
		Id:                 id,
		Identity:           k.encodeIdentity(identity),
		ClientCapabilities: c.capabilities(ctx),
	}
	var answer wire.ImportResourceState_Response
	if !k.send(ctx, "ImportResourceState", request, &answer) {
		return nil, k.diags
	}
	var found []provider.Imported
	for _, w := range answer.ImportedResources {
		stub := c.about(addr.Managed, w.TypeName)
		if !stub.diags.HasErrors() {
			found = append(found, provider.Imported{Type: w.TypeName, Snapshot: stub.object(w.State, w.Private, w.Identity)})
		}
		k.diags = append(k.diags, stub.diags...)
	}
	return found, k.diags
}

func (c *client) GenerateConfig(ctx context.Context, typeName string, object cty.Value) (cty.Value, hcl.Diagnostics) {
	k := c.about(addr.Managed, typeName)
	request := &wire.GenerateResourceConfig_Request{TypeName: typeName, State: k.encode(object)}
	var answer wire.GenerateResourceConfig_Response
	if !k.send(ctx, "GenerateResourceConfig", request, &answer) {
		return cty.NilVal, k.diags
	}
	arguments := k.decode(answer.Config, k.Block)
	if !k.diags.HasErrors() && (arguments.IsNull() || !value.Known(arguments)) {
		k.invalid("generated a configuration that is null or unknown")
	}
	return arguments, k.diags
}
