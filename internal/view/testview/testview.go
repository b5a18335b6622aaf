// Package testview shows tests as they run, to people or as a stream of JSON, and writes the JUnit report.
package testview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/tester"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/jsonw"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/report"
)

// View is a tester.Reporter.
type View struct {
	UI      view.UI
	Options view.Options
	// Verbose shows the plan or state of each run.
	Verbose bool
	// Print writes text for people, after all that the UI has pending.
	Print func([]byte)

	counts [tester.Error + 1]int
	suites []junitSuite
}

// place is the file and run that a message concerns. Either may be empty.
type place struct{ file, run string }

func (p place) write(w *jsonw.Writer) {
	w.OptString("@testfile", p.file)
	w.OptString("@testrun", p.run)
}

func (v *View) machine() *view.Machine {
	m, _ := v.UI.(*view.Machine)
	return m
}

// message writes one for programs, if they are the readers. Its members go under the name of its kind.
func (v *View) message(at place, kind, text string, members func(*jsonw.Writer)) bool {
	m := v.machine()
	if m != nil {
		m.Message(kind, text, func(w *jsonw.Writer) {
			at.write(w)
			w.Key(kind).Object(func() { members(w) })
		})
	}
	return m != nil
}

func (v *View) line(before string, style paint.Style, word, after string) {
	t := paint.Text{Color: v.Options.Color}
	t.Add(paint.Lines(before))
	t.Put(style, word)
	t.Add(after, "\n")
	v.Print(t.Buf)
}

func wording(s tester.Status) (paint.Style, string) {
	return [...]paint.Style{paint.Dim, paint.Green, paint.Red, paint.Red}[s], min(s, tester.Fail).String()
}

// Found lists what will be run.
func (v *View) Found(suite testfile.Suite) {
	runs := 0
	for _, f := range suite {
		runs += len(f.Runs)
	}
	v.message(
		place{},
		"test_abstract",
		"Found "+paint.Count(len(suite), "file")+" and "+paint.Count(runs, "run block"),
		func(w *jsonw.Writer) {
			for _, f := range suite {
				w.Key(f.Name).Array(func() {
					for _, run := range f.Runs {
						w.String(run.Name)
					}
				})
			}
		},
	)
}

func (v *View) file(f *testfile.File, progress, status string, style paint.Style, word string) {
	if !v.message(place{file: f.Name}, "test_file", f.Name+"... "+word, func(w *jsonw.Writer) {
		w.Key("path").String(f.Name)
		w.Key("progress").String(progress)
		w.OptString("status", status)
	}) {
		v.line(paint.Line(f.Name)+"... ", style, word, "")
	}
}

func (v *View) FileStarts(f *testfile.File) {
	v.suites = append(v.suites, junitSuite{Name: f.Name})
	v.file(f, "starting", "", paint.Dim, "in progress")
}

func (v *View) TearingDown(f *testfile.File) { v.file(f, "teardown", "", paint.Dim, "tearing down") }

// FileEnds counts a file that has failed though none of its runs has, as in its clean-up, so that no count hides it.
func (v *View) FileEnds(f *testfile.File, s tester.Status) {
	if suite := &v.suites[len(v.suites)-1]; s > tester.Pass && suite.Failures+suite.Errors == 0 {
		v.counts[tester.Error]++
		suite.addOwnFailure()
	}
	style, word := wording(s)
	v.file(f, "complete", s.String(), style, word)
}

func (v *View) run(at place, progress, word string, members func(*jsonw.Writer)) bool {
	return v.message(at, "test_run", fmt.Sprintf("  %q... %s", at.run, word), func(w *jsonw.Writer) {
		w.Key("path").String(at.file)
		w.Key("run").String(at.run)
		w.Key("progress").String(progress)
		members(w)
	})
}

func (v *View) RunStarts(f *testfile.File, run *testfile.Run) {
	v.run(place{f.Name, run.Name}, "starting", "in progress", func(w *jsonw.Writer) { w.Key("elapsed").Int(0) })
}

func (v *View) RunEnds(f *testfile.File, r tester.Result) {
	v.counts[r.Status]++
	r.Diags = v.Options.Secrets.MaskDiagnostics(r.Diags)
	v.suites[len(v.suites)-1].add(r, v.plain(r.Diags))
	at := place{f.Name, r.Run.Name}
	style, word := wording(r.Status)
	if !v.run(at, "complete", word, func(w *jsonw.Writer) { w.Key("status").String(r.Status.String()) }) {
		v.line(fmt.Sprintf("  run %q... ", at.run), style, word, "")
	}
	diags := r.Diags
	if v.Verbose && r.Plan != nil {
		diags = slices.Concat(diags, v.details(at, r))
	}
	v.diagnostics(at, diags)
}

func (v *View) text() report.Options { return report.Options{Color: v.Options.Color} }

func (v *View) diagnostics(at place, diags hcl.Diagnostics) {
	if m := v.machine(); m != nil {
		m.DiagnosticsWith(diags, at.write)
	} else if len(diags) > 0 {
		v.UI.Diagnostics(diags)
		v.Print([]byte("\n"))
	}
}

func (v *View) Diagnostics(f *testfile.File, diags hcl.Diagnostics) {
	if diags.HasErrors() {
		suite := &v.suites[len(v.suites)-1]
		suite.Stderr += v.plain(diags)
		suite.firstFault = cmp.Or(suite.firstFault, diag.Errors(diags)[0].Summary)
	}
	v.diagnostics(place{file: f.Name}, diags)
}

// Left is for programs. People learn of it from the error that follows.
func (v *View) Left(f *testfile.File, l tester.Leftover) {
	v.message(place{f.Name, l.Run}, "test_cleanup", "Objects of "+f.Name+"/"+l.Run+" were left behind", func(w *jsonw.Writer) {
		w.Key("failed_resources").Array(func() {
			for _, a := range l.Objects {
				w.Object(func() {
					w.Key("instance").String(a.Instance.String())
					w.OptString("deposed_key", a.Deposed)
				})
			}
		})
	})
}

// Summary writes the line that scripts look for.
func (v *View) Summary(s tester.Status) {
	n := v.counts
	style := paint.Green
	word := "Success!"
	rest := fmt.Sprintf(" %d passed, %d failed", n[tester.Pass], n[tester.Fail]+n[tester.Error])
	if s > tester.Pass {
		style = paint.Red
		word = "Failure!"
	}
	if n[tester.Skip] > 0 {
		rest += fmt.Sprintf(", %d skipped", n[tester.Skip])
	}
	if !v.message(place{}, "test_summary", word+rest+".", func(w *jsonw.Writer) {
		w.Key("status").String(s.String())
		w.Key("passed").Int(n[tester.Pass])
		w.Key("failed").Int(n[tester.Fail])
		w.Key("errored").Int(n[tester.Error])
		w.Key("skipped").Int(n[tester.Skip])
	}) {
		v.line("\n", style, word, rest+".")
	}
}
