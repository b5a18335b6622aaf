package loam

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/store"
)

var (
	// ErrClosed is the answer of a [Root] or an [Estate] that has been closed, or was never opened.
	ErrClosed = errors.New("loam: not open")
	// ErrBusy is the answer to a call while another is under way on the same root, estate or plan.
	ErrBusy = errors.New("loam: another call is under way")
)

// Diagnostic is one error or warning. Its words are the command's, so they may name the flag that an option stands for.
type Diagnostic struct {
	Summary, Detail string
	// Root is the path of the root within an estate, if the diagnostic is about one.
	Root string
	// Address is that of the resource instance or other thing which it is about, if there is one.
	Address string
	// Range is its place in a file, which is named from the root's folder. It may be nil.
	Range *hcl.Range
}

// String is all of the diagnostic, for a log.
func (d Diagnostic) String() string {
	parts := make([]string, 0, 5)
	if d.Root != "" {
		parts = append(parts, "root "+d.Root)
	}
	if d.Range != nil {
		parts = append(parts, fmt.Sprintf("%s:%d", d.Range.Filename, d.Range.Start.Line))
	}
	for _, text := range []string{d.Address, d.Summary, d.Detail} {
		if text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ": ")
}

// diagnosticOf leaves out the expression and its context, which hold values.
func diagnosticOf(root string, d *hcl.Diagnostic) Diagnostic {
	own := Diagnostic{Summary: d.Summary, Detail: d.Detail, Root: root, Address: diag.Address(d)}
	if d.Subject != nil {
		own.Range = new(*d.Subject)
	}
	return own
}

// Error is why a call has failed.
type Error struct {
	// Diagnostics has at least one entry, and no warnings: those go to [Options.OnWarning].
	Diagnostics []Diagnostic

	causes []error
}

// Error has a line or more for each diagnostic.
func (e *Error) Error() string {
	lines := make([]string, len(e.Diagnostics))
	for i, d := range e.Diagnostics {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Unwrap gives what lies behind the diagnostics, for [errors.Is] and [errors.As].
func (e *Error) Unwrap() []error { return e.causes }

// add takes in the errors among some diagnostics, which must be masked already.
func (e *Error) add(root string, diags hcl.Diagnostics) {
	for _, d := range diag.Errors(diags) {
		e.Diagnostics = append(e.Diagnostics, diagnosticOf(root, d))
		if _, stale := hcl.DiagnosticExtra[project.Stale](d); stale {
			e.causes = append(e.causes, &StaleError{Root: root})
		}
		if failure, ok := hcl.DiagnosticExtra[*store.LockError](d); ok {
			if locked, held := errors.AsType[*backend.LockedError](failure); held {
				holder := lockInfoOf(locked.Holder)
				holder.ID = locked.ID()
				e.causes = append(e.causes, &LockedError{Holder: holder})
			}
		}
	}
}

// errorOf is nil unless the diagnostics have errors.
func errorOf(diags hcl.Diagnostics, causes ...error) error {
	if !diags.HasErrors() {
		return nil
	}
	e := &Error{causes: causes}
	e.add("", diags)
	return e
}

// LockedError means that another run holds the state's lock. It is also how a [Store] says so.
type LockedError struct {
	// Holder is zero if that run left no record.
	Holder LockInfo
}

// Error names the holder.
func (e *LockedError) Error() string { return e.internal().Error() }

func (e *LockedError) internal() *backend.LockedError {
	lock := e.Holder
	return &backend.LockedError{Holder: backend.LockInfo{ID: lock.ID, Operation: lock.Operation, Who: lock.Who, Created: lock.Created}}
}

// StaleError means that a plan has been applied already, or that the state has changed since it was made. Plan again.
type StaleError struct {
	// Root is the path of the root within an estate, if one in particular has changed.
	Root string
}

// Error says to plan again.
func (e *StaleError) Error() string { return "the plan is stale; plan again" }

// PanicError is a panic in the program's own code: a callback of [Options], or a method of its [Store].
// A panic in loam's code is a [Diagnostic] with the summary "Internal error".
type PanicError struct {
	// Value is what was passed to panic.
	Value any
	Stack []byte
}

// Error leaves Value out unless the runtime wrote it, since it may quote the state.
func (e *PanicError) Error() string {
	if err, ok := e.Value.(runtime.Error); ok {
		return "panic: " + err.Error()
	}
	if err, ok := e.Value.(error); ok && errors.Is(err, errGoexit) {
		return "panic: " + errGoexit.Error()
	}
	return fmt.Sprintf("panic with a value of type %T", e.Value)
}
