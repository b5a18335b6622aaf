package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/stateedit"
	"github.com/loam-iac/loam/internal/install/lockfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
)

// editFlags are those of every command that edits state with no plan.
func editFlags(a *app, more ...cli.Flag) []cli.Flag {
	return slices.Concat(more, a.variableFlags(), lockFlags(), []cli.Flag{remoteVersionFlag()})
}

func stateEditCommands(a *app) []*cli.Command {
	dryRun := func() cli.Flag { return boolFlag("dry-run", "only say what would change") }
	return []*cli.Command{
		a.command(streaming(&cli.Command{
			Name:      "mv",
			Aliases:   []string{"move"},
			Usage:     "give a module, resource or instance another address",
			ArgsUsage: "SOURCE DESTINATION",
			Flags: editFlags(a, dryRun(), stateFlag(), backupFlag(),
				stringFlag("to-root", "move into the state of the root in `DIR`, whatever its backend"),
				boolFlag("auto-approve", "with -to-root, do not ask before a move to a workspace of another name"),
				statePathFlag("state-out", "move into the state in `FILE`"),
				stringFlag("backup-out", "keep what -state-out held before in `FILE`"),
			),
		}), runStateMove),
		a.command(streaming(&cli.Command{
			Name: "rm", Aliases: []string{"remove"}, Usage: "forget objects, and leave them as they are", ArgsUsage: "ADDRESS...",
			Flags: editFlags(a, dryRun(), stateFlag(), backupFlag()),
		}), runStateRemove),
		a.command(streaming(&cli.Command{
			Name: "push", Usage: "replace the state with a file, or with standard input for -", ArgsUsage: "FILE",
			Flags: editFlags(a, boolFlag("force", "push a state that is older or unrelated")),
		}), runStatePush),
		a.command(streaming(&cli.Command{
			Name: "replace-provider", Usage: "give one provider's objects to another", ArgsUsage: "FROM TO",
			Flags: editFlags(a, boolFlag("auto-approve", "replace without asking"), stateFlag(), backupFlag()),
		}), runReplaceProvider),
	}
}

// editState opens the state for an edit that keeps a backup of its own. What the edit returns is said once all is stored.
func editState(a *app, operation string, edit func(*workdir.Dir, *workdir.State) (success string)) {
	access := a.access(operation)
	access.Write, access.Overwrite = !a.cmd.Bool("dry-run"), a.cmd.Bool("force")
	editStateWith(a, access, edit)
}

func editStateWith(a *app, access workdir.Access, edit func(*workdir.Dir, *workdir.State) (success string)) {
	dir, ok := a.openDir()
	if !ok {
		return
	}
	dir.StampBackup = true
	dir.StateFiles.StateOut = ""
	if s, ok := a.openStateIn(dir, access); ok {
		closeEdit(a, s, func() string { return edit(dir, s) })
	}
}

func closeEdit(a *app, s *workdir.State, edit func() (success string)) {
	var success string
	defer func() {
		if a.report(s.Close()) && a.status == statusOK && success != "" {
			a.ui.Note(success)
		}
	}()
	success = edit()
}

func storeState(a *app, s *workdir.State, next *state.State) bool {
	return !a.fail("State cannot be stored", s.Replace(next))
}

func runStateMove(a *app) {
	if a.cmd.IsSet("backup-out") && a.cmd.String("state-out") == "" {
		a.misuse("-backup-out goes with -state-out.")
		return
	}
	if a.cmd.IsSet("to-root") {
		moveToRoot(a)
		return
	}
	editState(a, "state-mv", func(dir *workdir.Dir, source *workdir.State) string {
		if !a.exists(source) {
			return ""
		}
		ends, ok := moveEnds(a, source.State())
		if !ok {
			return ""
		}
		target, ok := moveTarget(a, dir, source)
		if !ok {
			return ""
		}
		from := source.State()
		to := from
		debts := from.Owed
		if target != source {
			defer func() { a.report(target.Close()) }()
			to = target.State()
		}
		if a.fail(nothingMoved, stateedit.CheckAtRest(from, ends[0])) || a.fail(nothingMoved, stateedit.Move(from, to, ends[0], ends[1])) {
			return ""
		}
		if a.cmd.Bool("dry-run") {
			return fmt.Sprintf("Would move %q to %q", ends[0], ends[1])
		}
		// The target comes first, so that a failure between the two leaves the objects in both and not in neither.
		switch {
		case !storeState(a, target, to):
		case target != source:
			storeState(a, source, from)
		default:
			a.fail("State cannot be stored", source.Readdress(debts, to.Owed))
		}
		return fmt.Sprintf("Move %q to %q\nSuccessfully moved 1 object(s).", ends[0], ends[1])
	})
}

// moveTarget opens the file of -state-out, if that is another state than the source.
func moveTarget(a *app, dir *workdir.Dir, source *workdir.State) (*workdir.State, bool) {
	path := a.cmd.String("state-out")
	if path == "" || source.IsFile(path) {
		return source, true
	}
	if !reachesTarget(a, dir, path) {
		return nil, false
	}
	access := a.access("state-mv")
	access.Write = !a.cmd.Bool("dry-run")
	dir.StateFiles = workdir.StateFiles{State: path, Backup: a.cmd.String("backup-out")}
	target, diags := dir.OpenStateAt(a.ctx, workdir.Backend{}, dir.Workspace, source.Keys, access)
	return target, a.report(diags)
}

// reachesTarget keeps objects from being moved into a file that nothing will read. One that is there already was most
// likely pulled, to be pushed again.
func reachesTarget(a *app, dir *workdir.Dir, path string) bool {
	folder, passed := dir.PassedOver(path)
	if !passed {
		return true
	}
	const summary = "The target folder does not read this file"
	if info, err := a.env.Stat(path); err == nil && info.Size() > 0 {
		return a.report(diag.Warning(nil, summary,
			"%s keeps its state in its backend. It will not know the moved objects until you run \"loam state push\" there with %s.",
			folder, path))
	}
	return a.report(diag.Error(nil, summary,
		"%s keeps its state in its backend, so nothing would manage objects that are moved to %s. "+
			"Save that state to a file with \"loam state pull\", move the objects into the file, and store it with \"loam state push\".",
		folder, path))
}

func runStateRemove(a *app) {
	editState(a, "state-rm", func(_ *workdir.Dir, s *workdir.State) string {
		if !a.exists(s) {
			return ""
		}
		next := s.State()
		targets, ok := storedTargets(a, next)
		if !ok || a.fail("Nothing was removed", stateedit.CheckAtRest(next, targets...)) {
			return ""
		}
		removed := stateedit.Remove(next, targets)
		switch {
		case a.cmd.Bool("dry-run") && removed == nil:
			return "Would have removed nothing."
		case a.cmd.Bool("dry-run"):
			noteEach(a, "Would remove ", removed)
		case removed == nil:
			a.refuse("No matching objects found", `State holds nothing at that address. See "loam state list" for what it holds.`)
		case storeState(a, s, next):
			noteEach(a, "Removed ", removed)
			return fmt.Sprintf("Successfully removed %d resource instance(s).", len(removed))
		}
		return ""
	})
}

func noteEach(a *app, prefix string, instances []addr.Instance) {
	for _, in := range instances {
		a.ui.Note(prefix + in.String())
	}
}

func runStatePush(a *app) {
	path := a.cmd.Args().First()
	// All is read before the lock is taken, which a command that feeds the pipe may need.
	read := a.env.ReadFile
	if path == "-" {
		read = func(string) ([]byte, error) { return io.ReadAll(a.lines) }
	}
	data, err := read(path)
	if a.fail("State file cannot be read", err) {
		return
	}
	editState(a, "state-push", func(dir *workdir.Dir, s *workdir.State) string {
		next, err := workdir.DecodeState(data, s.Keys)
		if err != nil {
			a.fail("State file cannot be read", fmt.Errorf("%s: %w", path, err))
		} else if err := stateedit.CheckPush(s.State(), next); err != nil && !a.cmd.Bool("force") {
			a.fail("State was not pushed", fmt.Errorf("%w. To overwrite the state all the same, add -force", err))
		} else if !a.fail("State cannot be stored", s.Overwrite(next)) {
			a.report(dir.ResealTestStates(a.ctx, s.Keys, true))
		}
		return ""
	})
}

func runReplaceProvider(a *app) {
	from, err := addr.ParseProvider(a.cmd.Args().Get(0))
	if a.fail("Invalid provider address", err) {
		return
	}
	to, err := addr.ParseProvider(a.cmd.Args().Get(1))
	if a.fail("Invalid provider address", err) {
		return
	}
	lock, err := lockfile.Read(a.env, lockfile.Name)
	if a.fail("Lock file cannot be read", err) {
		return
	}
	editState(a, "state-replace-provider", func(_ *workdir.Dir, s *workdir.State) string {
		if !a.exists(s) {
			return ""
		}
		next := s.State()
		to = lock.ChooseHost(to, next.Providers())
		resources := stateedit.ReplaceProvider(next, from, to)
		if resources == nil {
			return "No matching resources found."
		}
		a.ui.Note(fmt.Sprintf("The provider %s will be replaced by %s for:", from, to))
		noteEach(a, "  ", resources)
		if a.agreed("auto-approve", "Do you want to make these changes?") {
			storeState(a, s, next)
		}
		return fmt.Sprintf("Successfully replaced provider for %d resources.", len(resources))
	})
}
