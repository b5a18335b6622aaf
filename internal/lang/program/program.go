// Package program is the static half of evaluation: a module tree with its references resolved, and the graph of its blocks.
// A Program is not changed once compiled, and can be evaluated any number of times.
package program

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// Program is a configuration that is ready to be evaluated, any number of times.
type Program struct {
	// trails has a []Trail for each traced.
	trails sync.Map

	Tree *config.Tree

	Root    *Module
	Modules map[addr.Module]*Module
	decls   []*Decl
	// Imports are by the block that they import into, those of outer modules first.
	Imports  map[addr.Block][]*Decl
	subjects []check.Subject
	graph    blockGraph
	// early marks a program of variables and locals alone.
	early bool

	mu sync.Mutex
	// unwritten holds the default provider configurations that have no block.
	unwritten map[addr.Provider]*Decl
}

// Module is what all instances of one module call share.
type Module struct {
	Tree *config.Tree
	// Call is the declaration, in the parent, of the call that leads here.
	Call *Decl
	// Decls are in a fixed order, and slots is the number of cells that they take in each instance.
	Decls []*Decl
	Slots int

	variables, locals, Outputs, Calls map[string]*Decl
	Resources                         map[addr.Resource]*Decl
	Providers                         map[*config.Provider]*Decl
	// bindings are shared by the resources that name the same provider configuration with no key.
	bindings    map[config.ProviderName]*config.Binding
	suggestions atomic.Int32
}

// Compile resolves every reference in the tree and checks it for loops. The program is usable even with errors:
// they are reported again by the cells that they affect.
func Compile(tree *config.Tree) (*Program, hcl.Diagnostics) {
	p := newProgram(tree)
	p.Root = p.declare(tree, nil)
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
		Tree: tree, Modules: map[addr.Module]*Module{}, Imports: map[addr.Block][]*Decl{}, unwritten: map[addr.Provider]*Decl{},
	}
}

func (p *Program) add(m *Module, d *Decl, slots int) *Decl {
	d.Module = m
	d.Slot = m.Slots
	m.Decls = append(m.Decls, d)
	m.Slots = m.Slots + slots
	p.decls = append(p.decls, d)
	return d
}

func (p *Program) addRepeatable(m *Module, d *Decl) *Decl {
	if d.HasKeySet() {
		return p.add(m, d, 2)
	}
	return p.add(m, d, 1)
}

func (p *Program) watch(d *Decl, kind check.Kind, rules int) {
	if rules > 0 {
		p.subjects = append(p.subjects, check.Subject{Kind: kind, Addr: d.String()})
	}
}

// declareValues makes a module that holds only its variables and locals.
func (p *Program) declareValues(tree *config.Tree, call *Decl) *Module {
	m := &Module{Tree: tree, Call: call, variables: map[string]*Decl{}, locals: map[string]*Decl{}}
	p.Modules[tree.Path] = m
	for _, name := range slices.Sorted(maps.Keys(tree.Variables)) {
		v := tree.Variables[name]
		m.variables[name] = p.add(m, &Decl{Kind: VariableDecl, Name: "var." + name, At: v.Range, Variable: v}, 1+min(len(v.Validations), 1))
		p.watch(m.variables[name], check.Variable, len(v.Validations))
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Locals)) {
		l := tree.Locals[name]
		m.locals[name] = p.add(m, &Decl{Kind: LocalDecl, Name: "local." + name, At: l.Range, Expr: l.Expr}, 1)
	}
	return m
}

func (p *Program) declare(tree *config.Tree, call *Decl) *Module {
	m := p.declareValues(tree, call)
	m.Outputs = map[string]*Decl{}
	m.Calls = map[string]*Decl{}
	m.bindings = map[config.ProviderName]*config.Binding{}
	m.Resources = make(map[addr.Resource]*Decl, len(tree.Resources))
	m.Providers = map[*config.Provider]*Decl{}
	for _, block := range ref.InWrittenOrder(tree.Providers, func(b *config.Provider) hcl.Range { return b.Range }) {
		at := addr.ProviderConfig{Module: tree.Path, Provider: tree.ProviderNamed(block.Name), Alias: block.Alias}
		m.Providers[block] = p.addRepeatable(m, &Decl{
			Kind: ProviderDecl, Name: "provider." + block.String(), At: block.Range,
			Provider: &at, Body: block.Body, Repeat: config.Repetition{ForEach: block.ForEach},
		})
	}
	// This keeps neighbours together: people tend to write a block after those that it reads.
	for _, r := range ref.InWrittenOrder(tree.Resources, func(r *config.Resource) hcl.Range { return r.Range }) {
		d := newResource(m, r)
		if r.Members != nil {
			d.Members = make(map[string]*Decl, len(r.Members))
			for key, member := range r.Members {
				d.Members[key] = newResource(m, member)
			}
		}
		m.Resources[r.Addr] = p.addRepeatable(m, d)
		p.watch(d, check.Resource, len(r.Preconditions)+len(r.Postconditions))
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Children)) {
		c := tree.Children[name].Call
		d := p.addRepeatable(m, &Decl{Kind: CallDecl, Name: "module." + name, At: c.Range, Repeat: c.Repetition})
		m.Calls[name], d.Child = d, p.declare(tree.Children[name], d)
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Outputs)) {
		o := tree.Outputs[name]
		m.Outputs[name] = p.add(m, &Decl{Kind: OutputDecl, Name: "output." + name, At: o.Range, Output: o, Expr: o.Expr}, 1)
		p.watch(m.Outputs[name], check.Output, len(o.Preconditions))
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Checks)) {
		c := tree.Checks[name]
		p.watch(p.add(m, &Decl{Kind: CheckDecl, Name: "check." + name, At: c.Range, Check: c}, 1), check.Block, 1)
	}
	return m
}

func newResource(m *Module, r *config.Resource) *Decl {
	return &Decl{Kind: ResourceDecl, Module: m, Name: r.Addr.String(), At: r.Range, Resource: r, Body: r.Body, Repeat: r.Repetition}
}

// DefaultProvider stands in for a default provider block. Its cell belongs to the evaluator, not to a slot,
// since state can name providers that the configuration does not.
func (p *Program) DefaultProvider(provider addr.Provider) *Decl {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unwritten[provider] == nil {
		at := addr.ProviderConfig{Provider: provider}
		p.unwritten[provider] = &Decl{
			Kind: ProviderDecl, Module: p.Root, Name: at.String(), Provider: &at, Body: hcl.EmptyBody(), Slot: -1, vertex: -1,
		}
	}
	return p.unwritten[provider]
}

// Block is the declaration of a block, or nil.
func (p *Program) Block(b addr.Block) *Decl {
	if m := p.Modules[b.Module]; m != nil {
		return m.Resources[b.Resource]
	}
	return nil
}

// Member is the declaration that configures one instance of a block, or nil.
func (d *Decl) Member(key addr.Key) *Decl {
	if d == nil || d.Members == nil {
		return d
	}
	return d.Members[key.Str]
}

// Resource is the configuration that an instance has or had, or nil if its block is gone.
func (p *Program) Resource(in addr.Instance) *config.Resource {
	if d := p.Block(in.Block()).Member(in.Key); d != nil {
		return d.Resource
	}
	return nil
}

// Subjects are the blocks that have conditions.
func (p *Program) Subjects() []check.Subject { return p.subjects }

// Binding is the provider configuration of an instance's block, if the configuration has the block.
// Keyed reports that each instance picks its own instance of it.
func (p *Program) Binding(in addr.Instance) (at addr.ProviderConfig, keyed, ok bool) {
	d := p.Block(in.Block()).Member(in.Key)
	if d == nil {
		return at, false, false
	}
	return d.Binding.Addr, d.Server.Repeats(), true
}

// Repeats reports whether the module may have many instances.
func (m *Module) Repeats() bool {
	return m.Call != nil && (m.Call.Repeats() || m.Call.Module.Repeats())
}
