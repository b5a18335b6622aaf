package program

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/digraph"
)

// blockGraph says what depends on what, whatever the instances. It gives what must equal the peers:
// the dependencies in state, and the spread of create_before_destroy.
type blockGraph struct {
	decls []*Decl
	edges []blockEdge
	// all has every edge; acyclic lacks those that close a loop, which the peers would refuse in state.
	all, acyclic digraph.Graph

	mu sync.Mutex
	// blocks are the resource blocks in the order of their text, and rank is a vertex's place among them.
	blocks []addr.Block
	rank   []int32
	below  [][]int32
	lists  map[*Decl][]addr.Block
}

type firmness uint8

const (
	// firm edges make a loop an error.
	firm firmness = iota
	// indexed edges may loop between blocks without doing so between instances.
	indexed
	// advisory edges are not demands: they lead to an action, or to a module that is only waited for.
	advisory
)

type blockEdge struct {
	from, to int32
	firmness firmness
	use      *Use
}

func (p *Program) buildGraph() hcl.Diagnostics {
	g := &p.graph
	for _, d := range p.decls {
		d.vertex, g.decls = int32(len(g.decls)), append(g.decls, d)
		if d.Kind == CallDecl {
			g.decls = append(g.decls, d)
		}
	}
	for _, d := range p.decls {
		g.addEdges(d, p)
	}
	g.all = g.only(func(blockEdge) bool { return true })
	whole := g.all.Components()
	closes := func(e blockEdge, component []int32) bool { return component[e.from] == component[e.to] }
	if !slices.ContainsFunc(g.edges, func(e blockEdge) bool { return closes(e, whole) }) {
		g.acyclic = g.all
		return nil
	}
	demands := g.only(func(e blockEdge) bool { return e.firmness != advisory }).Components()
	for _, e := range g.edges {
		if closes(e, whole) {
			g.decls[e.from].Looped = true
		}
		if e.use != nil && e.firmness != advisory && closes(e, demands) {
			e.use.Looped = true
		}
	}
	g.acyclic = g.only(func(e blockEdge) bool {
		return !closes(e, demands) && e.firmness != advisory || e.firmness == firm || !closes(e, whole)
	})
	diags := g.loops()
	if diags != nil {
		g.acyclic = g.only(func(e blockEdge) bool { return !closes(e, whole) })
	}
	return diags
}

func (g *blockGraph) only(keep func(blockEdge) bool) digraph.Graph {
	graph := make(digraph.Graph, len(g.decls))
	for _, e := range g.edges {
		if keep(e) {
			graph[e.from] = append(graph[e.from], e.to)
		}
	}
	return graph
}

func (g *blockGraph) addEdges(d *Decl, p *Program) {
	edge := func(from, to int32) { g.edges = append(g.edges, blockEdge{from: from, to: to}) }
	if call := d.Module.Call; call != nil {
		edge(d.vertex, call.vertex)
		if d.InModuleHub() || d.HasMode(addr.Ephemeral) {
			edge(call.vertex+1, d.hubVertex())
		}
	}
	if d.Kind == CallDecl {
		edge(d.vertex+1, d.vertex)
	}
	g.addReads(d, d.KeyReads)
	g.addReads(d, d.RuleReads)
	for _, block := range d.Imports {
		g.addReads(d, block.KeyReads)
		g.addReads(d, block.Reads)
	}
	for _, c := range d.configurations() {
		g.addReads(d, c.Reads)
		g.addReads(d, c.PassedKey)
		if c.Server != nil && c.Server.vertex >= 0 {
			edge(d.vertex, c.Server.vertex)
		}
	}
	if d.Kind == ResourceDecl {
		for _, imports := range p.Imports[d.block()] {
			edge(d.vertex, imports.vertex)
		}
	}
}

// InModuleHub reports whether waiting for a module means waiting for the declaration.
func (d *Decl) InModuleHub() bool {
	return d.Kind <= OutputDecl || d.Kind == CallDecl || d.HasMode(addr.Managed) || d.HasMode(addr.Data) && d.Resource.Check == ""
}

func (d *Decl) hubVertex() int32 {
	if d.Kind == CallDecl {
		return d.vertex + 1
	}
	return d.vertex
}

func (g *blockGraph) addReads(d *Decl, r *Reads) {
	if r == nil {
		return
	}
	for _, u := range r.actions {
		g.edges = append(g.edges, blockEdge{d.vertex, u.Target.vertex, indexed, u})
	}
	for _, u := range r.Uses {
		e := blockEdge{d.vertex, u.Target.hubVertex(), firm, u}
		switch {
		case u.Self && u.Key == nil, r.Unvalidated && u.Target == d:
			continue
		case d.HasMode(addr.Action) && r == d.Reads:
			e.firmness = advisory
		case u.Key != nil && u.Pick == nil, r.Unvalidated && u.Target.Kind == VariableDecl:
			e.firmness = indexed
		}
		if u.Outputs == nil {
			g.edges = append(g.edges, e)
			continue
		}
		if u.WaitsForModule() {
			g.edges = append(g.edges, blockEdge{e.from, e.to, advisory, u})
		}
		for _, name := range u.Outputs {
			e.to = u.Target.Child.Outputs[name].vertex
			g.edges = append(g.edges, e)
		}
	}
}

func (g *blockGraph) loops() hcl.Diagnostics {
	loops := g.only(func(e blockEdge) bool { return e.firmness == firm }).Loops(func(a, b int32) int {
		return cmp.Or(cmp.Compare(g.decls[a].String(), g.decls[b].String()), cmp.Compare(a, b))
	})
	if len(loops) == 0 {
		return nil
	}
	uses := map[digraph.Edge]*Use{}
	for _, e := range slices.Backward(g.edges) {
		uses[digraph.Edge{From: e.from, To: e.to}] = e.use
	}
	var diags hcl.Diagnostics
	for _, loop := range loops {
		links := make([]Link, len(loop))
		for i, v := range loop {
			links[i] = NewLink(g.decls[v].String(), g.decls[v], uses[digraph.Edge{From: v, To: loop[(i+1)%len(loop)]}])
		}
		diags = append(diags, LoopError(links)...)
	}
	return diags
}

// Vertex is one declaration in the graph of blocks.
type Vertex struct {
	// Addr is like module.m.var.v. A module call has two vertices: Keys marks the one that decides its instances.
	Addr   string
	Module addr.Module
	Keys   bool
	// Resource is zero for other kinds of declaration.
	Resource  addr.Resource
	DependsOn []int32
}

// Vertices lists the graph of blocks, for drawing.
func (p *Program) Vertices() []Vertex {
	vertices := make([]Vertex, len(p.graph.decls))
	for v, d := range p.graph.decls {
		vertices[v] = Vertex{
			Addr: d.String(), Module: d.Module.Tree.Path, Keys: d.Kind == CallDecl && d.vertex == int32(v),
			DependsOn: slices.Compact(slices.Sorted(slices.Values(p.graph.all[v]))),
		}
		if d.Kind == ResourceDecl {
			vertices[v].Resource = d.Resource.Addr
		}
	}
	return vertices
}
