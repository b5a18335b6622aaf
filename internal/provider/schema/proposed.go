package schema

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// Proposed is what a provider is asked to plan from: the configuration, with the prior values of the computed attributes that it leaves
// unset.
func (b *Block) Proposed(prior, config cty.Value) cty.Value {
	return b.layoutFor(prior, config).proposed(prior, config)
}

func (l *layout) proposed(prior, config cty.Value) cty.Value {
	if l.holds&computed == 0 || !present(config) || prior.IsNull() {
		return config
	}
	config, marks := config.Unmark()
	values := make(map[string]cty.Value, len(l.fields))
	for _, f := range l.fields {
		v := f.get(config)
		if f.has(computed) {
			v = f.proposed(f.get(prior), v)
		}
		values[f.name] = v
	}
	return value.Object(values).WithMarks(marks)
}

func (f *field) proposed(prior, config cty.Value) cty.Value {
	switch {
	case f.leftToProvider(config):
		if f.attr != nil && f.attr.Optional && f.inner != nil && f.onceConfigured(prior) {
			return config
		}
		return prior
	case f.inner == nil || f.inner.holds&computed == 0 || !present(config) || !present(prior):
		return config
	case f.nesting.single():
		return f.inner.proposed(prior, config)
	}
	keys, objects := elements(config)
	priorKeys, priors := elements(prior)
	if len(objects) == 0 {
		return config
	}
	pair := func(i int) int { return counterpart(keys, priorKeys, i, len(priors)) }
	if f.nesting == NestSet {
		unused := newFinder(priors)
		used := make([]bool, len(priors))
		pair = func(i int) int { return f.inner.claim(unused, used, objects[i]) }
	}
	for i := range objects {
		if j := pair(i); j >= 0 {
			objects[i] = f.inner.proposed(priors[j], objects[i])
		}
	}
	return f.gather(keys, objects).WithSameMarks(config)
}

// claim takes the first unused prior element that config could have led to, or gives -1.
func (l *layout) claim(priors *finder, used []bool, config cty.Value) int {
	if !value.Known(config) {
		return -1
	}
	pattern, _ := l.rewrite(config, computed, unsetToUnknown)
	b := priors.find(pattern)
	for len(b.positions) > 0 && used[b.positions[0]] {
		b.positions = b.positions[1:]
	}
	for _, j := range b.positions {
		if !used[j] && l.leadsTo(config, priors.values[j]) {
			used[j] = true
			return j
		}
	}
	return -1
}

// leadsTo says whether prior differs from config only in the computed attributes that config leaves null.
func (l *layout) leadsTo(config, prior cty.Value) bool {
	if !present(config) || !present(prior) {
		return same(config, prior)
	}
	for _, f := range l.fields {
		if !f.leadsTo(f.get(config), f.get(prior)) {
			return false
		}
	}
	return true
}

func (f *field) leadsTo(config, prior cty.Value) bool {
	switch {
	case f.leftToProvider(config):
		return true
	case f.inner == nil || f.nesting == NestSet || !present(config) || !present(prior):
		return same(config, prior)
	case f.nesting.single():
		return f.inner.leadsTo(config, prior)
	}
	keys, configs := elements(config)
	priorKeys, priors := elements(prior)
	return slices.Equal(keys, priorKeys) && slices.EqualFunc(configs, priors, f.inner.leadsTo)
}

// onceConfigured says whether a nested value holds anything that only a configuration can have put there.
func (f *field) onceConfigured(v cty.Value) bool {
	objects := []cty.Value{v}
	if !f.nesting.single() {
		_, objects = elements(v)
	}
	for _, object := range objects {
		for _, inner := range f.inner.fields {
			if v := inner.get(object); present(v) && (inner.is&computed == 0 || inner.inner != nil && inner.onceConfigured(v)) {
				return true
			}
		}
	}
	return false
}
