package testview

import (
	"encoding/xml"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/tester"
	"github.com/loam-iac/loam/internal/view"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
	Stderr   string      `xml:"system-err,omitempty"`

	// firstFault is the summary of the first error that belongs to no run.
	firstFault string
}

type junitCase struct {
	Name      string       `xml:"name,attr"`
	Class     string       `xml:"classname,attr"`
	Time      string       `xml:"time,attr,omitempty"`
	Timestamp string       `xml:"timestamp,attr,omitempty"`
	Skipped   *junitReason `xml:"skipped"`
	Failure   *junitReason `xml:"failure"`
	Error     *junitReason `xml:"error"`
	Stderr    string       `xml:"system-err,omitempty"`
}

type junitReason struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (s *junitSuite) add(r tester.Result, diagnostics string) {
	c := junitCase{Name: r.Run.Name, Class: s.Name}
	if r.Status != tester.Skip {
		c.Time, c.Timestamp = strconv.FormatFloat(r.Elapsed.Seconds(), 'f', 3, 64), r.Started.UTC().Format(time.RFC3339)
	}
	s.Tests++
	switch r.Status {
	case tester.Skip:
		s.Skipped = s.Skipped + 1
		c.Skipped = &junitReason{Message: "Not run, after an error or an interrupt"}
	case tester.Pass:
		c.Stderr = diagnostics
	case tester.Fail:
		s.Failures = s.Failures + 1
		c.Failure = &junitReason{diag.Errors(r.Diags)[0].Detail, diagnostics}
	case tester.Error:
		s.Errors = s.Errors + 1
		c.Error = &junitReason{diag.Errors(r.Diags)[0].Summary, diagnostics}
	}
	s.Cases = append(s.Cases, c)
}

func (s *junitSuite) addOwnFailure() {
	s.Tests++
	s.Errors++
	s.Cases = append(s.Cases, junitCase{Name: s.Name, Class: s.Name, Error: &junitReason{s.firstFault, s.Stderr}})
}

// plain is diagnostics as people see them, without colour.
func (v *View) plain(diags hcl.Diagnostics) string {
	if len(diags) == 0 {
		return ""
	}
	var text strings.Builder
	ui := view.Human(view.Options{Out: &text, Err: &text, Source: v.Options.Source, Secrets: v.Options.Secrets})
	ui.Diagnostics(diags)
	_ = ui.Flush() // a Builder does not fail
	return text.String()
}

// JUnit is the report of all that has been shown.
func (v *View) JUnit() ([]byte, error) {
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}{Suites: v.suites}, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}
