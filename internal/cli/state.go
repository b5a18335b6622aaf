package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/stateedit"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/jsonw"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/report"
)

func stateCommand(a *app) *cli.Command {
	listFlags := func() []cli.Flag {
		return append(a.variableFlags(), stateFlag(), stringFlag("id", "take only the instances with this `ID`"))
	}
	return &cli.Command{Name: "state", Usage: "read or change the state itself", Commands: slices.Concat([]*cli.Command{
		a.command(answering(&cli.Command{
			Name: "list", Aliases: []string{"ls"}, Usage: "list the instances in state", ArgsUsage: "[ADDRESS...]",
			Flags: listFlags(),
		}), runStateList),
		a.command(&cli.Command{
			Name:      "show",
			Usage:     "show one instance",
			ArgsUsage: "ADDRESS",
			Flags:     append(a.variableFlags(), stateFlag(), showSensitiveFlag(), jsonFlag(), jsonIntoFlag()),
		}, runStateShow),
		a.command(&cli.Command{
			Name:      "identities",
			Usage:     "list the identities of the instances in state, with -json",
			ArgsUsage: "[ADDRESS...]",
			Flags:     append(listFlags(), jsonFlag()),
		}, runStateIdentities),
		a.command(&cli.Command{Name: "pull", Usage: "write the state to standard output", Flags: a.variableFlags()}, runStatePull),
		adoptCommand(a),
	}, stateEditCommands(a), versionCommands(a))}
}

func runStatePull(a *app) {
	if _, s, ok := a.openState(workdir.Access{}); ok {
		if s.Exists() {
			a.print(jsonw.Inert(state.Encode(s.State())))
		}
		a.report(s.Close())
	}
}

// listed gives the instances that the arguments and -id choose. The state is nil after an error.
func listed(a *app) (*state.State, []addr.Instance) {
	_, s := a.readState(true)
	if s == nil {
		return nil, nil
	}
	targets, ok := storedTargets(a, s)
	if !ok {
		return nil, nil
	}
	instances, err := stateedit.List(s, a.cmd.String("id"), targets...)
	if a.fail("No matching objects found", err) {
		return nil, nil
	}
	return s, instances
}

func runStateList(a *app) {
	_, instances := listed(a)
	var text []byte
	for _, in := range instances {
		text = append(text, paint.Line(in.String())+"\n"...)
		if a.machine != nil {
			a.machine.Message("resource_address", in.String(), func(w *jsonw.Writer) { w.Key("address").String(in.String()) })
		}
	}
	if !a.cmd.Bool("json") {
		a.print(text)
	}
}

func runStateIdentities(a *app) {
	if !a.needsJSON() {
		return
	}
	if s, instances := listed(a); s != nil {
		a.print(jsonplan.Identities(s, instances))
	}
}

func runStateShow(a *app) {
	dir, s := a.readState(true)
	if s == nil {
		return
	}
	in, ok := storedInstance(a, s)
	if !ok {
		return
	}
	record, err := stateedit.Current(s, in)
	if a.fail("No instance found for the given address", err) {
		return
	}
	one := state.New()
	one.Objects[addr.Object{Instance: in}] = record
	schemas, err := project.StateSchemas(a.ctx, dir, one)
	if a.fail("Provider is not available", err) {
		return
	}
	if a.wantsJSON() {
		a.answered("State cannot be shown", jsonplan.State(a.jsonStream(), one, schemas, spokenDialect(a.program).version))
	}
	if a.cmd.Bool("json") {
		return
	}
	if text, err := report.Objects(s, one.Addrs(), schemas, a.reportOptions()); !a.fail("Instance cannot be shown", err) {
		a.print(text)
	}
}
