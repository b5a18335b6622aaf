// Package diag makes, labels and orders diagnostics.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Error is one error. The detail is formatted as by fmt.Sprintf; at may be nil.
func Error(at *hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return one(hcl.DiagError, at, summary, fmt.Sprintf(detail, args...))
}

// Warning is one warning, made as Error makes an error.
func Warning(at *hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return one(hcl.DiagWarning, at, summary, fmt.Sprintf(detail, args...))
}

func one(severity hcl.DiagnosticSeverity, at *hcl.Range, summary, detail string) hcl.Diagnostics {
	if at != nil && at.Filename == "" {
		at = nil
	}
	return hcl.Diagnostics{{Severity: severity, Summary: summary, Detail: detail, Subject: at}}
}

// Label is the Extra of a diagnostic that concerns one thing with an address.
type Label struct {
	Address string
	// Condition marks a condition that does not hold, as opposed to one that could not be evaluated.
	Condition bool
	// Inner is the Extra that the label replaced.
	Inner any
}

// UnwrapDiagnosticExtra lets hcl.DiagnosticExtra see through the label.
func (l Label) UnwrapDiagnosticExtra() any { return l.Inner }

// About labels copies of the diagnostics that have no label yet.
func About(diags hcl.Diagnostics, address fmt.Stringer) hcl.Diagnostics {
	return Map(diags, func(d *hcl.Diagnostic) {
		if _, labelled := d.Extra.(Label); !labelled {
			d.Extra = Label{Address: address.String(), Inner: d.Extra}
		}
	})
}

// Address is what a diagnostic is about, or empty.
func Address(d *hcl.Diagnostic) string {
	label, _ := d.Extra.(Label)
	return label.Address
}

// Soften turns errors into warnings.
func Soften(diags hcl.Diagnostics) hcl.Diagnostics {
	return Map(diags, func(d *hcl.Diagnostic) { d.Severity = hcl.DiagWarning })
}

// Errors leaves out the warnings.
func Errors(diags hcl.Diagnostics) hcl.Diagnostics {
	return slices.DeleteFunc(slices.Clone(diags), func(d *hcl.Diagnostic) bool { return d.Severity != hcl.DiagError })
}

// Map edits copies, since a diagnostic may be shared by many instances.
func Map(diags hcl.Diagnostics, edit func(*hcl.Diagnostic)) hcl.Diagnostics {
	if len(diags) == 0 {
		return nil
	}
	edited := make(hcl.Diagnostics, len(diags))
	for i, d := range diags {
		c := *d
		edit(&c)
		edited[i] = &c
	}
	return edited
}

// Tidy sorts diagnostics, warnings first and then by place, and drops repeats. The same words at the same place are
// a repeat even if they concern several instances, except where a condition fails or a change could not be made.
func Tidy(diags hcl.Diagnostics) hcl.Diagnostics {
	diags = slices.Clone(diags)
	slices.SortStableFunc(diags, func(a, b *hcl.Diagnostic) int {
		return cmp.Or(compareWords(a, b), strings.Compare(Address(a), Address(b)))
	})
	return slices.CompactFunc(diags, func(a, b *hcl.Diagnostic) bool {
		return compareWords(a, b) == 0 && (Address(a) == Address(b) || !perInstance(a))
	})
}

// PerInstance, as the Extra under a Label, keeps a diagnostic apart from its like on other instances.
type PerInstance struct{}

func perInstance(d *hcl.Diagnostic) bool {
	label, _ := d.Extra.(Label)
	return label.Condition || label.Inner == PerInstance{}
}

func compareWords(a, b *hcl.Diagnostic) int {
	var at, bt hcl.Range
	if a.Subject != nil {
		at = *a.Subject
	}
	if b.Subject != nil {
		bt = *b.Subject
	}
	return cmp.Or(
		cmp.Compare(b.Severity, a.Severity),
		strings.Compare(at.Filename, bt.Filename), cmp.Compare(at.Start.Line, bt.Start.Line), cmp.Compare(at.Start.Column, bt.Start.Column),
		strings.Compare(a.Summary, b.Summary), strings.Compare(a.Detail, b.Detail),
	)
}
