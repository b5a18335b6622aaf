package planfile

import (
	"errors"
	"hash/maphash"
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

func newWriter(size int) *codec {
	return &codec{
		buf: make([]byte, 0, size), shapesByType: map[string]*shape{}, coders: map[reflect.Type]*coder{},
		repeats: repeats{byHash: map[uint64]int{}, seed: maphash.MakeSeed()},
	}
}

func newReader(data []byte) *codec {
	return &codec{reading: true, buf: data, lists: map[blockList][]addr.Block{}, coders: map[reflect.Type]*coder{}}
}

func encodePlan(p *plan.Plan) ([]byte, error) {
	c := newWriter(4096 + 128*len(p.Changes))
	byName(c, p)
	return c.buf, c.err
}

func decodePlan(data []byte, version int) (p *plan.Plan, err error) {
	defer func() {
		if recover() != nil { // cty panics on refinements that contradict each other
			p = nil
			err = errors.New("a value cannot be read")
		}
	}()
	c := newReader(data)
	p = &plan.Plan{}
	switch version {
	case 1:
		c.planVersion1(p)
	case 2:
		byName(c, p)
	default:
		c.fail("it names no format")
	}
	if len(c.buf) > 0 {
		c.fail("it goes on past its end")
	}
	if c.lastNode > 0 && int(c.lastNode) >= len(p.Nodes) {
		c.fail("the graph is not whole")
	}
	if c.err != nil {
		return nil, c.err
	}
	return p, complete(p)
}

// complete sees to what readers of a plan take for granted, and a file may lack.
func complete(p *plan.Plan) error {
	changes := slices.Concat(p.Changes, p.Drift)
	if slices.Contains(changes, nil) || slices.Contains(p.Invocations, nil) {
		return errors.New("a change is missing")
	}
	for _, change := range changes {
		change.Before = orNull(change.Before)
		change.After = orNull(change.After)
	}
	for _, invocation := range p.Invocations {
		invocation.Config = orNull(invocation.Config)
	}
	for name, v := range p.Variables {
		p.Variables[name] = orNull(v)
	}
	if p.Prior == nil {
		return nil
	}
	for _, record := range p.Prior.Objects {
		if record == nil {
			return errors.New("an object of the state is missing")
		}
	}
	for name, output := range p.Prior.Outputs {
		output.Value = orNull(output.Value)
		p.Prior.Outputs[name] = output
	}
	empty := state.New()
	if p.Prior.Objects == nil {
		p.Prior.Objects = empty.Objects
	}
	if p.Prior.Outputs == nil {
		p.Prior.Outputs = empty.Outputs
	}
	return nil
}

func orNull(v cty.Value) cty.Value {
	if v == cty.NilVal {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return v
}
