package planner

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// refreshOnly answers with the object as it is now.
func (p *planner) refreshOnly(in *eval.Instance) eval.Result {
	in.Demand()
	o := p.at[addr.Object{Instance: in.Addr}]
	if !in.Evaluable() {
		return eval.Result{}
	}
	session.Preconditions(in)
	if o == nil {
		return eval.Result{Value: in.Unknown()}
	}
	served := p.holderOf(in.Scope, o, in.Provider(), p.Mode != plan.Destroy)
	subject, ok := p.Subject(in.Scope, in.Addr, served, in.Config.Range)
	if !ok || served.Provider == nil {
		return eval.Result{}
	}
	o.visited = &visit{in.Handle(), served}
	current, diags := p.load(o, subject, true)
	if !p.TellOf(in, diags) || !current.Exists() {
		return eval.Result{Value: in.Unknown()}
	}
	v := subject.Outlook(current)
	session.Postconditions(in, v)
	return eval.Result{Value: v}
}

// census has a refresh describe the instances that exist, whatever count and for_each have come to say.
type census struct{ *planner }

func (c census) Keys(whole addr.Instance) []addr.Key {
	return slices.DeleteFunc(slices.Clone(c.keys()[whole]), func(key addr.Key) bool {
		o := c.at[addr.Object{Instance: whole.WithKey(key)}]
		return o.visited != nil && o.isMissing()
	})
}

func (c census) Leftover(in *eval.Instance) cty.Value {
	o := c.at[addr.Object{Instance: in.Addr}]
	if c.Partial() && !c.inScope(o.addr.Instance) {
		return c.Recorded(in, c.state)
	}
	// Faults are reported when the object is dealt with as a leftover.
	scope := in.Aside()
	served := c.serverOf(scope, o)
	subject, ok := c.Subject(scope, in.Addr, served, in.Config.Range)
	if !ok || served.Provider == nil {
		return in.Unknown()
	}
	current, diags := c.load(o, subject, true)
	switch {
	case diags.HasErrors():
		return in.Unknown()
	case !current.Exists():
		return cty.NilVal
	}
	return current.Marked()
}

// inScope reports whether the options themselves take an instance in.
func (p *planner) inScope(a addr.Instance) bool {
	return (len(p.Targets) == 0 || p.targets.Contains(a)) && !p.excludes.Contains(a)
}
