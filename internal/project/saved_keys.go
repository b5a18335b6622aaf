package project

import (
	"cmp"
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/encryption"
)

// keysToApply are those of the folder as it is now, since the next run must read what this one writes.
// The plan's own settings stand in where the folder has no configuration.
func (s *Saved) keysToApply(ctx context.Context, dir *workdir.Dir) (*encryption.Config, hcl.Diagnostics) {
	if !dir.Parser.HasFiles(".") || s.Tree.Encryption == nil && !dir.Parser.Mentions(".", "encryption") {
		return dir.Keys(ctx, s.Tree.Module)
	}
	present, diags := dir.Parser.Settings(".")
	if diags.HasErrors() && !s.Plan.FromState {
		return nil, append(diag.Error(nil, "Encryption settings cannot be read",
			"A saved plan writes state as the folder's configuration now says, so that must be readable."), diags...)
	}
	return dir.WithInputs(s.inputsFor(present, dir.Inputs)).Keys(ctx, present)
}

// inputsFor prefers what is given now, as a key may have changed in a variable. The values that were given for the plan,
// which restored has, fill the gaps.
func (s *Saved) inputsFor(present *config.Module, restored *inputs.Set) *inputs.Set {
	merged := cmp.Or(s.given, restored).Clone()
	merged.Ask = nil
	planned := restored.Clone()
	planned.Ask = nil
	for name, v := range present.Variables {
		then := s.Tree.Variables[name]
		if _, given := merged.For(v); given || then == nil {
			continue
		}
		input, found := planned.For(then)
		if found && (then.Default == cty.NilVal || v.Default == cty.NilVal || !sameInput(then, input.Value, then.Default)) {
			merged.Fix(name, input.Value)
		}
	}
	merged.Ask = restored.Ask
	return merged
}
