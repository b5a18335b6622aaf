// Package eval says what every expression is worth, and what it rests on.
//
// A Program is a module tree with its references resolved, and the graph of its blocks. An Evaluator is one pass over
// a program: a spreadsheet of cells, each computed once, on first demand. What a resource instance is worth is asked
// of the Host, so the same evaluator serves validation, planning, applying, the console and early evaluation.
package eval

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/check"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/ref"
)

// Program is a configuration that is ready to be evaluated, any number of times.
type Program struct {
	Tree *config.Tree

	root    *module
	modules map[addr.Module]*module
	decls   []*decl
	// imports are by the block that they import into.
	imports  map[addr.Block]*decl
	subjects []check.Subject
	graph    blockGraph
	// early marks a program of variables and locals alone.
	early bool

	mu sync.Mutex
	// unwritten holds the default provider configurations that have no block.
	unwritten map[addr.Provider]*decl
}

// module is what all instances of one module call share.
type module struct {
	tree *config.Tree
	// call is the declaration, in the parent, of the call that leads here.
	call *decl
	// decls are in a fixed order, and slots is the number of cells that they take in each instance.
	decls []*decl
	slots int

	variables, locals, outputs, calls map[string]*decl
	resources                         map[addr.Resource]*decl
	providers                         map[*config.Provider]*decl
	// bindings are shared by the resources that name the same provider configuration with no key.
	bindings    map[config.ProviderName]*config.Binding
	suggestions atomic.Int32
}

// Compile resolves every reference in the tree and checks it for loops. The program is usable even with errors:
// they are reported again by the cells that they affect.
func Compile(tree *config.Tree) (*Program, hcl.Diagnostics) {
	p := newProgram(tree)
	p.root = p.declare(tree, nil)
	p.declareImports()
	var diags hcl.Diagnostics
	// Linking can add to decls the provider configurations that nobody wrote, which need none.
	for _, d := range p.decls {
		diags = append(diags, p.link(d)...)
	}
	diags = append(diags, p.buildGraph()...)
	return p, append(diags, p.graph.checkChains()...)
}

func newProgram(tree *config.Tree) *Program {
	return &Program{
		Tree: tree, modules: map[addr.Module]*module{}, imports: map[addr.Block]*decl{}, unwritten: map[addr.Provider]*decl{},
	}
}

func (p *Program) add(m *module, d *decl, slots int) *decl {
	d.module, d.slot = m, m.slots
	m.decls, m.slots, p.decls = append(m.decls, d), m.slots+slots, append(p.decls, d)
	return d
}

func (p *Program) addRepeatable(m *module, d *decl) *decl {
	if d.hasKeySet() {
		return p.add(m, d, 2)
	}
	return p.add(m, d, 1)
}

func (p *Program) watch(d *decl, kind check.Kind, rules int) {
	if rules > 0 {
		p.subjects = append(p.subjects, check.Subject{Kind: kind, Addr: d.String()})
	}
}

// declareValues makes a module that holds only its variables and locals.
func (p *Program) declareValues(tree *config.Tree, call *decl) *module {
	m := &module{tree: tree, call: call, variables: map[string]*decl{}, locals: map[string]*decl{}}
	p.modules[tree.Path] = m
	for _, name := range slices.Sorted(maps.Keys(tree.Variables)) {
		v := tree.Variables[name]
		m.variables[name] = p.add(m, &decl{kind: variableDecl, name: "var." + name, at: v.Range, variable: v}, 1+min(len(v.Validations), 1))
		p.watch(m.variables[name], check.Variable, len(v.Validations))
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Locals)) {
		l := tree.Locals[name]
		m.locals[name] = p.add(m, &decl{kind: localDecl, name: "local." + name, at: l.Range, expr: l.Expr}, 1)
	}
	return m
}

func (p *Program) declare(tree *config.Tree, call *decl) *module {
	m := p.declareValues(tree, call)
	m.outputs, m.calls, m.bindings = map[string]*decl{}, map[string]*decl{}, map[config.ProviderName]*config.Binding{}
	m.resources, m.providers = make(map[addr.Resource]*decl, len(tree.Resources)), map[*config.Provider]*decl{}
	for _, block := range ref.InWrittenOrder(tree.Providers, func(b *config.Provider) hcl.Range { return b.Range }) {
		at := addr.ProviderConfig{Module: tree.Path, Provider: tree.ProviderNamed(block.Name), Alias: block.Alias}
		m.providers[block] = p.addRepeatable(m, &decl{
			kind: providerDecl, name: "provider." + block.String(), at: block.Range,
			provider: &at, body: block.Body, repeat: config.Repetition{ForEach: block.ForEach},
		})
	}
	// This keeps neighbours together: people tend to write a block after those that it reads.
	for _, r := range ref.InWrittenOrder(tree.Resources, func(r *config.Resource) hcl.Range { return r.Range }) {
		d := newResource(m, r)
		if r.Members != nil {
			d.members = make(map[string]*decl, len(r.Members))
			for key, member := range r.Members {
				d.members[key] = newResource(m, member)
			}
		}
		m.resources[r.Addr] = p.addRepeatable(m, d)
		p.watch(d, check.Resource, len(r.Preconditions)+len(r.Postconditions))
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Children)) {
		c := tree.Children[name].Call
		d := p.addRepeatable(m, &decl{kind: callDecl, name: "module." + name, at: c.Range, repeat: c.Repetition})
		m.calls[name], d.child = d, p.declare(tree.Children[name], d)
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Outputs)) {
		o := tree.Outputs[name]
		m.outputs[name] = p.add(m, &decl{kind: outputDecl, name: "output." + name, at: o.Range, output: o, expr: o.Expr}, 1)
		p.watch(m.outputs[name], check.Output, len(o.Preconditions))
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Checks)) {
		c := tree.Checks[name]
		p.watch(p.add(m, &decl{kind: checkDecl, name: "check." + name, at: c.Range, check: c}, 1), check.Block, 1)
	}
	return m
}

func newResource(m *module, r *config.Resource) *decl {
	return &decl{kind: resourceDecl, module: m, name: r.Addr.String(), at: r.Range, resource: r, body: r.Body, repeat: r.Repetition}
}

// unwrittenProvider stands in for a default provider block. Its cell belongs to the evaluator, not to a slot,
// since state can name providers that the configuration does not.
func (p *Program) unwrittenProvider(provider addr.Provider) *decl {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unwritten[provider] == nil {
		at := addr.ProviderConfig{Provider: provider}
		p.unwritten[provider] = &decl{
			kind: providerDecl, module: p.root, name: at.String(), provider: &at, body: hcl.EmptyBody(), slot: -1, vertex: -1,
		}
	}
	return p.unwritten[provider]
}

// resource is the declaration of a block, or nil.
func (p *Program) resource(b addr.Block) *decl {
	if m := p.modules[b.Module]; m != nil {
		return m.resources[b.Resource]
	}
	return nil
}

// member is the declaration that configures one instance of a block, or nil.
func (d *decl) member(key addr.Key) *decl {
	if d == nil || d.members == nil {
		return d
	}
	return d.members[key.Str]
}

// Resource is the configuration that an instance has or had, or nil if its block is gone.
func (p *Program) Resource(in addr.Instance) *config.Resource {
	if d := p.resource(in.Block()).member(in.Key); d != nil {
		return d.resource
	}
	return nil
}

// Subjects are the blocks that have conditions.
func (p *Program) Subjects() []check.Subject { return p.subjects }
