// Package testfile loads the test files of a folder, and the helper modules that they name. It evaluates nothing.
package testfile

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
)

// File is one test file. Throughout, an expression that was not written is nil, and Range is a block's header.
type File struct {
	// Name is relative to the working folder and has forward slashes.
	Name      string
	Variables hcl.Attributes
	// Declared are the file's variable blocks, which give types and defaults to values from outside.
	Declared  map[string]*config.Variable
	Providers map[config.ProviderName]*Provider
	Overrides []*Override
	Runs      []*Run
}

// Provider is a provider block or, if it has a Mock, a mock_provider block.
type Provider struct {
	*config.Provider
	Mock *Mock
}

// Mock is what a mock_provider block and its source files say.
type Mock struct {
	During During
	// Defaults are by mode and type, with no name.
	Defaults  map[addr.Resource]*Override
	Overrides []*Override
}

// During says from when the computed values of a made-up object are known.
type During string

// The values of override_during.
const (
	Unstated    During = ""
	DuringPlan  During = "plan"
	DuringApply During = "apply"
)

// Override gives values to a resource, a data source or a module call, or to all of one type.
type Override struct {
	// Target takes in every instance wherever it has no key.
	Target addr.Target
	Values hcl.Expression
	During During
	Range  hcl.Range
}

// Run is a run block.
type Run struct {
	Name     string
	PlanOnly bool
	// Parallel lets the run overlap with its neighbours that have it too.
	Parallel  bool
	Options   plan.Options
	Variables hcl.Attributes
	// Providers give some of the file's providers other names.
	Providers []config.PassedProvider
	// Helper is nil for a run of the folder's own configuration.
	Helper    *Helper
	Overrides []*Override
	Asserts   []*config.Rule
	Expected  []Expected
	// StateKey is the same for all runs that share a state. That of the folder's own configuration is empty.
	StateKey string
	Range    hcl.Range
}

// Helper is a run's module block.
type Helper struct {
	Source, Version string
	// Call and Tree are set by Suite.LoadHelpers.
	Call  addr.Module
	Tree  *config.Tree
	Range hcl.Range
}

// Expected is one entry of expect_failures.
type Expected struct {
	// Addr is like var.v, output.o, check.c, a.b or data.a.b[0].
	Addr  string
	Range hcl.Range
}
