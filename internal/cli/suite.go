package cli

import (
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/project/workdir"
)

func testDirFlag() cli.Flag {
	return &cli.StringFlag{
		Name:  "test-directory",
		Value: testfile.DefaultDir,
		Usage: "look for test files in `DIR`, beside the working folder",
		Local: true,
	}
}

// loadTests reads the test files that the flags choose, with their helper modules. With no locator, those must be installed.
func loadTests(a *app, dir *workdir.Dir, locate workdir.Locator) (testfile.Suite, hcl.Diagnostics) {
	names, diags := testfile.Find(dir.Env, dir.Root, a.cmd.String("test-directory"))
	if a.cmd.Name == "test" { // a folder that is not there would pass for one whose tests all pass
		diags = diag.Map(diags, func(d *hcl.Diagnostic) { d.Severity = hcl.DiagError })
	}
	if filters := a.cmd.StringSlice("filter"); len(filters) > 0 {
		var chosen []string
		for _, filter := range filters {
			if name := filepath.ToSlash(filepath.Clean(filter)); slices.Contains(names, name) {
				chosen = append(chosen, name)
			} else {
				diags = append(diags, diag.Error(nil, "Unknown test file",
					"-filter names %s, which is not among the test files.%s", filter, diag.Suggest(name, names))...)
			}
		}
		names = distinct(chosen)
	}
	return project.LoadTests(dir, a.parser, names, diags, locate)
}

// openTests is loadTests for a run, which must have the providers that the tests need.
func openTests(a *app, run *project.Run) (testfile.Suite, hcl.Diagnostics) {
	suite, diags := loadTests(a, run.Dir, nil)
	if diags.HasErrors() {
		return nil, diags
	}
	required := run.Program.Tree.RequiredProviders()
	suite.Require(run.Program.Tree, required)
	return suite, append(diags, diag.Failure("Inconsistent dependency lock file", run.Providers.Store.Check(required))...)
}
