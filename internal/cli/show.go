package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/page"
	"github.com/loam-iac/loam/internal/view/report"
)

func showCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "show", Usage: "show the state, a state file or a saved plan", ArgsUsage: "[FILE]",
		Flags: append(a.variableFlags(), showSensitiveFlag(), summaryFlag(),
			jsonFlag(), jsonIntoFlag(),
			boolFlag("markdown", "write a saved plan as Markdown, to paste in a pull request"),
			boolFlag("html", "write a saved plan as one HTML page"),
			boolFlag("state", "show the current state, as is done with no file"),
			stringFlag("plan", "show the saved plan in `FILE`"),
			boolFlag("config", "show the configuration, with -json"),
		),
	}, runShow)
}

func runShow(a *app) {
	if c := a.cmd; c.Bool("json") && (c.Bool("markdown") || c.Bool("summary")) ||
		c.Bool("html") && (c.Bool("json") || c.Bool("markdown") || c.Bool("summary")) {
		a.misuse("Choose one of -json, -markdown and -html. Only text and Markdown can be a -summary.")
		return
	}
	chosen := a.cmd.NArg()
	for _, flag := range []string{"state", "plan", "config"} {
		if a.cmd.IsSet(flag) {
			chosen++
		}
	}
	if chosen > 1 {
		a.misuse("Choose one of -state, -plan, -config and a file.")
		return
	}
	if a.cmd.Bool("config") {
		showConfig(a)
		return
	}
	path := a.cmd.Args().First()
	if a.cmd.IsSet("plan") {
		path = a.cmd.String("plan")
	}
	if path == "" {
		if dir, s, ok := a.openState(workdir.Access{}); ok {
			defer func() { a.report(s.Close()) }()
			showState(a, dir, s.State())
		}
		return
	}
	showFile(a, path)
}

func showFile(a *app, path string) {
	data, err := planfile.Read(a.env, path)
	if a.fail(cannotReadPlan, err) {
		return
	}
	if planfile.IsEstate(data) {
		if whole, _, ok := readEstate(a, path, data); ok {
			showEstate(a, whole)
		}
		return
	}
	dir, ok := a.openDir()
	if !ok {
		return
	}
	saved, err := project.ReadSaved(a.ctx, dir, data)
	if errors.Is(err, planfile.ErrNotPlan) && !a.cmd.IsSet("plan") {
		showStateFile(a, dir, path)
	} else if !a.fail(cannotReadPlan, unreadable(path, err)) {
		showPlan(a, saved)
	}
}

func showEstate(a *app, whole *rollout.Plan) {
	if a.wantsJSON() {
		a.answered("Plan cannot be shown", jsonplan.Estate(a.jsonStream(), whole, spokenDialect(a.program).version))
	}
	var text bytes.Buffer
	var record []byte
	var err error
	switch {
	case a.cmd.Bool("json"):
	case a.cmd.Bool("markdown"):
		err = report.EstateMarkdown(&text, whole, a.reportOptions())
	case a.cmd.Bool("html"):
		err = page.WriteEstate(&text, whole, a.cmd.Bool("show-sensitive"))
	default:
		err = report.Estate(&text, whole, a.reportOptions())
		record = report.EstateRecord(whole, a.reportOptions())
	}
	if !a.fail("Plan cannot be shown", err) {
		a.printAbout(text.Bytes(), whole.Plans()...)
		a.write(a.env.Stderr, a.maskKeys(record, whole.Plans()...))
	}
}

func showPlan(a *app, saved *project.Saved) {
	p, tree := saved.Plan, saved.Tree
	if a.wantsJSON() {
		a.answered("Plan cannot be shown", jsonplan.Plan(a.jsonStream(), p, tree, spokenDialect(a.program).version))
	}
	var text bytes.Buffer
	var record []byte
	var err error
	switch {
	case a.cmd.Bool("json"):
	case a.cmd.Bool("markdown"):
		err = report.Markdown(&text, p, tree, a.reportOptions())
	case a.cmd.Bool("html"):
		err = page.Write(&text, p, tree, a.cmd.Bool("show-sensitive"))
	default:
		err = report.Plan(&text, p, tree, a.reportOptions())
		record = report.Record(p, a.reportOptions())
	}
	if !a.fail("Plan cannot be shown", err) {
		a.printAbout(text.Bytes(), p)
		a.write(a.env.Stderr, a.maskKeys(record, p))
	}
}

// printAbout prints a view of some plans, without the secrets that their addresses hold.
func (a *app) printAbout(text []byte, plans ...*plan.Plan) { a.print(a.maskKeys(text, plans...)) }

func (a *app) maskKeys(text []byte, plans ...*plan.Plan) []byte {
	if a.cmd.Bool("show-sensitive") {
		return text
	}
	secrets := &secret.Set{}
	for _, p := range plans {
		secrets.Add(p.Exposed)
	}
	return secrets.MaskKeys(text)
}

func showConfig(a *app) {
	if !a.needsJSON() {
		return
	}
	dir, ok := a.openDir()
	if !ok {
		return
	}
	run, ok := a.takeCharge(project.Open(a.ctx, dir, project.Options{Idle: true}))
	if !ok {
		return
	}
	defer a.closeRun(run)
	if types, providers, err := run.ConfigSchemas(a.ctx); !a.fail("Provider is not available", err) {
		a.answered("Configuration cannot be shown", jsonplan.Configuration(a.env.Stdout, run.Program.Tree, types, providers))
	}
}

func showStateFile(a *app, dir *workdir.Dir, path string) {
	s, err := dir.ReadStateFile(a.ctx, path)
	if err != nil {
		a.fail("File cannot be shown", fmt.Errorf("it is neither a saved plan nor a state: %w", err))
		return
	}
	showState(a, dir, s)
}

// describeState is what `show -json` would print.
func describeState(ctx context.Context, a *app, dir *workdir.Dir, s *state.State) ([]byte, error) {
	schemas, err := project.StateSchemas(ctx, dir, s)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = jsonplan.State(&text, s, schemas, spokenDialect(a.program).version)
	return text.Bytes(), err
}

func showState(a *app, dir *workdir.Dir, s *state.State) {
	if a.cmd.Bool("markdown") || a.cmd.Bool("html") || a.cmd.Bool("summary") {
		a.refuse("A saved plan is needed",
			"-markdown, -html and -summary show plans, not states. Make one with \"loam plan -out=FILE\", and name it here.")
		return
	}
	schemas, err := project.StateSchemas(a.ctx, dir, s)
	if a.fail("Provider is not available", err) {
		return
	}
	if a.wantsJSON() {
		a.answered("State cannot be shown", jsonplan.State(a.jsonStream(), s, schemas, spokenDialect(a.program).version))
	}
	if a.cmd.Bool("json") {
		return
	}
	text, err := report.State(s, schemas, a.reportOptions())
	if !a.fail("State cannot be shown", err) {
		a.print(text)
	}
}
