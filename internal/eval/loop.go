package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/digraph"
)

// link is one thing in a loop, and the place where it needs the next.
type link struct {
	name string
	at   hcl.Range
}

func newLink(name string, d *decl, u *use) link {
	if u != nil {
		return link{name, u.at()}
	}
	return link{name, d.at}
}

const maxLinksShown = 20

func loopError(links []link) hcl.Diagnostics {
	// A block and its key set have one name.
	if shown := slices.CompactFunc(slices.Clone(links), func(a, b link) bool { return a == b }); len(shown) > 0 {
		links = shown
	}
	var text strings.Builder
	for i, l := range links[:min(len(links), maxLinksShown)] {
		fmt.Fprintf(&text, "  %s needs %s (%s:%d)\n", l.name, links[(i+1)%len(links)].name, l.at.Filename, l.at.Start.Line)
	}
	if more := len(links) - maxLinksShown; more > 0 {
		fmt.Fprintf(&text, "  and %d more links\n", more)
	}
	return diag.Error(&links[0].at, "Cycle: "+links[0].name+" depends on itself",
		"Nothing in this loop can be worked out first:\n\n%s\nRemove one of these references.", &text)
}

// loops reports the loops among cells. Which cell met a loop depends on timing; the demands that were recorded do not.
func (ev *Evaluator) loops() hcl.Diagnostics {
	cells, number := slices.Clone(ev.looped), map[*cell]int32{}
	for i, c := range cells {
		number[c] = int32(i)
	}
	var graph digraph.Graph
	for i := 0; i < len(cells); i++ {
		var edges []int32
		for _, d := range cells[i].deps {
			if _, seen := number[d.cell]; !seen {
				number[d.cell], cells = int32(len(cells)), append(cells, d.cell)
			}
			edges = append(edges, number[d.cell])
		}
		graph = append(graph, edges)
	}
	var diags hcl.Diagnostics
	reported := map[*decl]bool{}
	for _, loop := range graph.Loops(func(a, b int32) int {
		return cmp.Or(cmp.Compare(cells[a].String(), cells[b].String()), cmp.Compare(cells[a].role, cells[b].role))
	}) {
		if first := cells[loop[0]].decl; reported[first] {
			continue
		} else {
			reported[first] = true
		}
		links := make([]link, len(loop))
		for i, v := range loop {
			c, next := cells[v], cells[loop[(i+1)%len(loop)]]
			links[i] = newLink(c.String(), c.decl, c.deps[slices.IndexFunc(c.deps, func(d dep) bool { return d.cell == next })].use)
		}
		diags = append(diags, loopError(links)...)
	}
	return diags
}
