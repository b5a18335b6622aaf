package program

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// Reads is all that some expressions refer to. A cell demands all of it, whatever ends up being evaluated.
type Reads struct {
	// Uses have those with a key last, and among those, one inside a key before the one that it indexes.
	Uses []*Use
	// actions are the blocks that a resource's triggers name. They are demanded by their invocations.
	actions []*Use
	// fixed are the references to path and terraform, which demand nothing.
	fixed []ref.Ref
	// EachValue are the references to each.value.
	EachValue []ref.Ref
	// Caller are an action's references to the object that sets it off.
	Caller    []ref.Ref
	Functions []*hclsyntax.FunctionCallExpr
	// Unvalidated has variables read before their validation, so that two can be validated against each other.
	Unvalidated bool
	Hoists      bool
	Diags       hcl.Diagnostics
	// moduleRepeats marks expressions of a module that may have many instances.
	moduleRepeats bool
}

// CallerRefs are the references to caller in the block of an action, which may be gone.
func (p *Program) CallerRefs(action addr.Instance) []ref.Ref {
	d := p.Block(action.Block())
	if d == nil {
		return nil
	}
	return d.Reads.Caller
}

func (r *Reads) problems() hcl.Diagnostics {
	if r == nil {
		return nil
	}
	return r.Diags
}

// Use is one demand: all references to a thing as a whole, or one reference to a single instance of it.
type Use struct {
	Target *Decl
	Refs   []ref.Ref
	// Key picks one instance.
	Key hcl.Expression
	// Pick is set where Key is an index into a list of the instances, as in element(a[*].id, count.index).
	Pick *Pick
	// Whole is set where the key is the same for all instances of the reader. People name one instance to stand for
	// all, as in dirname(page["index"].filename), so the reader waits for the whole block unless that makes a loop.
	Whole *Use
	// Orders marks such a use of the whole, from which no value comes.
	Orders bool
	// Outputs are those that are read of a call; nil stands for all that is in it. If the key turns out
	// not to pick an instance, everyOutput, which holds the outputs of all uses of the call, is read instead.
	Outputs, EveryOutput []string
	// Waits marks depends_on, which needs no value.
	Waits bool
	// Self marks the reader's own block, where that may stand for the reader.
	Self bool
	// Keys marks a use by count or for_each that would be served by the keys of its target alone.
	Keys bool
	// Looped marks a target that, as a block, depends on the reader.
	Looped bool
}

func (u *Use) at() hcl.Range { return *u.Refs[0].Range }

// WaitsForModule reports whether the peers would order the reader after everything in the module, though only outputs are read.
func (u *Use) WaitsForModule() bool {
	return u.Outputs != nil && slices.ContainsFunc(u.Refs, func(r ref.Ref) bool { return r.Select > ref.LiteralKey })
}

// done merges the uses: where anything reads all instances of a target, picking single ones would gain nothing.
func (l *linker) done() *Reads {
	r := l.reads
	r.Uses = l.found
	r.moduleRepeats = l.module.Repeats()
	if len(l.found) < 2 {
		for _, u := range l.found {
			u.EveryOutput = u.Outputs
			u.prepareKey()
		}
		return &r
	}
	type group struct {
		target      *Decl
		root        string
		waits, self bool
	}
	groupOf := func(u *Use) group {
		if u.Waits {
			return group{target: u.Target, waits: true}
		}
		return group{u.Target, u.Refs[0].Names[0], false, u.Self}
	}
	merged := make(map[group]*Use, len(l.found))
	whole := make(map[group]bool, len(l.found))
	var order []*Use
	for _, u := range l.found {
		g := groupOf(u)
		whole[g] = whole[g] || u.Key == nil
		if first := merged[g]; first == nil {
			copied := *u
			copied.Key = nil
			copied.Pick = nil
			merged[g] = &copied
			order = append(order, &copied)
		} else {
			first.Refs, first.Outputs = append(first.Refs, u.Refs...), unionOfOutputs(first.Outputs, u.Outputs)
		}
	}
	r.Uses = slices.DeleteFunc(order, func(u *Use) bool { return !whole[groupOf(u)] })
	for _, u := range l.found {
		if g := groupOf(u); !whole[g] {
			u.EveryOutput = merged[g].Outputs
			u.prepareKey()
			r.Uses = append(r.Uses, u)
		}
	}
	return &r
}

func (u *Use) prepareKey() {
	if u.Key == nil {
		return
	}
	u.Key = bound.Expr(u.Key)
	// Members are as good as blocks of their own.
	if u.Pick == nil && !u.Refs[0].OwnKey && !u.Self && u.Target.Members == nil {
		u.Whole = &Use{Target: u.Target, Refs: u.Refs, Outputs: u.Outputs, Orders: true}
	}
}

func unionOfOutputs(a, b []string) []string {
	if a == nil || b == nil {
		return nil
	}
	if i, found := slices.BinarySearch(a, b[0]); !found {
		return slices.Insert(slices.Clip(a), i, b[0])
	}
	return a
}
