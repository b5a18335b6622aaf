package cli

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/tester"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/testview"
)

func testCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "test", Usage: "run the module's tests, and destroy what they make",
		Flags: append(a.variableFlags(), testDirFlag(), parallelismFlag(),
			listFlag("filter", "run only the tests in `FILE`"),
			boolFlag("verbose", "show the plan or state of each run"),
			stringFlag("junit-xml", "write a JUnit report to `FILE`"),
			stringFlag("cloud-run", "is refused: loam does not run tests at a remote `SOURCE`"),
		),
	}), runTest)
}

func runTest(a *app) {
	if a.cmd.IsSet("cloud-run") {
		a.misuse("-cloud-run is not supported. Leave it out to run the tests here.")
		return
	}
	dir, diags := a.readDir()
	nested, more := inputs.Collect(a.env, a.parser, a.variables, ".", a.cmd.String("test-directory"))
	outside := dir.Inputs.Clone()
	unasking := *dir
	unasking.Inputs = dir.Inputs.Clone()
	unasking.Inputs.Ask = nil
	if !a.report(diag.Tidy(append(diags, more...))) {
		return
	}
	run, ok := a.takeCharge(project.Open(a.ctx, dir, project.Options{Empty: true, Unfinished: true, Parallelism: a.cmd.Int("parallelism")}))
	if !ok {
		return
	}
	defer a.closeRun(run)
	suite, diags := openTests(a, run)
	if !a.report(diags) {
		return
	}
	shown := testViews(a)
	t := &tester.Tester{
		Env: a.env, Diff: testview.Diff,
		Root: run.Program.Tree, Input: run.Input(), Reporter: shown,
		Seal: func(plain []byte) ([]byte, error) { return sealTestState(a, run, plain) },
		Inputs: func(folder string) *inputs.Set {
			if folder == "." {
				return outside
			}
			return nested
		},
	}
	t.Input.Observer.Secrets = a.secrets
	// Tests need no keys, so nobody is asked for them; without them, no file is kept.
	if keys, diags := unasking.Keys(a.ctx, t.Root.Module); !diags.HasErrors() {
		t.Keeper = &tester.Keeper{Env: a.env, Dir: dir.DataDir, Seal: keys.State().Seal}
		run.Providers.Keys = keys
		a.report(dir.ResealTestStates(a.ctx, keys, false))
	}
	if kept := tester.Kept(a.env, dir.DataDir); kept != nil {
		a.report(diag.Warning(nil, "An earlier test did not clean up",
			"Unless that test is still running, destroy its objects with \"loam destroy -from-state -state=FILE\", and delete the file:%s",
			diag.List(kept)))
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
	shown.Summary(status)
	if status > tester.Pass {
		a.status = statusFailed
	}
	if name := a.cmd.String("junit-xml"); name != "" {
		data, err := shown[0].JUnit()
		if err == nil {
			err = a.env.WriteFile(name, data)
		}
		a.fail("JUnit report cannot be written", err)
	}
}

func testViews(a *app) testview.Views {
	var views testview.Views
	add := func(ui view.UI) {
		views = append(views, &testview.View{UI: ui, Options: a.viewOptions(), Verbose: a.cmd.Bool("verbose"), Print: a.print})
	}
	if a.human != nil {
		add(a.human)
	}
	if a.machine != nil {
		add(a.machine)
	}
	return views
}

// sealTestState asks for the keys only when there is a state to write, so that tests which leave nothing need none.
func sealTestState(a *app, run *project.Run, plain []byte) ([]byte, error) {
	keys, diags := run.Dir.Keys(context.WithoutCancel(a.ctx), run.Program.Tree.Module)
	if diags.HasErrors() {
		return nil, diags
	}
	return keys.State().Seal(plain)
}
