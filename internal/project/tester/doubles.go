package tester

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/mock"
)

// doubles is what one run puts in place of providers and objects. It is a session.Doubles.
type doubles struct {
	scope *scope
	seed  string
	// overrides are the run's and then the file's.
	overrides []overrides
	providers map[addr.ProviderConfig]*testProvider
	// outputs are those that each override of a module gives.
	outputs map[*testfile.Override]map[string]cty.Value
	matches *matches
	// values are those of each override that has been used. mu guards them.
	values map[*testfile.Override]mockValues
	mu     sync.Mutex
	// madeUp has the instances that are mocked or overridden as its keys.
	madeUp sync.Map

	// early has mocked values known in the plan where the test does not say; withheld, that some were not for that reason.
	early    bool
	withheld atomic.Bool
}

type mockValues struct {
	object cty.Value
	diags  hcl.Diagnostics
}

type testProvider struct {
	*testfile.Provider
	overrides overrides
	// forEach is the evaluated argument, or cty.NilVal.
	forEach cty.Value
}

func newDoubles(s *scope, run *testfile.Run) *doubles {
	return &doubles{
		scope: s, seed: s.file.Name + "/" + run.Name + "/",
		overrides: []overrides{index(run.Overrides), index(s.file.Overrides)}, providers: map[addr.ProviderConfig]*testProvider{},
		values: map[*testfile.Override]mockValues{}, outputs: map[*testfile.Override]map[string]cty.Value{},
	}
}

func (d *doubles) Mocks(at addr.ProviderConfig) bool { return d.mockOf(at) != nil }

// mockOf is nil for a real provider. A test cannot name a block in a called module, so a mock of its provider stands for that too.
func (d *doubles) mockOf(at addr.ProviderConfig) *testProvider {
	p := d.providers[at]
	if p == nil && at.Module != "" {
		named := addr.ProviderConfig{Provider: at.Provider, Alias: at.Alias}
		p = cmp.Or(d.providers[named], d.providers[addr.ProviderConfig{Provider: at.Provider}])
	}
	if p == nil || p.Mock == nil {
		return nil
	}
	return p
}

func (d *doubles) Settings(at addr.ProviderInstance) (hcl.Body, *hcl.EvalContext, hcl.Diagnostics) {
	p := d.providers[at.ProviderConfig]
	if p == nil {
		return nil, nil, nil
	}
	refs := newRefs()
	refs.Body(p.Body)
	d.scope.mu.Lock()
	defer d.scope.mu.Unlock()
	ctx, diags := d.scope.context(refs)
	if at.Key != addr.NoKey {
		each := map[string]cty.Value{"key": at.Key.Value(), "value": at.Key.Value()}
		if !p.forEach.Type().IsSetType() {
			each["value"], _ = hcl.Index(p.forEach, at.Key.Value(), nil) // the key came from it
		}
		ctx.Variables["each"] = cty.ObjectVal(each)
	}
	return p.Body, ctx, diags
}

func (d *doubles) StandIn(s resource.Subject) provider.Provider {
	d.matches.note(d.overrides, s.Addr)
	places := d.overrides
	during := testfile.Unstated
	var override, defaults *testfile.Override
	p := d.mockOf(s.Server.ProviderConfig)
	mocked := p != nil
	if mocked {
		places = append(slices.Clip(places), p.overrides)
		during = p.Mock.During
		defaults = p.Mock.Defaults[addr.Resource{Mode: s.Addr.Mode, Type: s.Addr.Type}]
	}
	for _, place := range places {
		override = cmp.Or(override, place.find(s.Addr))
	}
	if mocked || override != nil {
		d.madeUp.Store(s.Addr, true)
	}
	layers := slices.DeleteFunc([]*testfile.Override{override, defaults}, func(o *testfile.Override) bool { return o == nil })
	for _, o := range slices.Backward(layers) {
		during = cmp.Or(o.During, during)
	}
	return (&mock.Provider{
		Provider: s.Provider, Configured: !mocked, Active: mocked || override != nil, Schema: s.Schema.Block,
		Seed:    d.seed + s.Addr.String(),
		Restate: d.overrides[0].find(s.Addr) != nil,
		Values:  func() ([]cty.Value, hcl.Diagnostics) { return d.evaluate(layers, s) },
		Early: func() bool {
			if during != testfile.Unstated {
				return during == testfile.DuringPlan
			}
			d.withheld.Store(true)
			return d.early
		},
	}).For(s.Addr.Mode)
}

func (d *doubles) evaluate(layers []*testfile.Override, s resource.Subject) (values []cty.Value, diags hcl.Diagnostics) {
	for _, o := range layers {
		given := d.valuesOf(o, s)
		// Copies, since a session reports each error of a provider only once.
		values = append(values, given.object)
		diags = append(diags, diag.Map(given.diags, func(*hcl.Diagnostic) {})...)
	}
	return values, diags
}

// valuesOf evaluates an override once, so that all of its objects get the same values.
func (d *doubles) valuesOf(o *testfile.Override, s resource.Subject) mockValues {
	d.mu.Lock()
	defer d.mu.Unlock()
	if given, found := d.values[o]; found {
		return given
	}
	v, diags := d.scope.object(o.Values)
	v, sensitive, ephemeral := value.Unmark(v)
	d.scope.file.expose(secret.At(secret.Anywhere, v, slices.Concat(sensitive, ephemeral)))
	for name := range v.AsValueMap() {
		if !s.Schema.Block.ImpliedType().HasAttribute(name) {
			diags = append(diags, diag.Warning(&o.Range, "Mock value is not used", "%s has no attribute %q.", s.Addr.Type, name)...)
		}
	}
	d.values[o] = mockValues{v, diags}
	return d.values[o]
}
