package resource

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/engine/pace"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// Door is what all calls of one phase share.
type Door struct {
	// ctx is not cancelled by an interrupt, as that would lose what the providers have done.
	ctx      context.Context
	observer event.Observer
	slots    chan struct{}
	// paced has a place for each refresh that goes by a window, and so takes no slot.
	paced chan struct{}
}

// NewDoor lets up to parallelism calls be under way at once.
func NewDoor(ctx context.Context, observer event.Observer, parallelism int) *Door {
	return &Door{ctx: ctx, observer: observer, slots: make(chan struct{}, parallelism), paced: make(chan struct{}, pace.Total)}
}

// Shut waits for the calls under way, and lets no other begin.
func (d *Door) Shut() {
	for range cap(d.slots) {
		d.slots <- struct{}{}
	}
	for range cap(d.paced) {
		d.paced <- struct{}{}
	}
}

// ValidateProvider has a provider check its own settings.
func (d *Door) ValidateProvider(p provider.Provider, block *schema.Block, settings Config) hcl.Diagnostics {
	return settings.conceal(&schema.Resource{Block: block}, p.ValidateProvider(d.ctx, settings.Value))
}

// Configure checks a provider instance's settings, and gives them to it.
func (d *Door) Configure(p provider.Provider, block *schema.Block, settings Config) hcl.Diagnostics {
	diags := d.ValidateProvider(p, block, settings)
	if diags.HasErrors() {
		return diags
	}
	return append(diags, settings.conceal(&schema.Resource{Block: block}, p.Configure(d.ctx, settings.Value))...)
}

// call describes one piece of work at a provider.
type call struct {
	// event is reported when the work starts, unless it has no Op.
	event event.Event
	// config, prior and record are what the provider is sent, and so may quote. Each may be zero.
	config Config
	prior  Object
	record *state.Record
	// paced marks a call that has its place in a window.
	paced bool
	// idle marks a wait, which takes no slot.
	idle bool
}

type work func(ctx context.Context, report event.Work) (Object, hcl.Diagnostics)

// begin does the work within a slot and a span, and masks what the provider says. The caller ends the report.
// The work must demand nothing of the evaluator, which may be waiting for the slot.
func (s Subject) begin(c call, do work) (Object, event.Work, hcl.Diagnostics) {
	release, refusal := s.hold()
	if refusal != nil {
		return Object{}, event.Work{}, c.conceal(s.Schema, refusal)
	}
	defer release()
	d := s.Door
	slots := d.slots
	if c.paced {
		slots = d.paced
	}
	if !s.Traits.StateOnly && !c.idle {
		slots <- struct{}{}
		defer func() { <-slots }()
	}
	c.event.Addr = s.At()
	c.event.Provider = s.Server
	ctx, endSpan := d.observer.Begin(d.ctx, c.event.Addr, s.Server)
	var report event.Work
	if c.event.Op != "" {
		report = d.observer.Start(c.event)
	}
	o, diags := do(ctx, report)
	diags = c.conceal(s.Schema, diags)
	d.observer.Secrets.Add(secret.At(s.Addr.Block(), o.Value, s.Exposed(o)))
	if c.event.Op != "" && o.Exists() {
		report = report.Identified(o.Name())
	}
	endSpan(diags)
	return o, report, diags
}

// hold keeps the provider's process running until release is called.
func (s Subject) hold() (release func(), refusal hcl.Diagnostics) {
	if s.Resident == nil {
		return func() {}, nil
	}
	return s.Resident.Release, s.Resident.Hold()
}

// complete is begin for work whose result need not be recorded before its end is reported.
func (s Subject) complete(c call, do work) (Object, hcl.Diagnostics) {
	o, report, diags := s.begin(c, do)
	report.End(diags.HasErrors() && !provider.Defers(diags))
	return o, diags
}

// quietly is complete for work that is not reported and gives no object.
func (s Subject) quietly(c call, do func(ctx context.Context) hcl.Diagnostics) hcl.Diagnostics {
	_, diags := s.complete(c, func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
		return Object{}, do(ctx)
	})
	return diags
}

func (c call) conceal(sch *schema.Resource, diags hcl.Diagnostics) hcl.Diagnostics {
	switch {
	case c.record != nil:
		return concealStored(diags, c.record)
	case c.config.Value.Type() != cty.NilType:
		return c.config.conceal(sch, diags, c.prior)
	}
	return conceal(diags, c.prior)
}

// about is the event for work on an object, which it names if that exists.
func about(op event.Op, o Object) event.Event {
	e := event.Event{Op: op}
	e.IDKey, e.ID = o.Name()
	return e
}
