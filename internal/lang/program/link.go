package program

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// link finds what a declaration reads.
func (p *Program) link(d *Decl) hcl.Diagnostics {
	m := d.Module
	if d.HasKeySet() {
		l := p.linker(m, d, config.Repetition{})
		l.exprs(d.Repeat.Count, d.Repeat.ForEach, d.Repeat.Enabled)
		if d.Kind == CallDecl {
			l.dependsOn(d.Child.Tree.Call.DependsOn)
		}
		d.KeyReads = l.done()
		d.Repeat.Count = d.KeyReads.hoistExpr(d.Repeat.Count, false)
		d.Repeat.ForEach = d.KeyReads.hoistExpr(d.Repeat.ForEach, false)
		d.Repeat.Enabled = d.KeyReads.hoistExpr(d.Repeat.Enabled, false)
	}
	l := p.linker(m, d, d.Repeat)
	var diags hcl.Diagnostics
	switch d.Kind {
	case VariableDecl:
		p.linkVariable(d)
	case LocalDecl:
		l.exprs(d.Expr)
		d.Reads = l.done()
		d.Expr = d.Reads.hoistExpr(d.Expr, false)
	case OutputDecl:
		l.exprs(d.Expr)
		l.rules(d.Output.Preconditions)
		l.dependsOn(d.Output.DependsOn)
		d.Reads = l.done()
		d.Conditions = d.Reads.hoistRules(d.Output.Preconditions, false)
		d.Expr = d.Reads.hoistExpr(d.Expr, false)
	case ProviderDecl:
		l.body(d.Body)
		d.Reads = l.done()
		d.Body = bound.Body(d.Body)
	case CheckDecl:
		l.check = d.Check.Name
		l.rules(d.Check.Asserts)
		if data := d.Check.Data; data != nil {
			l.waitFor(m.Resources[data.Addr], ref.Ref{Range: &data.Range})
		}
		d.Reads = l.done()
		d.Conditions = d.Reads.hoistRules(d.Check.Asserts, false)
	case ImportDecl:
		diags = p.linkImports(d)
	case ResourceDecl:
		for _, member := range d.configurations() {
			diags = append(diags, p.linkResource(member, d)...)
		}
	}
	d.findKeyUses()
	return slices.Concat(diags, d.KeyReads.problems(), d.Reads.problems(), d.RuleReads.problems())
}

// configurations are the members of a block by key, or else the block itself.
func (d *Decl) configurations() []*Decl {
	if d.Members == nil {
		return []*Decl{d}
	}
	members := make([]*Decl, 0, len(d.Members))
	for _, key := range slices.Sorted(maps.Keys(d.Members)) {
		members = append(members, d.Members[key])
	}
	return members
}

func (p *Program) linkVariable(d *Decl) {
	if call := d.Module.Call; call != nil {
		if arg := d.Module.Tree.Call.Args[d.Variable.Name]; arg != nil {
			l := p.linker(call.Module, call, call.Repeat)
			_, l.picks = arg.Expr.(hclsyntax.Expression)
			l.exprs(arg.Expr)
			d.Reads = l.done()
			d.Expr, d.Shared = d.Reads.hoistExpr(arg.Expr, call.Repeats()), call.Repeats() && d.Reads.steady(arg.Expr)
		}
	}
	if len(d.Variable.Validations) > 0 && !p.early {
		l := p.linker(d.Module, d, config.Repetition{})
		l.rules(d.Variable.Validations)
		d.RuleReads = l.done()
		d.RuleReads.Unvalidated = true
		d.Conditions = d.RuleReads.hoistRules(d.Variable.Validations, false)
	}
}

// linkResource links a block, or one member of the block that is its owner.
func (p *Program) linkResource(d, owner *Decl) hcl.Diagnostics {
	r := d.Resource
	l := p.linker(d.Module, owner, d.Repeat)
	l.check = r.Check
	_, l.picks = d.Body.(*hclsyntax.Body)
	l.caller = r.Addr.Mode == addr.Action
	l.body(r.Body)
	l.picks = false
	l.caller = false
	l.exprs(r.Provider.Key, r.CreateBeforeDestroy, r.PreventDestroy, r.Destroy, r.IncludeResource, r.Limit)
	l.exprs(r.ReplaceTriggeredBy...)
	l.rules(r.Preconditions)
	l.dependsOn(r.DependsOn)
	for _, trigger := range r.Triggers {
		l.exprs(trigger.Condition)
		for _, action := range trigger.Actions {
			l.exprs(action.Key)
			l.action(action)
		}
	}
	l.self = true
	l.rules(r.Postconditions)
	for _, provisioner := range r.Provisioners {
		l.body(provisioner.Body)
		for _, connection := range provisioner.Connections {
			l.body(connection)
		}
	}
	d.Reads = l.done()
	d.Body = d.Reads.hoistBody(d.Body, d.Repeats())
	d.Conditions = d.Reads.hoistRules(r.Preconditions, d.Repeats())
	d.Postconditions = d.Reads.hoistRules(r.Postconditions, d.Repeats())

	diags := p.bindProvider(d, d.Module, r.Provider)
	if d != owner {
		diags = append(diags, d.Reads.problems()...)
	}
	return diags
}

func (p *Program) bindProvider(d *Decl, m *Module, to config.ProviderRef) hcl.Diagnostics {
	binding, problem := m.bind(to)
	if problem != nil {
		d.Reads.Diags = append(d.Reads.Diags, problem)
	}
	d.Binding = binding
	if binding.Block == nil {
		d.Server = p.DefaultProvider(binding.Addr.Provider)
	} else {
		d.Server = p.Modules[binding.Addr.Module].Providers[binding.Block]
	}
	if binding.KeyCall != nil {
		call := p.Modules[binding.KeyCall.Path].Call
		l := p.linker(call.Module, call, call.Repeat)
		l.exprs(binding.Key)
		d.PassedKey = l.done()
	}
	return d.PassedKey.problems()
}

func (m *Module) bind(to config.ProviderRef) (*config.Binding, *hcl.Diagnostic) {
	if shared := m.bindings[to.ProviderName]; shared != nil && to.Key == nil {
		return shared, nil
	}
	binding, problem := m.Tree.Bind(to)
	if problem != nil {
		binding = config.Binding{Addr: addr.ProviderConfig{Provider: m.Tree.ProviderNamed(to.Name)}}
	} else if to.Key == nil {
		m.bindings[to.ProviderName] = &binding
	}
	return &binding, problem
}

// Resolve links references that belong to no declaration, such as those typed at the console. The reader may be nil.
// Within an instance, self, count and each can all be named: its block has been checked where it is written.
func (p *Program) Resolve(m *Module, reader *Decl, refs *ref.Set, inInstance bool) *Reads {
	l := p.linker(m, reader, config.Repetition{})
	if inInstance {
		present := hcl.StaticExpr(cty.NilVal, hcl.Range{})
		l.repeat = config.Repetition{Count: present, ForEach: present}
		l.self = true
	}
	l.add(refs)
	return l.done()
}
