package dot

import (
	"fmt"
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/view/paint"
)

// Mermaid writes the graph as a flowchart. Nodes are numbered, so that users' names stand only in labels.
func Mermaid(vertices []program.Vertex, o Options) []byte {
	p := choose(vertices, o)
	named := map[string]program.Vertex{}
	for _, i := range p.kept {
		named[name(p.vertices[i])] = p.vertices[i]
	}
	ids := map[string]int{}
	modules := map[addr.Module][]string{}
	for id, full := range slices.Sorted(maps.Keys(named)) {
		v := named[full]
		ids[full] = id
		shape := `n%d["%s"]`
		if v.Resource == (addr.Resource{}) {
			shape = `n%d(["%s"])`
		}
		modules[v.Module] = append(modules[v.Module], fmt.Sprintf(shape, id, paint.Mermaid(label(v))))
	}
	text := appendSorted([]byte("flowchart LR\n"), "  ", modules[""])
	delete(modules, "")
	for id, m := range slices.Sorted(maps.Keys(modules)) {
		text = fmt.Appendf(text, "  subgraph m%d[\"%s\"]\n", id, paint.Mermaid(string(m)))
		text = append(appendSorted(text, "    ", modules[m]), "  end\n"...)
	}
	component := p.graph.Components()
	var arrows []string
	for from, targets := range p.graph {
		for _, to := range targets {
			arrow := "-->"
			if o.Cycles && component[from] == component[to] {
				arrow = "==>|loop|"
			}
			arrows = append(arrows, fmt.Sprintf("n%d %s n%d", ids[name(p.vertices[from])], arrow, ids[name(p.vertices[to])]))
		}
	}
	return appendSorted(text, "  ", arrows)
}
