package cli

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/state/store"
	"github.com/loam-iac/loam/internal/view/paint"
	"github.com/loam-iac/loam/internal/view/past"
	"github.com/loam-iac/loam/internal/view/report"
)

const cannotReadHistory = "History cannot be read"

func versionCommands(a *app) []*cli.Command {
	approve := func() cli.Flag { return boolFlag("auto-approve", "go on without asking") }
	return []*cli.Command{
		a.command(&cli.Command{
			Name: "versions", Usage: "list the versions of the state that are kept",
			Flags: append(a.variableFlags(), stateFlag(), jsonFlag()),
		}, runStateVersions),
		a.command(&cli.Command{
			Name: "diff", Usage: "show how a version differs from another, or from the present state", ArgsUsage: "SERIAL [SERIAL]",
			Flags: append(a.variableFlags(), stateFlag(), showSensitiveFlag()),
		}, runStateDiff),
		a.command(streaming(&cli.Command{
			Name: "restore", Usage: "store an earlier version as the state", ArgsUsage: "SERIAL",
			Flags: editFlags(a, approve(), boolFlag("dry-run", "only say what would change"), stateFlag(), backupFlag()),
		}), runStateRestore),
		a.command(streaming(&cli.Command{
			Name: "prune", Usage: "remove the earlier versions of the state, and its local backups",
			Flags: editFlags(a, approve(), stateFlag(),
				countFlag("keep", "leave the newest `N` earlier versions"),
				boolFlag("records", "remove the records of runs too"),
				boolFlag("last-copies", "remove even what may be the last record of objects"),
			),
		}), runStatePrune),
	}
}

func (a *app) warnNoHistory(why error) {
	a.report(diag.Warning(nil, "No history", "T%s.", why.Error()[1:]))
}

func runStateVersions(a *app) {
	_, s, ok := a.openState(readingPast)
	if !ok {
		return
	}
	defer func() { a.report(s.Close()) }()
	found, err := s.Past()
	if errors.Is(err, store.ErrNoHistory) {
		a.warnNoHistory(err)
		found = &store.Past{}
	} else if a.fail(cannotReadHistory, err) {
		return
	}
	if a.cmd.Bool("json") {
		a.print(past.VersionsJSON(found.Versions, found.PresentHash))
	} else if len(found.Versions) > 0 {
		a.print(past.Versions(found.Versions, found.PresentHash))
	} else if err == nil {
		a.print([]byte("No version is kept.\n"))
	}
}

func runStateDiff(a *app) {
	dir, s, ok := a.openState(readingPast)
	if !ok {
		return
	}
	defer func() { a.report(s.Close()) }()
	found, err := s.Past()
	if a.fail(cannotReadHistory, err) {
		return
	}
	present := s.State()
	if !s.Exists() && a.cmd.Args().Len() == 1 {
		a.report(diag.Warning(nil, "No present state", "The state is missing or damaged, so the version is compared with an empty one."))
	}
	sides := []*state.State{nil, present}
	for i, label := range a.cmd.Args().Slice() {
		sides[i], err = found.State(label)
		if errors.Is(err, history.ErrNotKept) && s.Exists() && label == strconv.FormatUint(present.Serial, 10) {
			sides[i] = present
		} else if a.fail("Version cannot be read", err) {
			return
		}
	}
	versions := report.Versions{Before: sides[0], After: sides[1], Present: present}
	text := report.Difference(versions, schemasAtHand(a, dir, versions), a.reportOptions())
	if len(text) == 0 {
		text = []byte("The two have the same objects and outputs.\n")
	}
	a.print(text)
}

// schemasAtHand asks each provider by itself, as one that an old version names may be long gone.
func schemasAtHand(a *app, dir *workdir.Dir, v report.Versions) report.Schemas {
	schemas := report.Schemas{}
	for _, s := range []*state.State{v.Before, v.After} {
		for _, p := range s.Providers() {
			own := s.Clone()
			maps.DeleteFunc(own.Objects, func(_ addr.Object, record *state.Record) bool { return record.Provider.Provider != p })
			more, _ := project.StateSchemas(a.ctx, dir, own) // the difference says where one is lacking
			maps.Copy(schemas, more)
		}
	}
	return schemas
}

func runStateRestore(a *app) {
	label := a.cmd.Args().First()
	access := a.access("state-restore")
	access.Write = !a.cmd.Bool("dry-run")
	access.Overwrite = true
	access.Past = true
	editStateWith(a, access, func(_ *workdir.Dir, s *workdir.State) string {
		if found, err := s.Past(); err == nil {
			if earlier, err := found.State(label); err == nil {
				a.secrets.Add(s.SecretsOf(earlier))
			}
		}
		r, err := s.Restoration(label)
		switch {
		case a.fail("Nothing was restored", err):
			return ""
		case !r.Needed && len(r.Elsewhere) > 0:
			return "Nothing was restored, as all else is as that version has it.\n" + strings.TrimSuffix(past.LeftOut(r), "\n")
		case !r.Needed:
			return "The state is already as that version has it."
		}
		a.ui.Note(past.Restoration(r))
		if !access.Write || !a.agreed("auto-approve", "Do you want to restore this version?") {
			return ""
		}
		a.fail("State cannot be stored", s.Restore(r))
		return fmt.Sprintf("Restored the version %s as serial %d. Run \"loam plan\" to see how it fits what exists.",
			r.Label, s.State().Serial)
	})
}

func runStatePrune(a *app) {
	keep := a.cmd.Int("keep")
	records := a.cmd.Bool("records")
	what := "every earlier version of the state"
	switch {
	case records && keep > 0:
		a.misuse("-records removes the whole history, so it does not go with -keep.")
		return
	case records:
		what += ", and the record of every run"
	case keep == 1:
		what += " but the newest"
	case keep > 1:
		what += " but the newest " + strconv.Itoa(keep)
	}
	editState(a, "state-prune", func(_ *workdir.Dir, s *workdir.State) string {
		const summary = "History cannot be pruned"
		scope := store.Scope{Keep: keep, Records: records, LastCopies: a.cmd.Bool("last-copies")}
		p, err := s.Pruning(scope)
		if a.fail(summary, err) {
			return ""
		}
		describePruning(a, p, scope)
		if !a.agreed("auto-approve", "Do you want to remove "+what+"? This cannot be undone.") {
			return ""
		}
		pruned, err := s.Prune(p)
		if a.fail(summary, err) {
			return ""
		}
		removed := fmt.Sprintf("Removed %s and %s.",
			paint.Count(pruned.Versions, "earlier version"), paint.Count(pruned.Backups, "backup file"))
		if records {
			removed += " The records of earlier runs are gone too."
		}
		if s.Exists() {
			removed += " The present state is as it was."
		}
		return removed
	})
}

func describePruning(a *app, p *store.Pruning, scope store.Scope) {
	list := func(title string, names []string) {
		for _, name := range names {
			title += "\n  " + paint.Line(name)
		}
		if len(names) > 0 {
			a.ui.Note(title)
		}
	}
	list("These files go too:", p.Files)
	if p.Former != "" {
		a.ui.Note("The history that a migration left beside " + paint.Line(p.Former) + " is pruned too.")
	}
	if scope.LastCopies {
		list("These may be the last record of objects, and are not spared:", p.LastCopies)
	} else {
		list("These may be the last record of objects, and stay unless you add -last-copies:", p.LastCopies)
	}
}
