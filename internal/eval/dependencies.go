package eval

import (
	"cmp"
	"slices"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/ref"
)

// Dependencies are the resource blocks that a block rests on, directly or not, in the order that state lists them.
func (p *Program) Dependencies(b addr.Block) []addr.Block {
	d, g := p.resource(b), &p.graph
	if d == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lists == nil {
		g.rankBlocks()
	}
	list, known := g.lists[d]
	if !known {
		ranks := g.restsOn(d.vertex)
		list = slices.Grow(list, len(ranks))
		for _, rank := range ranks {
			list = append(list, g.blocks[rank])
		}
		g.lists[d] = list
	}
	return slices.Clip(list)
}

// RestsOnResource is false for a root output that is made only of constants and variables.
func (p *Program) RestsOnResource(output string) bool {
	g := &p.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lists == nil {
		g.rankBlocks()
	}
	return len(g.restsOn(p.root.outputs[output].vertex)) > 0
}

func (g *blockGraph) rankBlocks() {
	type named struct {
		text string
		decl *decl
	}
	var resources []named
	for _, d := range g.decls {
		if d.kind == resourceDecl && !d.is(addr.Action) {
			resources = append(resources, named{d.String(), d})
		}
	}
	slices.SortFunc(resources, func(a, b named) int { return cmp.Compare(a.text, b.text) })
	g.rank, g.below, g.lists = slices.Repeat([]int32{-1}, len(g.decls)), make([][]int32, len(g.decls)), map[*decl][]addr.Block{}
	for i, r := range resources {
		g.rank[r.decl.vertex], g.blocks = int32(i), append(g.blocks, r.decl.block())
	}
}

// restsOn gives the ranks of the resources below a vertex.
func (g *blockGraph) restsOn(v int32) []int32 {
	if g.below[v] != nil {
		return g.below[v]
	}
	edges := g.acyclic[v]
	if len(edges) == 1 && g.rank[edges[0]] < 0 {
		g.below[v] = g.restsOn(edges[0])
		return g.below[v]
	}
	ranks := []int32{}
	for _, w := range edges {
		ranks = append(ranks, g.restsOn(w)...)
		if g.rank[w] >= 0 {
			ranks = append(ranks, g.rank[w])
		}
	}
	slices.Sort(ranks)
	g.below[v] = slices.Compact(ranks)
	return g.below[v]
}

// Reached is the resources that some blocks rest on.
type Reached struct {
	blocks map[addr.Block]bool
	// keys has NoKey for a block that is reached whole, and otherwise the keys that references to it spell out.
	keys map[addr.Block]map[addr.Key]bool
}

// Block reports whether any instance of a block is reached.
func (r Reached) Block(b addr.Block) bool { return r.blocks[b] }

// Instance reports whether an instance is reached, where a reference with a literal key reaches only that one.
func (r Reached) Instance(in addr.Instance) bool {
	keys := r.keys[in.Block()]
	return keys[addr.NoKey] || keys[in.Key]
}

// Below finds all that any of the blocks rests on, loops included.
func (p *Program) Below(blocks []addr.Block) Reached {
	var starts []int32
	for _, b := range blocks {
		if d := p.resource(b); d != nil {
			starts = append(starts, d.vertex)
		}
	}
	from := p.graph.all.Reach(starts)
	for _, v := range starts {
		from[v] = true
	}
	r := Reached{map[addr.Block]bool{}, map[addr.Block]map[addr.Key]bool{}}
	for _, e := range p.graph.edges {
		d := p.graph.decls[e.to]
		if !from[e.from] || d.kind != resourceDecl {
			continue
		}
		if !r.blocks[d.block()] {
			r.blocks[d.block()], r.keys[d.block()] = true, map[addr.Key]bool{}
		}
		for _, key := range e.use.literalKeys() {
			r.keys[d.block()][key] = true
		}
	}
	return r
}

// literalKeys has the key that each reference spells out, or NoKey.
func (u *use) literalKeys() []addr.Key {
	if u == nil || !u.target.repeats() {
		return []addr.Key{addr.NoKey}
	}
	keys := make([]addr.Key, len(u.refs))
	for i, r := range u.refs {
		if r.Select == ref.LiteralKey {
			v, _ := r.Key.Value(nil) // a literal needs no context
			keys[i], _ = addr.KeyOf(v)
		}
	}
	return keys
}

// Vertex is one declaration in the graph of blocks.
type Vertex struct {
	// Addr is like module.m.var.v. A module call has two vertices: Keys marks the one that decides its instances.
	Addr   string
	Module addr.Module
	Keys   bool
	// Resource is zero for other kinds of declaration.
	Resource addr.Resource
	RestsOn  []int32
}

// Vertices lists the graph of blocks, for drawing.
func (p *Program) Vertices() []Vertex {
	vertices := make([]Vertex, len(p.graph.decls))
	for v, d := range p.graph.decls {
		vertices[v] = Vertex{
			Addr: d.String(), Module: d.module.tree.Path, Keys: d.kind == callDecl && d.vertex == int32(v),
			RestsOn: slices.Compact(slices.Sorted(slices.Values(p.graph.all[v]))),
		}
		if d.kind == resourceDecl {
			vertices[v].Resource = d.resource.Addr
		}
	}
	return vertices
}
