package cli

import (
	"maps"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/report"
)

func outputCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "output", Usage: "show the root outputs, or one of them", ArgsUsage: "[NAME]",
		Flags: append(slices.Concat(a.variableFlags(), estateFlags()), stateFlag(), showSensitiveFlag(),
			jsonFlag(), jsonIntoFlag(),
			boolFlag("raw", "write one string, number or bool just as it is"),
		),
	}, runOutput)
}

func runOutput(a *app) {
	if a.wantsEstate() {
		outputEstate(a)
		return
	}
	name := a.cmd.Args().First()
	asJSON := a.cmd.Bool("json")
	raw := a.cmd.Bool("raw")
	if raw && (asJSON || name == "") {
		a.misuse("-raw takes the name of one output, and does not go with -json.")
		return
	}
	_, s, ok := a.openState(workdir.Access{})
	if !ok {
		return
	}
	current := s.State()
	outputs := current.Outputs
	a.report(s.Close())
	output, found := outputs[name]
	if a.wantsJSON() && name == "" {
		a.write(a.jsonStream(), jsonplan.Outputs(outputs))
	} else if a.wantsJSON() && found {
		a.write(a.jsonStream(), jsonplan.Value(output.Value))
	}
	switch {
	case asJSON && (name == "" || found):
	case name == "" && len(outputs) == 0:
		a.report(diag.Warning(nil, "No outputs found",
			"State holds no outputs. They are stored when a configuration that has some is applied."))
	case name == "":
		a.print(report.Outputs(outputs, secret.NewSet(secret.InState(current)), a.cmd.Bool("show-sensitive")))
	case !found:
		a.refuse("Output \""+name+"\" not found",
			"State holds no output of that name. A new one is stored by the next apply, and one that is null is not stored.%s",
			diag.Suggest(name, slices.Collect(maps.Keys(outputs))))
	default:
		printOutput(a, output, raw)
	}
}

func printOutput(a *app, output state.Output, raw bool) {
	switch {
	case raw:
		if text, err := report.Raw(output.Value, view.IsTerminal(a.env, a.env.Stdout)); !a.fail("Unsupported value for raw output", err) {
			a.print([]byte(text))
		}
	default:
		a.print([]byte(diff.Literal(output.Value) + "\n"))
	}
}
