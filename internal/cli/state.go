package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/workdir"
)

func (a *app) stateCommand() *cli.Command {
	return &cli.Command{Name: "state", Usage: "read or change the state itself", Commands: []*cli.Command{
		a.command(&cli.Command{
			Name: "list", Aliases: []string{"ls"}, Usage: "list the instances in state", ArgsUsage: "[ADDRESS...]",
			Flags: append(a.variableFlags(), stateFlag()),
		}, 0, -1, a.runStateList),
		a.command(&cli.Command{Name: "pull", Usage: "write the state to standard output", Flags: a.variableFlags()}, 0, 0, a.runStatePull),
	}}
}

// readState gives the current state, with no lock. It is nil if there is none.
func (a *app) readState() (*state.State, bool) {
	_, s, ok := a.openState(workdir.Access{})
	if !ok {
		return nil, false
	}
	defer func() { a.report(s.Close()) }()
	if !s.Exists() {
		return nil, true
	}
	return s.State(), true
}

func (a *app) runStatePull() {
	if s, _ := a.readState(); s != nil {
		a.print(state.Encode(s))
	}
}

func (a *app) runStateList() {
	var targets []addr.Target
	for _, text := range a.cmd.Args().Slice() {
		t, err := addr.ParseTarget(text)
		if a.fail("Invalid address", err) {
			return
		}
		targets = append(targets, t)
	}
	s, ok := a.readState()
	if s == nil {
		if ok {
			a.refuse("No state file was found", "This workspace has no state yet. It gets one with the first apply.")
		}
		return
	}
	var text []byte
	wanted := addr.NewTargetSet(targets)
	for _, o := range slices.CompactFunc(s.Addrs(), func(a, b addr.Object) bool { return a.Instance == b.Instance }) {
		if len(targets) == 0 || wanted.Contains(o.Instance) {
			text = append(text, o.Instance.String()+"\n"...)
		}
	}
	a.print(text)
}
