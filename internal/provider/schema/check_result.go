package schema

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// CheckResult lists what was known in planned and is not so in actual, which is a later plan or the result of an apply.
func (b *Block) CheckResult(planned, actual cty.Value) []error {
	var c checker
	c.resultObject(b.layoutFor(planned, actual), place{}, planned, actual)
	return c.errs
}

func (c *checker) resultObject(l *layout, p place, planned, actual cty.Value) {
	p = p.holding(planned, actual)
	if !present(planned) || !present(actual) {
		c.result(nil, p, planned, actual)
		return
	}
	for _, f := range l.fields {
		before := f.get(planned)
		after := f.get(actual)
		switch {
		case f.inner == nil && (f.ty.IsPrimitiveType() || before.IsNull()) && same(before, after):
		case f.inner != nil && f.nesting.single():
			c.resultObject(f.inner, p.field(f), before, after)
		case f.attr == nil && noBlocks(before) && noBlocks(after): // SDKv2 mixes null and empty.
		case f.attr == nil && f.is&computed != 0:
			c.result(f.inner, p.field(f), before, after)
		case f.attr == nil && f.nesting != NestMap && !present(after): // It also loses track of whole lists and sets of blocks.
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
	case ty == cty.DynamicPseudoType && planned.IsNull():
		// Providers plan a null of no type where they cannot tell what an attribute of any type will hold.
	case !planned.IsKnown():
		if actual.IsKnown() && !admits(planned, actual) {
			c.fail(p, "is now %s, which the plan had ruled out", p.show(actual))
		}
	case !present(planned) || !present(actual) || !planned.CanIterateElements() || !actual.CanIterateElements():
		if !same(planned, actual) {
			changed()
		}
	case ty.IsSetType() != actual.Type().IsSetType() || ty.IsListType() != actual.Type().IsListType() ||
		ty.IsMapType() != actual.Type().IsMapType():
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
	index := newFinder(after)
	explained := make([]bool, len(after))
	partners := make([][]int, 0, len(before))
	sharers := map[*bucket]int{}
	for i := range before {
		b := index.find(before[i])
		group, ok := sharers[b]
		if !ok {
			group = len(partners)
			sharers[b] = len(partners)
			partners = append(partners, nil)
		}
		partners[group] = append(partners[group], i)
		if !slices.ContainsFunc(b.positions, func(j int) bool { return fits(i, j) }) &&
			!some(len(after), func(j int) bool { return fits(i, j) }) {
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
