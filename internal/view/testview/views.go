package testview

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/project/tester"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// Views is a tester.Reporter that shows the same tests in each of its views.
type Views []*View

func (all Views) each(show func(*View)) {
	for _, v := range all {
		show(v)
	}
}

func (all Views) Found(suite testfile.Suite)   { all.each(func(v *View) { v.Found(suite) }) }
func (all Views) FileStarts(f *testfile.File)  { all.each(func(v *View) { v.FileStarts(f) }) }
func (all Views) TearingDown(f *testfile.File) { all.each(func(v *View) { v.TearingDown(f) }) }
func (all Views) Summary(s tester.Status)      { all.each(func(v *View) { v.Summary(s) }) }

func (all Views) RunStarts(f *testfile.File, run *testfile.Run) {
	all.each(func(v *View) { v.RunStarts(f, run) })
}

func (all Views) RunEnds(f *testfile.File, r tester.Result) {
	all.each(func(v *View) { v.RunEnds(f, r) })
}

func (all Views) Diagnostics(f *testfile.File, diags hcl.Diagnostics) {
	all.each(func(v *View) { v.Diagnostics(f, diags) })
}

func (all Views) Left(f *testfile.File, l tester.Leftover) { all.each(func(v *View) { v.Left(f, l) }) }

func (all Views) FileEnds(f *testfile.File, s tester.Status) {
	all.each(func(v *View) { v.FileEnds(f, s) })
}
