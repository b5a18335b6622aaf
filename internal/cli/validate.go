package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/engine"
)

func (a *app) validateCommand() *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "validate", Usage: "check the configuration, whatever its inputs and state",
		Flags: append(a.variableFlags(), specFlag(), testDirFlag(), boolFlag("no-tests", "leave the test files unchecked")),
	}), 0, 0, a.runValidate)
}

func (a *app) runValidate() {
	dir, diags := a.readDir()
	document, more := a.readSpec()
	if diags = append(diags, more...); !diags.HasErrors() {
		run, more := engine.Open(a.ctx, dir, engine.Options{Empty: true, Spec: document})
		if diags = append(diags, more...); run != nil {
			diags = slices.Concat(diags, run.Validate(a.ctx), a.validateTests(run), run.Close())
		}
	}
	if a.ui.Validated(a.wanted(diag.Tidy(diags))); diags.HasErrors() {
		a.status = statusFailed
	}
}
