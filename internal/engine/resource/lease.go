package resource

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/provider"
)

// minRenewal keeps a provider whose leases are always overdue from being called without pause.
const minRenewal = 50 * time.Millisecond

// Lease is an open ephemeral resource. It renews itself until it is closed.
type Lease struct {
	// Value has its marks. It is cty.NilVal if the provider's answer cannot be used.
	Value cty.Value

	subject Subject
	secrets call
	terms   provider.Lease
	// diags belong to the renewals until those have stopped.
	diags    hcl.Diagnostics
	stop     chan struct{}
	renewing spawn.Group

	mu      sync.Mutex
	lapsed  bool
	onLapse func()
}

// Open validates and opens an ephemeral resource. Where there is a lease, even with errors, the caller closes it.
func (s Subject) Open(config Config) (*Lease, hcl.Diagnostics) {
	var l *Lease
	_, diags := s.complete(
		call{event: event.Event{Op: event.Open}, config: config},
		func(ctx context.Context, _ event.Work) (Object, hcl.Diagnostics) {
			diags := s.validate(ctx, config)
			if diags.HasErrors() {
				return Object{}, diags
			}
			v, terms, more := s.Provider.OpenEphemeral(ctx, s.Addr.Type, config.Value)
			diags = append(diags, more...)
			if diags.HasErrors() {
				return Object{}, diags
			}
			if s.Resident != nil {
				s.Resident.Stay()
			}
			l = &Lease{subject: s, secrets: call{config: config}, terms: terms, stop: make(chan struct{})}
			return Object{}, append(diags, l.accept(v)...)
		},
	)
	if l != nil {
		l.renewing.Go(l.renew)
	}
	return l, diags
}

func (l *Lease) accept(v cty.Value) hcl.Diagnostics {
	s := l.subject
	config := l.secrets.config
	if v.IsNull() || !value.Known(v) {
		return diag.Error(nil, invalidObject, "%s opened %s but did not give all its values.", s.Server.Provider, s.Addr)
	}
	l.Value = WithSecrets(s.Schema, provider.Snapshot{Value: v}, config.Sensitive).Marked().Mark(value.Ephemeral)
	// All that the provider has filled in is secret.
	l.secrets.prior.Value = v
	for _, name := range Differences(config.Value, v) {
		l.secrets.prior.Sensitive = append(l.secrets.prior.Sensitive, cty.GetAttrPath(name))
	}
	return nil
}

// Watch has a function called if a renewal fails, in place of any earlier one. It reports false if one has failed already.
func (l *Lease) Watch(onLapse func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.onLapse = onLapse
	return !l.lapsed
}

func (l *Lease) lapse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lapsed = true
	if l.onLapse != nil {
		l.onLapse()
	}
}

func (l *Lease) renew() {
	s := l.subject
	for !l.terms.RenewAt.IsZero() {
		select {
		case <-time.After(max(time.Until(l.terms.RenewAt), minRenewal)):
		case <-l.stop:
			return
		}
		report := l.start(event.Renew)
		next, diags := s.Provider.RenewEphemeral(s.Door.ctx, s.Addr.Type, l.terms.Private)
		diags = l.note(diags)
		if diags.HasErrors() {
			l.lapse()
			// The error itself comes with the others, when the changes under way have ended.
			first := diag.Errors(diags)[0]
			report.Say(strings.Join(strings.Fields(first.Summary+": "+first.Detail), " ") + " Nothing more that reads it is begun.")
			report.End(true)
			return
		}
		l.terms = next
		report.End(false)
	}
}

// Close ends the lease, and gives the diagnostics of that and of the renewals.
func (l *Lease) Close() hcl.Diagnostics {
	close(l.stop)
	l.renewing.Wait()
	s := l.subject
	report := l.start(event.Close)
	diags := l.note(s.Provider.CloseEphemeral(s.Door.ctx, s.Addr.Type, l.terms.Private))
	report.End(diags.HasErrors())
	return l.diags
}

// start takes no slot: long applies may hold them all, and those are just what a renewal is for.
func (l *Lease) start(op event.Op) event.Work {
	s := l.subject
	return s.Door.observer.Start(event.Event{Op: op, Addr: s.At(), Provider: s.Server})
}

func (l *Lease) note(diags hcl.Diagnostics) hcl.Diagnostics {
	diags = l.secrets.conceal(l.subject.Schema, diags)
	l.diags = append(l.diags, diags...)
	return diags
}
