package schema

import (
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/value"
)

// place is where a check has got to. Below a sensitive attribute or a mark, it shows no values and no further keys.
type place struct {
	path   cty.Path
	hidden bool
}

func (p place) into(s cty.PathStep) place {
	if !p.hidden {
		p.path = append(p.path, s)
	}
	return p
}

func (p place) field(f *field) place {
	p = p.into(cty.GetAttrStep{Name: f.name})
	p.hidden = p.hidden || f.is&(sensitive|writeOnly) != 0
	return p
}

func (p place) holding(values ...cty.Value) place {
	p.hidden = p.hidden || slices.ContainsFunc(values, cty.Value.IsMarked)
	return p
}

func (p place) show(v cty.Value) string {
	switch {
	case p.hidden || v.IsMarked():
		return "(sensitive value)"
	case !v.IsKnown():
		return "unknown"
	case v.IsNull():
		return "null"
	case v.Type() == cty.String:
		return strconv.Quote(v.AsString())
	case v.Type() == cty.Number:
		return v.AsBigFloat().Text('g', -1)
	case v.Type() == cty.Bool:
		return strconv.FormatBool(v.True())
	case v.CanIterateElements():
		return v.Type().FriendlyName() + " (size " + strconv.Itoa(v.LengthInt()) + ")"
	}
	return v.Type().FriendlyName()
}

type checker struct{ errs []error }

func (c *checker) fail(p place, format string, args ...any) {
	c.errs = append(c.errs, errorAt(p.path, format, args...))
}

// CheckPlan lists the ways in which a provider's plan departs from the configuration.
func (b *Block) CheckPlan(prior, config, planned cty.Value) []error {
	var c checker
	c.planObject(b.layout(), place{}, prior, config, planned)
	return c.errs
}

func (c *checker) notAsConfigured(p place, config, planned cty.Value) {
	p.hidden = p.hidden || value.Marked(config) || value.Marked(planned)
	c.fail(p, "planned as %s, which is not the configured %s", p.show(planned), p.show(config))
}

func (c *checker) planObject(l *layout, p place, prior, config, planned cty.Value) {
	p = p.holding(prior, config, planned)
	if !present(config) || !present(planned) {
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
	if f.is&computed != 0 && (config.IsNull() || f.computedOnly()) {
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
		// Elements cannot be paired, and unknown ones may yet merge.
		emptied := (len(configs) == 0) != (len(plans) == 0)
		if emptied || value.Known(config) && len(configs) != len(plans) && (f.attr != nil || value.Known(planned)) {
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

// CheckResult lists what was known in planned and is not so in actual, which is a later plan or the result of an apply.
func (b *Block) CheckResult(planned, actual cty.Value) []error {
	var c checker
	c.resultObject(b.layout(), place{}, planned, actual)
	return c.errs
}

func (c *checker) resultObject(l *layout, p place, planned, actual cty.Value) {
	p = p.holding(planned, actual)
	if !present(planned) || !present(actual) {
		c.result(nil, p, planned, actual)
		return
	}
	for _, f := range l.fields {
		before, after := f.get(planned), f.get(actual)
		switch {
		case f.inner == nil && (f.ty.IsPrimitiveType() || before.IsNull()) && same(before, after):
		case f.inner != nil && f.nesting.single():
			c.resultObject(f.inner, p.field(f), before, after)
		case f.attr == nil && noBlocks(before) && noBlocks(after): // SDKv2 mixes null and empty.
		default:
			c.result(f.inner, p.field(f), before, after)
		}
	}
}

func noBlocks(v cty.Value) bool {
	return v.IsNull() || v.IsKnown() && v.CanIterateElements() && bare(v).LengthInt() == 0
}

// result compares any two values. If they are collections of objects with a schema, that is given.
func (c *checker) result(objects *layout, p place, planned, actual cty.Value) {
	p = p.holding(planned, actual)
	planned, actual = bare(planned), bare(actual)
	changed := func() { c.fail(p, "was %s, and is now %s", p.show(planned), p.show(actual)) }
	switch ty := planned.Type(); {
	case !planned.IsKnown():
		if actual.IsKnown() && !admits(planned, actual) {
			c.fail(p, "is now %s, which the plan had ruled out", p.show(actual))
		}
	case !present(planned) || !present(actual) || !planned.CanIterateElements() || !actual.CanIterateElements():
		if !same(planned, actual) {
			changed()
		}
	case ty.IsSetType() != actual.Type().IsSetType() || ty.IsListType() != actual.Type().IsListType() || ty.IsMapType() != actual.Type().IsMapType():
		changed()
	case ty.IsSetType():
		c.resultSet(objects, p, planned, actual)
	default:
		keys, before := elements(planned)
		actualKeys, after := elements(actual)
		if len(before) != len(after) {
			changed()
			return
		}
		if !slices.Equal(keys, actualKeys) {
			c.fail(p, "has other keys than were planned")
			return
		}
		for i := range before {
			c.element(objects, p.into(step(keys, i)), before[i], after[i])
		}
	}
}

// admits says whether a known value has the type and the refinements of an unknown one.
func admits(unknown, actual cty.Value) bool {
	if actual.IsNull() {
		return unknown.Range().CouldBeNull()
	}
	if unknown.Type() == cty.DynamicPseudoType {
		return true
	}
	if len(actual.Type().TestConformance(unknown.Type())) > 0 {
		return actual.Type().HasDynamicTypes()
	}
	actual, _ = actual.UnmarkDeep()
	included := unknown.Range().Includes(actual)
	return !included.IsKnown() || included.True()
}

func (c *checker) element(l *layout, p place, planned, actual cty.Value) {
	if l != nil {
		c.resultObject(l, p, planned, actual)
	} else {
		c.result(nil, p, planned, actual)
	}
}

// resultSet wants each element on either side to fit one on the other. Planned elements may merge once they are known.
func (c *checker) resultSet(l *layout, p place, planned, actual cty.Value) {
	_, before := elements(planned)
	_, after := elements(actual)
	fits := func(i, j int) bool {
		var trial checker
		trial.element(l, place{hidden: true}, before[i], after[j])
		return trial.errs == nil
	}
	// An index gives the likely partners. A search of the whole set follows only when none fits, and the first such failure ends the check.
	index, explained := newFinder(after), make([]bool, len(after))
	partners := make([][]int, 0, len(before))
	sharers := map[*bucket]int{}
	for i := range before {
		b := index.find(before[i])
		group, ok := sharers[b]
		if !ok {
			group, sharers[b], partners = len(partners), len(partners), append(partners, nil)
		}
		partners[group] = append(partners[group], i)
		if !slices.ContainsFunc(b.positions, func(j int) bool { return fits(i, j) }) && !some(len(after), func(j int) bool { return fits(i, j) }) {
			c.fail(p, "a planned element is no longer in the set")
			return
		}
	}
	for b, group := range sharers {
		for _, j := range b.positions {
			explained[j] = explained[j] || slices.ContainsFunc(partners[group], func(i int) bool { return fits(i, j) })
		}
	}
	for j := range after {
		if !explained[j] && !some(len(before), func(i int) bool { return fits(i, j) }) {
			c.fail(p, "the set has an element that was not planned")
			return
		}
	}
	if len(after) > len(before) {
		c.fail(p, "the set has grown from %d elements to %d", len(before), len(after))
	}
}

func some(n int, ok func(int) bool) bool {
	for i := range n {
		if ok(i) {
			return true
		}
	}
	return false
}
