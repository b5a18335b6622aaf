package past

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/view/paint"
)

// Versions is a table of the versions, newest first.
func Versions(versions []history.Version, presentHash string) []byte {
	const row = "%-14s %-24s %7v  %s"
	var t paint.Text
	t.Putln(paint.Plain, fmt.Sprintf(row, "SERIAL", "KEPT", "OBJECTS", "LINEAGE"))
	for _, v := range slices.Backward(versions) {
		line := fmt.Sprintf(row, history.Label(versions, v), moment(v.Kept), v.Objects, v.Lineage)
		if v.Hash == presentHash {
			line += "  (present)"
		}
		t.Putln(paint.Plain, line)
	}
	return t.Buf
}

// LeftOut is a paragraph on what a restore leaves to other roots, or empty.
func LeftOut(r history.Restoration) string {
	var t paint.Text
	if len(r.Elsewhere) > 0 {
		t.Add("\nThese objects have moved to another root, and are left out:\n")
	}
	for _, d := range r.Elsewhere {
		t.Putln(paint.Plain, "  ", d.Addr.String(), ", which went to ", d.To.Address, " in ", d.To.Root)
	}
	if len(r.Elsewhere) > 0 {
		t.Add("To bring one back, put its block here and run `loam state mv -to-root` there, in the workspace that it went to.\n",
			"If that state no longer has it, first restore a version there that does, or import it here.\n")
	}
	if r.RecordsLacking && len(r.Tracked) > 0 {
		t.Add("\nSome records are damaged. Before you apply, check that no other root has an object that is tracked again.\n")
	}
	return string(t.Buf)
}

// Restoration names all that a restore would change, however much that is: each may be an object that costs money.
func Restoration(r history.Restoration) string {
	var t paint.Text
	t.Putln(paint.Plain, fmt.Sprintf("The version %s will be stored as serial %d. No real object is changed.", r.Label, r.Next.Serial))
	if r.FormerLineage != "" {
		t.Putln(paint.Plain, "It is of another state: the lineage changes from ", r.FormerLineage, " to ", r.Next.Lineage, ".")
	}
	list := func(title string, objects []addr.Object) {
		if len(objects) > 0 {
			t.Add("\n", title, "\n")
		}
		for _, a := range objects {
			t.Putln(paint.Plain, "  ", a.String())
		}
	}
	list("These objects become untracked. They go on existing, and nothing manages them:", r.Untracked)
	list("These objects are tracked again. The next plan finds out whether they still exist:", r.Tracked)
	t.Add(LeftOut(r))
	if len(r.Reverted) > 0 {
		t.Add("\nThese objects stay tracked, as they were recorded then:\n")
	}
	for _, p := range r.Reverted {
		t.Put(paint.Plain, "  ", p.Addr.String())
		if p.Was != p.Addr {
			t.Put(paint.Plain, ", which is now ", p.Was.String())
		}
		if names := history.Differing(p.Old, p.New); names != nil {
			t.Put(paint.Plain, " (", strings.Join(names, ", "), ")")
		}
		t.Add("\n")
	}
	if len(r.Outputs) > 0 {
		t.Add("\n")
		t.Putln(paint.Plain, "These outputs change: ", strings.Join(r.Outputs, ", "))
	}
	if len(r.Next.Pending) > 0 {
		t.Add("\nThese operations will be pending, for `loam recover` to settle:\n")
	}
	for _, p := range r.Next.Pending {
		t.Putln(paint.Plain, "  ", p.Describe())
	}
	return strings.TrimSuffix(string(t.Buf), "\n")
}
