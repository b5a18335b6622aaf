package schedule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/schedule"
	"github.com/loam-iac/loam/internal/state"
)

// object is a change in short. Each letter of now and was names an object that it depends on, in the configuration and in state.
type object struct {
	name     string
	action   plan.Action
	now, was string
	// servedBy names the object that its provider reads.
	servedBy string
	late     bool
	// needs names the object that it lies in.
	needs string
}

func instance(name string) addr.Instance {
	return addr.Instance{Resource: addr.Resource{Type: "t", Name: name}}
}

func planOf(objects []object) *plan.Plan {
	p := &plan.Plan{Prior: state.New(), Nodes: make([]plan.Node, len(objects)+1)}
	node := func(name string) plan.NodeID {
		return plan.NodeID(1 + slices.IndexFunc(objects, func(o object) bool { return o.name == name }))
	}
	for _, o := range objects {
		c := &plan.Change{
			Addr:                addr.Object{Instance: instance(o.name)},
			Action:              o.action,
			CreateBeforeDestroy: o.late,
			ProviderNode:        node(o.servedBy),
		}
		if o.needs != "" {
			c.Needs = []addr.Instance{instance(o.needs)}
		}
		if o.action != plan.Delete {
			c.Node = node(o.name)
		}
		for _, name := range o.now {
			p.Nodes[c.Node].After = append(p.Nodes[c.Node].After, node(string(name)))
		}
		if o.action != plan.Create {
			record := &state.Record{}
			for _, name := range o.was {
				record.Dependencies = append(record.Dependencies, instance(string(name)).Block())
			}
			p.Prior.Objects[c.Addr] = record
		}
		p.Changes = append(p.Changes, c)
	}
	return p
}

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct {
		objects []object
		// order has +a for making and -a for deleting. Each step must wait for the one before it.
		order string
		warns bool
	}{
		"through what is unchanged": {order: "+a +c", objects: []object{
			{name: "a", action: plan.Update}, {name: "b", now: "a"}, {name: "c", action: plan.Create, now: "b"},
		}},
		"what it lies in is replaced": {order: "-a -b +b +a", objects: []object{
			{name: "a", action: plan.DeleteThenCreate, needs: "b"}, {name: "b", action: plan.DeleteThenCreate},
		}},
		"the configuration overrules a need": {order: "+a +b", objects: []object{
			{name: "a", action: plan.Create, needs: "b"}, {name: "b", action: plan.Create, now: "a"},
		}},
		"delete first": {order: "-b -a +a +b", objects: []object{
			{name: "a", action: plan.DeleteThenCreate}, {name: "b", action: plan.DeleteThenCreate, now: "a", was: "a"},
		}},
		"create first": {order: "+a +b -b -a", objects: []object{
			{name: "a", action: plan.CreateThenDelete}, {name: "b", action: plan.CreateThenDelete, now: "a", was: "a"},
		}},
		"an orphan goes before its user changes": {order: "-a +b", objects: []object{
			{name: "a", action: plan.Delete}, {name: "b", action: plan.Update, was: "a"},
		}},
		"unless it has the stored flag": {order: "+b -a", objects: []object{
			{name: "a", action: plan.Delete, late: true}, {name: "b", action: plan.Update, was: "a"},
		}},
		"a dependency is turned round": {order: "-b -a", objects: []object{
			{name: "a", action: plan.DeleteThenCreate, now: "b"}, {name: "b", action: plan.DeleteThenCreate, was: "a"},
		}},
		"a provider is brought up to date before it deletes": {order: "+a -b", objects: []object{
			{name: "a", action: plan.Update}, {name: "b", action: plan.Delete, was: "a", servedBy: "a"},
		}},
		"a cluster and an object in it are replaced": {order: "-a +a -b +b", warns: true, objects: []object{
			{name: "a", action: plan.DeleteThenCreate}, {name: "b", action: plan.DeleteThenCreate, now: "a", was: "a", servedBy: "a"},
		}},
		"state holds a loop": {order: "-a -b", warns: true, objects: []object{
			{name: "a", action: plan.Delete, was: "b"}, {name: "b", action: plan.Delete, was: "a"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s, diags := schedule.Build(planOf(c.objects))
			if diags.HasErrors() || c.warns != (len(diags) > 0) {
				t.Errorf("diagnostics: %v", diags)
			}
			if loops := s.Waits.Loops(func(a, b int32) int { return int(a - b) }); len(loops) > 0 {
				t.Fatalf("loops: %v", loops)
			}
			find := func(word string) int32 {
				return int32(slices.IndexFunc(s.Steps, func(step plan.Step) bool {
					return step.Change != nil && step.Change.Addr.Name == word[1:] && (step.Kind == plan.RemoveStep) == (word[0] == '-')
				}))
			}
			words := strings.Fields(c.order)
			for i, word := range words[1:] {
				if !s.Waits.Reach([]int32{find(word)})[find(words[i])] {
					t.Errorf("%s does not wait for %s", word, words[i])
				}
			}
		})
	}
}

func TestEdgesAreLinear(t *testing.T) {
	const size = 500
	p := &plan.Plan{Prior: state.New()}
	for _, name := range []string{"a", "b"} {
		for i := range size {
			at := addr.Object{Instance: instance(name).WithKey(addr.IntKey(i))}
			record := &state.Record{}
			if name == "b" {
				record.Dependencies = []addr.Block{instance("a").Block()}
			}
			p.Prior.Objects[at] = record
			p.Changes = append(p.Changes, &plan.Change{Addr: at, Action: plan.Delete})
		}
	}
	s, _ := schedule.Build(p)
	if edges := len(slices.Concat(s.Waits...)); edges != 2*size {
		t.Errorf("%d edges", edges)
	}
}
