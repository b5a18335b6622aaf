package cli

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/tester"
)

func validateCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "validate", ArgsUsage: "[FOLDER]", Usage: "check the configuration, whatever its inputs and state",
		Flags: slices.Concat(a.variableFlags(), estateFlags(), []cli.Flag{
			specFlag(), testDirFlag(), boolFlag("no-tests", "leave the test files unchecked"),
			boolFlag("query", "check the .tfquery.hcl files too"),
		}),
	}), runValidate)
}

func runValidate(a *app) {
	if a.cmd.Bool("query") {
		if a.wantsEstate() {
			a.misuse("-query checks one root, so it does not go with -all, -root or -changed.")
			return
		}
		a.parser.IncludeQueries(cmp.Or(a.cmd.Args().First(), "."))
	}
	if a.wantsEstate() {
		validateEstate(a)
		return
	}
	diags := validateRoot(a)
	a.ui.Validated(a.wanted(diag.Tidy(diags)))
	if diags.HasErrors() {
		a.status = statusFailed
	}
}

func validateRoot(a *app) hcl.Diagnostics {
	dir, diags := a.readDir()
	document, more := readSpec(a)
	diags = append(diags, more...)
	if !diags.HasErrors() {
		dir.Root = cmp.Or(a.cmd.Args().First(), dir.Root)
		tests := func(run *project.Run) hcl.Diagnostics { return validateTests(a, run) }
		diags = append(diags, project.Validate(a.ctx, dir, document, tests)...)
	}
	return diags
}

func validateTests(a *app, run *project.Run) hcl.Diagnostics {
	if a.cmd.Bool("no-tests") || run.Spec != nil {
		return nil
	}
	suite, diags := openTests(a, run)
	if diags.HasErrors() {
		return diags
	}
	return append(diags, tester.Validate(a.ctx, run.Input(), suite)...)
}
