package resource

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/pace"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state"
)

func stored(typeName string, r *state.Record) provider.Stored {
	return provider.Stored{
		Type: typeName, Version: r.SchemaVersion, JSON: r.Attrs, Flatmap: r.Flatmap,
		Private: r.Private, Identity: r.Identity, IdentityVersion: r.IdentityVersion,
	}
}

// Upgrade decodes a record into the provider's current schema.
func (s Subject) Upgrade(record *state.Record) (Object, hcl.Diagnostics) {
	if record.SchemaVersion > s.Schema.Version {
		return Object{}, diag.Error(nil, "State is newer than the provider",
			"%s was stored with schema version %d, and the installed %s knows only up to %d. Install a newer version of the provider.",
			s.Addr, record.SchemaVersion, s.Server.Provider, s.Schema.Version)
	}
	return s.complete(call{record: record}, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		o, diags := s.Provider.Upgrade(ctx, stored(s.Addr.Type, record))
		return s.accept(o, record.Sensitive, diags, "Provider produced an invalid upgrade", true)
	})
}

// Move decodes a record that a moved block brings from another type or provider. The mover need not be configured.
func (s Subject) Move(mover provider.Provider, fromType string, record *state.Record) (Object, hcl.Diagnostics) {
	return s.complete(call{record: record}, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		o, diags := mover.Move(ctx, record.Provider.Provider, stored(fromType, record), s.Addr.Type)
		return s.accept(o, record.Sensitive, diags, "Provider produced an invalid move", true)
	})
}

// Refresh reads an object again. The result does not exist if the object is gone.
func (s Subject) Refresh(prior Object) (Object, hcl.Diagnostics) {
	if s.Window != nil && !s.Traits.StateOnly {
		return s.refreshPaced(prior)
	}
	return s.complete(
		call{event: about(event.Refresh, prior), prior: prior},
		func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
			return s.read(ctx, prior)
		},
	)
}

func (s Subject) refreshPaced(prior Object) (Object, hcl.Diagnostics) {
	read := func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) { return s.read(ctx, prior) }
	// The window would take a restart for a slow read.
	release, refusal := s.hold()
	if refusal != nil {
		return Object{}, refusal
	}
	defer release()
	turn := s.Window.Begin(s.Addr.Type)
	defer func() {
		for turn != nil { // only after a panic
			turn = turn.End(pace.Failed)
		}
	}()
	o, report, diags := s.begin(call{event: about(event.Refresh, prior), prior: prior, paced: true}, read)
	turn = turn.End(outcomeOf(o, diags))
	if turn != nil {
		o, _, diags = s.begin(call{prior: prior, paced: true}, read)
		turn = turn.End(outcomeOf(o, diags))
	}
	report.End(outcomeOf(o, diags) == pace.Failed)
	return o, diags
}

func outcomeOf(o Object, diags hcl.Diagnostics) pace.Outcome {
	switch {
	case provider.Defers(diags):
		return pace.Found
	case diags.HasErrors():
		return pace.Failed
	case !o.Exists():
		return pace.Gone
	}
	return pace.Found
}

// Probe is a Refresh that is not reported.
func (s Subject) Probe(prior Object) (Object, hcl.Diagnostics) {
	return s.complete(call{prior: prior}, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		return s.read(ctx, prior)
	})
}

func (s Subject) read(ctx context.Context, prior Object) (Object, hcl.Diagnostics) {
	o, diags := s.Provider.Read(ctx, provider.ReadRequest{Type: s.Addr.Type, Prior: prior.Snapshot, Meta: s.Meta})
	sensitive := prior.Sensitive
	if !diags.HasErrors() && !o.Value.IsNull() {
		o.Value = s.Schema.Block.Normalize(o.Value)
		sensitive = append(s.liveCopies(prior, o.Value), sensitive...)
	}
	return s.accept(o, sensitive, diags, invalidObject, false)
}

const invalidObject = "Provider produced invalid object"

// ReadData validates and reads a data source.
func (s Subject) ReadData(config Config) (Object, hcl.Diagnostics) {
	return s.complete(
		call{event: event.Event{Op: event.Read}, config: config},
		func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
			diags := s.validate(ctx, config)
			if diags.HasErrors() {
				return Object{}, diags
			}
			v, more := s.Provider.ReadData(provider.WithReader(ctx, s.Addr), s.Addr.Type, config.Value, s.Meta)
			var unmarked []cty.Path
			if !more.HasErrors() {
				v, unmarked, _ = value.Unmark(v) // only a built-in provider can mark
			}
			o, diags := s.accept(provider.Snapshot{Value: v}, config.Sensitive, append(diags, more...), invalidObject, true)
			o.Unmarked = unmarked
			return o, diags
		},
	)
}

func (s Subject) accept(
	o provider.Snapshot,
	sensitive []cty.Path,
	diags hcl.Diagnostics,
	summary string,
	needed bool,
) (Object, hcl.Diagnostics) {
	switch {
	case diags.HasErrors():
		return Object{}, diags
	case o.Value.IsNull() && needed:
		return Object{}, append(diags, s.fault(summary, "gave back nothing.")...)
	case o.Value.IsNull():
		return s.None(), diags
	case !value.Known(o.Value):
		return Object{}, append(diags, s.fault(summary, "gave back unknown values for an object that exists.")...)
	}
	if fault := s.noWriteOnly(o.Value, summary); fault != nil {
		return Object{}, append(diags, fault...)
	}
	return WithSecrets(s.Schema, o, sensitive), diags
}

// Import finds an existing object by its id or, if that is not cty.NilVal, its identity.
func (s Subject) Import(id string, identity cty.Value) (Object, hcl.Diagnostics) {
	e := event.Event{Op: event.Import, IDKey: "id", ID: id}
	return s.complete(call{event: e}, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		return s.find(ctx, id, identity)
	})
}

func (s Subject) find(ctx context.Context, id string, identity cty.Value) (Object, hcl.Diagnostics) {
	found, diags := s.Provider.Import(ctx, s.Addr.Type, id, identity)
	if diags.HasErrors() {
		return Object{}, diags
	}
	var stubs []provider.Snapshot
	for _, f := range found {
		if f.Type == s.Addr.Type && !f.Value.IsNull() {
			stubs = append(stubs, f.Snapshot)
		}
	}
	if len(stubs) > 1 {
		return Object{}, append(diags, diag.Error(nil, "Import found several objects",
			"The provider found %d objects for %s, which can hold one. Import them one by one.", len(stubs), s.Addr)...)
	}
	if len(stubs) == 1 {
		stubs[0].Value = s.Schema.Block.NullWriteOnly(stubs[0].Value)
		o, more := s.read(ctx, Object{Snapshot: stubs[0]})
		diags = append(diags, more...)
		if o.Exists() || more.HasErrors() {
			return o, diags
		}
	}
	return Object{}, append(diags, diag.Error(nil, "Nothing to import",
		"The provider found no object for %s. Check the id, and the provider's account and region.", s.Addr)...)
}

// Drifted reports whether two readings of an object differ in more than its live attributes.
func (s Subject) Drifted(recorded, current Object) bool {
	if value.Equal(recorded.Value, current.Value) {
		return false
	}
	return slices.ContainsFunc(Differences(recorded.Value, current.Value), func(name string) bool {
		attribute := s.Schema.Block.Attributes[name]
		return attribute == nil || !attribute.Live
	})
}
