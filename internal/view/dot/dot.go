// Package dot draws a configuration's graph for Graphviz or Mermaid. An edge leads to what a block depends on.
package dot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/digraph"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/view/report"
)

// Options say what to draw. With none, that is the resources.
type Options struct {
	// Everything adds variables, locals, outputs, module calls and providers.
	Everything bool
	// Reversed turns the edges round, as a destroy does.
	Reversed bool
	// Cycles colours the edges that lie on a loop.
	Cycles bool
	// Plan, if set, leaves only the resources that it changes, those that are no longer configured too.
	Plan *plan.Plan
}

// picture is what is drawn, in either language.
type picture struct {
	vertices []program.Vertex
	// kept are the indexes of the vertices that are drawn.
	kept  []int
	graph digraph.Graph
}

// choose picks what to draw. Where a vertex is left out, its edges lead through it.
func choose(vertices []program.Vertex, o Options) picture {
	keep := func(v program.Vertex) bool { return o.Everything || v.Resource != addr.Resource{} }
	if o.Plan != nil {
		changed := map[addr.Block]bool{}
		for _, c := range o.Plan.Changes {
			if report.KindOf(c) != report.Unchanged {
				changed[c.Addr.Block()] = true
			}
		}
		keep = func(v program.Vertex) bool { return changed[addr.Block{Module: v.Module, Resource: v.Resource}] }
		vertices = withOrphans(vertices, changed)
	}
	dependencies := shortened(vertices, keep)
	var kept []int
	graph := make(digraph.Graph, len(vertices))
	visitor := make([]int, len(vertices))
	for i, v := range vertices {
		if !keep(v) {
			continue
		}
		kept = append(kept, i)
		for pending := slices.Clone(dependencies[i]); len(pending) > 0; pending = pending[1:] {
			w := pending[0]
			if visitor[w] == i+1 {
				continue
			}
			visitor[w] = i + 1
			if keep(vertices[w]) {
				graph[i] = append(graph[i], w)
			} else {
				pending = append(pending, dependencies[w]...)
			}
		}
	}
	if o.Reversed {
		graph = graph.Reversed()
	}
	return picture{vertices, kept, graph}
}

// Draw writes the graph for Graphviz.
func Draw(vertices []program.Vertex, o Options) []byte {
	p := choose(vertices, o)
	modules := map[addr.Module][]string{}
	for _, i := range p.kept {
		v := p.vertices[i]
		modules[v.Module] = append(modules[v.Module], node(v))
	}
	text := []byte("digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n")
	text = appendSorted(text, "  ", modules[""])
	delete(modules, "")
	for _, m := range slices.Sorted(maps.Keys(modules)) {
		text = fmt.Appendf(text, "  subgraph %q {\n    label = %q\n    fontname = \"sans-serif\"\n", "cluster_"+m, m)
		text = append(appendSorted(text, "    ", modules[m]), "  }\n"...)
	}
	return append(appendSorted(text, "  ", edges(p.vertices, p.graph, o.Cycles)), "}\n"...)
}

// shortened has each edge skip the vertices that are left out and lead to only a few others, so that a long chain of
// locals is not walked again for each resource that reads it.
func shortened(vertices []program.Vertex, keep func(program.Vertex) bool) digraph.Graph {
	const few = 16
	graph := make(digraph.Graph, len(vertices))
	order := make([]int32, len(vertices))
	for i, v := range vertices {
		graph[i] = v.DependsOn
		order[i] = int32(i)
	}
	component := graph.Components()
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(component[a], component[b]) })
	for _, v := range order {
		var next []int32
		for _, w := range graph[v] {
			if keep(vertices[w]) || len(graph[w]) > few {
				next = append(next, w)
			} else {
				next = append(next, graph[w]...)
			}
		}
		slices.Sort(next)
		graph[v] = slices.Compact(next)
	}
	return graph
}

func withOrphans(vertices []program.Vertex, changed map[addr.Block]bool) []program.Vertex {
	orphans := maps.Clone(changed)
	for _, v := range vertices {
		delete(orphans, addr.Block{Module: v.Module, Resource: v.Resource})
	}
	for b := range orphans {
		vertices = append(vertices, program.Vertex{Addr: b.String(), Module: b.Module, Resource: b.Resource})
	}
	return vertices
}

func name(v program.Vertex) string {
	if v.Keys {
		return v.Addr + " (instances)"
	}
	return v.Addr
}

// label is the name within the module.
func label(v program.Vertex) string { return strings.TrimPrefix(name(v), string(v.Module)+".") }

func node(v program.Vertex) string {
	shape := ""
	if v.Resource == (addr.Resource{}) {
		shape = ", shape=ellipse"
	}
	return fmt.Sprintf("%q [label=%q%s]", name(v), label(v), shape)
}

func edges(vertices []program.Vertex, graph digraph.Graph, cycles bool) []string {
	component := graph.Components()
	var lines []string
	for from, targets := range graph {
		for _, to := range targets {
			line := fmt.Sprintf("%q -> %q", name(vertices[from]), name(vertices[to]))
			if cycles && component[from] == component[to] {
				line += ` [color="red", penwidth=2]`
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func appendSorted(text []byte, indent string, statements []string) []byte {
	slices.Sort(statements)
	for _, s := range slices.Compact(statements) {
		text = append(text, indent+s+";\n"...)
	}
	return text
}
