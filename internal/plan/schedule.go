package plan

import "github.com/loam-iac/loam/internal/digraph"

// StepKind is what a step does.
type StepKind uint8

// The kinds of step.
const (
	// JoinStep does nothing. It stands between many steps and many others.
	JoinStep StepKind = iota
	// MakeStep creates, updates or reads.
	MakeStep
	// RemoveStep deletes or forgets an object, or the one that a replacement leaves.
	RemoveStep
	// RecheckStep judges the conditions of an unchanged object again.
	RecheckStep
	// InvokeStep runs the actions in After.
	InvokeStep
)

// Step is one piece of an apply.
type Step struct {
	Kind StepKind
	// Change is nil for a JoinStep and for -invoke.
	Change *Change
	// Before and After are the actions that run, in order, within the step.
	Before, After []*Invocation
}

// Schedule is the steps of a plan, and for each the steps that it waits for.
type Schedule struct {
	Steps []Step
	Waits digraph.Graph
}
