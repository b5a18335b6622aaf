package schema

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// CheckPlan lists the ways in which a provider's plan departs from the configuration.
func (b *Block) CheckPlan(prior, config, planned cty.Value) []error {
	var c checker
	c.planObject(b.layoutFor(prior, config, planned), place{}, prior, config, planned)
	return c.errs
}

func (c *checker) notAsConfigured(p place, config, planned cty.Value) {
	p.hidden = p.hidden || value.Marked(config) || value.Marked(planned)
	c.fail(p, "planned as %s, which is not the configured %s", p.show(planned), p.show(config))
}

func (c *checker) planObject(l *layout, p place, prior, config, planned cty.Value) {
	p = p.holding(prior, config, planned)
	// For an unknown object, a provider may plan one whose attributes are unknown.
	if config.IsNull() || !present(planned) {
		if !same(config, planned) {
			c.notAsConfigured(p, config, planned)
		}
		return
	}
	for _, f := range l.fields {
		c.planField(f, p, f.get(prior), f.get(config), f.get(planned))
	}
}

func (c *checker) planField(f *field, parent place, prior, config, planned cty.Value) {
	if f.is&writeOnly != 0 {
		if !planned.IsNull() {
			c.fail(parent.field(f), "is write-only, but was planned with a value")
		}
		return
	}
	if f.leftToProvider(config) || f.computedOnly() {
		return
	}
	// A provider may keep the prior value where it takes the configured one to mean the same.
	if !f.has(writeOnly) && same(config, planned) || f.attr != nil && !prior.IsNull() && !config.IsNull() && same(prior, planned) {
		return
	}
	p := parent.field(f).holding(prior, config, planned)
	switch {
	case f.inner != nil && f.nesting.single():
		c.planObject(f.inner, p, prior, config, planned)
	case f.inner != nil && present(config) && present(planned):
		c.planCollection(f, p, prior, config, planned)
	case !same(config, planned):
		c.notAsConfigured(p, config, planned)
	}
}

func (c *checker) planCollection(f *field, p place, prior, config, planned cty.Value) {
	keys, configs := elements(config)
	plannedKeys, plans := elements(planned)
	if f.nesting == NestSet {
		// Elements cannot be paired, and unknown ones may yet merge. Providers also add, drop and merge blocks of a set.
		miscounted := (len(configs) == 0) != (len(plans) == 0) || value.Known(config) && len(configs) != len(plans)
		if f.attr != nil && miscounted {
			c.notAsConfigured(p, config, planned)
		} else if f.attr == nil && slices.ContainsFunc(plans, func(v cty.Value) bool { return !v.IsKnown() }) {
			c.fail(p, "a whole block was planned as unknown")
		}
		return
	}
	if len(configs) != len(plans) || !slices.Equal(keys, plannedKeys) {
		c.notAsConfigured(p, config, planned)
		return
	}
	priorKeys, priors := elements(prior)
	for i := range configs {
		before := cty.NullVal(f.inner.ty)
		if j := counterpart(keys, priorKeys, i, len(priors)); j >= 0 {
			before = priors[j]
		}
		c.planObject(f.inner, p.into(step(keys, i)), before, configs[i], plans[i])
	}
}
