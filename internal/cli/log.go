package cli

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/state/store"
	"github.com/loam-iac/loam/internal/view/past"
)

// readingPast opens a damaged state as none, since that is when its history is needed most.
var readingPast = workdir.Access{Past: true, Overwrite: true, Settling: true}

func countFlag(name, usage string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, Local: true, HideDefault: true, Validator: func(n int) error {
		if n < 0 {
			return errors.New("it cannot be negative")
		}
		return nil
	}}
}

func logCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "log", Usage: "list the runs that wrote the state, or the life of an object", ArgsUsage: "[ADDRESS]",
		Flags: append(slices.Concat(a.variableFlags(), estateFlags()), stateFlag(), jsonFlag(),
			countFlag("limit", "show only the newest `N` runs"),
		),
	}, runLog)
}

func runLog(a *app) {
	var target *addr.Target
	if a.cmd.NArg() > 0 {
		parsed, err := parseTarget(a.cmd, a.cmd.Args().First())
		if a.fail("Invalid address", err) {
			return
		}
		target = &parsed
	}
	var logs []past.Log
	if a.wantsEstate() {
		logs = estateLogs(a, target)
	} else if log, ok := readLog(a, target); ok {
		logs = []past.Log{log}
	}
	limit := a.cmd.Int("limit")
	switch {
	case !a.cmd.Bool("json"):
		a.print(past.Text(logs, past.Options{Color: a.reportOptions().Color, Limit: limit, Whole: target != nil}))
		if target != nil && a.status == statusOK && !slices.ContainsFunc(logs, func(l past.Log) bool { return l.Runs != nil }) {
			a.write(a.env.Stderr, []byte("No record names that address.\n"))
		}
	case a.status != statusOK: // a program must not take a part for the whole
	case a.wantsEstate():
		a.print(past.EstateJSON(logs, limit))
	default:
		a.print(past.JSON(logs[0], limit))
	}
}

func estateLogs(a *app, target *addr.Target) (logs []past.Log) {
	p, ok := pickRoots(a, a.cmd.StringSlice("root"), nil)
	if !ok {
		return nil
	}
	var mu sync.Mutex
	eachRoot(a, p.Estate, p.reachable(), func(sub *app, root *estate.Root) {
		log, _ := readLog(sub, target) // a failure is in the status
		log.Root = root.Path
		mu.Lock()
		defer mu.Unlock()
		logs = append(logs, log)
	})
	slices.SortFunc(logs, func(a, b past.Log) int { return strings.Compare(a.Root, b.Root) })
	return logs
}

// readLog gives what can be read even if some cannot. To have no history is no failure.
func readLog(a *app, target *addr.Target) (log past.Log, ok bool) {
	_, s, ok := a.openState(readingPast)
	if !ok {
		return log, false
	}
	defer func() { a.report(s.Close()) }()
	found, err := s.Past()
	if errors.Is(err, store.ErrNoHistory) {
		a.warnNoHistory(err)
		return past.Log{Absent: err.Error()}, true
	}
	if a.fail(cannotReadHistory, err) {
		return log, false
	}
	log.Runs, err = found.Runs()
	a.fail("Some records cannot be read", err)
	if target != nil {
		log.Runs = history.Life(log.Runs, namesOf(*target, log.Runs)...)
	}
	return log, true
}

// namesOf gives a target as records spell it. A Spec ID is the key of an object of any type.
func namesOf(target addr.Target, runs []history.Run) []string {
	if !isID(target.Instance()) {
		return []string{target.String()}
	}
	suffix := "." + target.Name + target.Key.String()
	var names []string
	for _, run := range runs {
		for _, c := range run.Changes {
			if strings.HasSuffix(c.Address, suffix) && !slices.Contains(names, c.Address) {
				names = append(names, c.Address)
			}
		}
	}
	return names
}
