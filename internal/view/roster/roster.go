// Package roster writes the roots of an estate, their links and their order: as text, as JSON and as a Mermaid picture.
package roster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/view/jsonw"
	"github.com/loam-iac/loam/internal/view/paint"
)

// Entry is one root in its place.
type Entry struct {
	*estate.Root
	// Step counts from 1. A root comes after those of earlier steps that it Reads.
	Step int
	// Loops are the roots that it reads as they are stored, since they come after it.
	Reads, Loops []string
}

// Roster is some roots of an estate, in order.
type Roster struct {
	Entries        []Entry
	Strays, Called []string
}

// New lists the roots that are picked. The estate's survey must have had no error.
func New(e *estate.Estate, picked []*estate.Root) Roster {
	order, _ := estate.Arrange(len(e.Roots), e.Edges())
	wanted := map[*estate.Root]bool{}
	for _, r := range picked {
		wanted[r] = true
	}
	roster := Roster{Strays: e.Strays, Called: e.Called}
	for _, i := range order.Sequence {
		entry := Entry{Root: e.Roots[i], Step: order.Depth[i] + 1}
		for _, feeder := range order.Loops[i] {
			entry.Loops = append(entry.Loops, e.Roots[feeder].Path)
		}
		for _, link := range entry.Links {
			if link.To != nil && link.To != entry.Root && !slices.Contains(entry.Loops, link.To.Path) {
				entry.Reads = append(entry.Reads, link.To.Path)
			}
		}
		slices.Sort(entry.Reads)
		entry.Reads = slices.Compact(entry.Reads)
		if wanted[entry.Root] {
			roster.Entries = append(roster.Entries, entry)
		}
	}
	return roster
}

func (e Entry) where(at hcl.Range) string {
	return fmt.Sprintf("%s:%d", path.Join(e.Path, at.Filename), at.Start.Line)
}

func placeText(link estate.Link) string {
	if link.Secret {
		return link.Place.Kind + ", named by a sensitive value"
	}
	return link.Place.String()
}

func (e Entry) faultText(d *hcl.Diagnostic) string {
	if d.Subject == nil {
		return d.Summary
	}
	return d.Summary + ", at " + e.where(*d.Subject)
}

// Text is the roster for people.
func (r Roster) Text(color bool) []byte {
	t := &paint.Text{Color: color}
	var linked, open, outside int
	for i, e := range r.Entries {
		if i == 0 || e.Step != r.Entries[i-1].Step {
			t.Putln(paint.Bold, fmt.Sprint("Step ", e.Step))
		}
		e.write(t)
		for _, link := range e.Links {
			switch {
			case link.To != nil:
				linked++
			case link.Open != "":
				open++
			default:
				outside++
			}
		}
	}
	folders := func(heading string, paths []string) {
		if paths != nil {
			t.Putln(paint.Bold, heading)
		}
		for _, path := range paths {
			t.Putln(paint.Plain, "  ", path)
		}
	}
	folders("With a backend block, but called as a module", r.Called)
	folders("Neither root nor module", r.Strays)
	t.Add(fmt.Sprintf("\n%s and %s; %d left open, %d to states outside.\n",
		paint.Count(len(r.Entries), "root"), paint.Count(linked, "link"), open, outside))
	return t.Buf
}

func (e Entry) write(t *paint.Text) {
	t.Put(paint.Plain, "  ", e.Path)
	if e.Dir.Workspace != "default" {
		t.Put(paint.Dim, " (workspace ", e.Dir.Workspace, ")")
	}
	if e.Skipped() {
		t.Put(paint.Dim, " (skipped)")
	}
	t.Add("\n")
	list := func(lead string, items []string) {
		if len(items) > 0 {
			t.Putln(paint.Dim, "      ", lead, strings.Join(items, ", "))
		}
	}
	list("reads ", e.Reads)
	list("is in a loop, and reads the stored outputs of ", e.Loops)
	list("comes after ", estate.Paths(e.After))
	for _, link := range e.Links {
		if link.Open != "" {
			t.Putln(paint.Yellow, "      open: ", link.Addr.String(), " (", e.where(link.Range), "): ", link.Open)
		} else if link.To == nil {
			t.Putln(paint.Dim, "      outside: ", link.Addr.String(), " reads ", placeText(link))
		}
	}
	list("not searched for links until init fetches them: ", diag.Clip(e.Uninstalled, 5))
	if len(e.Faults) > 0 {
		t.Putln(paint.Red, "      broken: ", e.faultText(e.Faults[0]))
	}
}

// JSON is the roster for programs.
func (r Roster) JSON() []byte {
	w := &jsonw.Writer{}
	w.Object(func() {
		w.Key("format_version").String("1.0")
		w.Key("roots").Array(func() {
			for _, e := range r.Entries {
				w.Object(func() { e.members(w) })
			}
		})
		w.Key("called_with_backend").Strings(r.Called)
		w.Key("strays").Strings(r.Strays)
	})
	return w.Indented()
}

func (e Entry) members(w *jsonw.Writer) {
	w.Key("path").String(e.Path)
	w.Key("step").Int(e.Step)
	w.OptString("backend", e.Place.Kind)
	w.Key("workspace").String(e.Dir.Workspace)
	w.Key("skipped").Bool(e.Skipped())
	w.Key("reads").Strings(e.Reads)
	w.Key("loops").Strings(e.Loops)
	w.Key("after").Strings(estate.Paths(e.After))
	w.Key("links").Array(func() {
		for _, link := range e.Links {
			w.Object(func() {
				w.Key("address").String(link.Addr.String())
				w.Key("filename").String(path.Join(e.Path, link.Range.Filename))
				w.Key("line").Int(link.Range.Start.Line)
				switch {
				case link.To != nil:
					w.Key("root").String(link.To.Path)
				case link.Open != "":
					w.Key("open").String(link.Open)
				default:
					w.Key("outside").String(placeText(link))
				}
			})
		}
	})
	w.Key("modules_not_installed").Strings(e.Uninstalled)
	w.Key("errors").Array(func() {
		for _, d := range e.Faults {
			w.String(e.faultText(d))
		}
	})
}

// Mermaid is a flowchart in which each arrow leads from a root to one that follows it.
func (r Roster) Mermaid() []byte {
	text := []byte("flowchart LR\n")
	nodes := map[string]int{}
	node := func(path string) int {
		if _, drawn := nodes[path]; !drawn {
			nodes[path] = len(nodes)
			text = fmt.Appendf(text, "  r%d[\"%s\"]\n", nodes[path], paint.Mermaid(path))
		}
		return nodes[path]
	}
	arrows := func(shape string, from []string, to int) {
		for _, path := range from {
			feeder := node(path)
			text = fmt.Appendf(text, "  r%d %s r%d\n", feeder, shape, to)
		}
	}
	for _, e := range r.Entries {
		reader := node(e.Path)
		arrows("-->", e.Reads, reader)
		arrows("-.->|stored|", e.Loops, reader)
		arrows("-->|after|", estate.Paths(e.After), reader)
		for i, link := range e.Links {
			if link.Open != "" {
				text = fmt.Appendf(text, "  r%[1]d_%[2]d{{\"%[3]s\"}} -.->|open| r%[1]d\n", reader, i, paint.Mermaid(link.Addr.String()))
			}
		}
	}
	return text
}
