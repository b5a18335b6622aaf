package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/engine"
	"github.com/loam-iac/loam/internal/inputs"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/tester"
	"github.com/loam-iac/loam/internal/testfile"
	"github.com/loam-iac/loam/internal/testview"
	"github.com/loam-iac/loam/internal/workdir"
)

func (a *app) testCommand() *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "test", Usage: "run the module's tests, and destroy what they make",
		Flags: append(a.variableFlags(), testDirFlag(), parallelismFlag(),
			listFlag("filter", "run only the tests in `FILE`"),
			boolFlag("verbose", "show the plan or state of each run"),
			stringFlag("junit-xml", "write a JUnit report to `FILE`"),
			stringFlag("cloud-run", "is refused: loam does not run tests at a remote `SOURCE`"),
		),
	}), 0, 0, a.runTest)
}

func testDirFlag() cli.Flag {
	return &cli.StringFlag{Name: "test-directory", Value: testfile.DefaultDir, Usage: "look for test files in `DIR`, beside the working folder", Local: true}
}

// loadTests reads the test files that the flags choose, with their helper modules. With no locator, those must be installed.
func (a *app) loadTests(dir *workdir.Dir, locate workdir.Locator) (testfile.Suite, hcl.Diagnostics) {
	names, diags := testfile.Find(a.cmd.String("test-directory"))
	if filters := a.cmd.StringSlice("filter"); len(filters) > 0 {
		var chosen []string
		for _, filter := range filters {
			if name := filepath.ToSlash(filepath.Clean(filter)); slices.Contains(names, name) {
				chosen = append(chosen, name)
			} else {
				diags = append(diags, diag.Warning(nil, "Unknown test file", "-filter names %s, which is not among the test files.%s", filter, diag.Suggest(name, names))...)
			}
		}
		names = distinct(chosen)
	}
	suite, more := testfile.Load(a.parser, names)
	if diags = append(diags, more...); diags.HasErrors() {
		return nil, diags
	}
	if locate == nil {
		locate = modules.NewInstalled(dir.DataDir).Find
	}
	return suite, append(diags, suite.LoadHelpers(dir, locate)...)
}

// openTests is loadTests for a run, which must have the providers that the tests need.
func (a *app) openTests(run *engine.Run) (testfile.Suite, hcl.Diagnostics) {
	suite, diags := a.loadTests(run.Dir, nil)
	if diags.HasErrors() {
		return nil, diags
	}
	required := run.Program.Tree.RequiredProviders()
	suite.Require(run.Program.Tree, required)
	return suite, append(diags, diag.Failure("Inconsistent dependency lock file", run.Providers.Store.Check(required))...)
}

func (a *app) validateTests(run *engine.Run) hcl.Diagnostics {
	if a.cmd.Bool("no-tests") || run.Spec != nil {
		return nil
	}
	suite, diags := a.openTests(run)
	if diags.HasErrors() {
		return diags
	}
	return append(diags, tester.Validate(a.ctx, run.Input(), suite)...)
}

func (a *app) runTest() {
	if a.cmd.IsSet("cloud-run") {
		a.misuse("-cloud-run is not supported. Leave it out to run the tests here.")
		return
	}
	dir, diags := a.readDir()
	nested, more := inputs.Collect(a.parser, a.variables, ".", a.cmd.String("test-directory"))
	outside := dir.Inputs.Clone()
	if !a.report(diag.Tidy(append(diags, more...))) {
		return
	}
	run, ok := a.takeCharge(engine.Open(a.ctx, dir, engine.Options{Empty: true, Unfinished: true, Parallelism: a.cmd.Int("parallelism")}))
	if !ok {
		return
	}
	defer a.closeRun(run)
	suite, diags := a.openTests(run)
	if !a.report(diags) {
		return
	}
	shown := &testview.View{UI: a.ui, Options: a.viewOptions(), Verbose: a.cmd.Bool("verbose"), Print: a.print}
	t := &tester.Tester{
		Root: run.Program.Tree, Input: run.Input(), Reporter: shown,
		Seal: func(plain []byte) ([]byte, error) { return a.sealTestState(run, plain) },
		Inputs: func(folder string) *inputs.Set {
			if folder == "." {
				return outside
			}
			return nested
		},
	}
	abort := func() {
		t.Abort()
		_, _ = a.ui.Flush(), run.Providers.Close() // the process ends next, whatever comes of these
	}
	a.onAbort.Store(&abort)
	shown.Found(suite)
	status := t.Run(a.ctx, suite)
	if a.ctx.Err() != nil {
		status = tester.Error
	}
	if shown.Summary(status); status > tester.Pass {
		a.status = statusFailed
	}
	if name := a.cmd.String("junit-xml"); name != "" {
		data, err := shown.JUnit()
		if err == nil {
			err = os.WriteFile(name, data, 0o644)
		}
		a.fail("JUnit report cannot be written", err)
	}
}

// sealTestState asks for the keys only when there is a state to write, so that tests which leave nothing need none.
func (a *app) sealTestState(run *engine.Run, plain []byte) ([]byte, error) {
	keys, diags := run.Dir.Keys(context.WithoutCancel(a.ctx), run.Program.Tree.Module)
	if diags.HasErrors() {
		return nil, diags
	}
	return keys.State().Seal(plain)
}
