package cli

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/transfer"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/store"
)

const nothingMoved = "Nothing was moved"

// moveToRoot is `state mv -to-root`. It holds both locks from before its first write until after its last.
func moveToRoot(a *app) {
	way := a.cmd.String("to-root")
	if way == "" || slices.ContainsFunc([]string{"state", "state-out", "backup", "backup-out"}, a.cmd.IsSet) {
		a.misuse("-to-root takes the folder of a root, and does not go with -state, -state-out or -backup.")
		return
	}
	var ends [2]addr.Target
	for i := range ends {
		var err error
		ends[i], err = addr.ParseTarget(a.cmd.Args().Get(i))
		if a.fail("Invalid address", err) {
			return
		}
	}
	targetDir, diags := estate.NewOpener(a.env, a.cwd, a.variables).Open(way)
	there := a.within(way, targetDir)
	defer func() { a.status = max(a.status, there.status) }()
	if !targetDir.Parser.HasFiles(".") {
		a.refuse(nothingMoved, "%s has no configuration, so it is not a root.", way)
		return
	}
	sourceDir, ok := a.openDir()
	if !ok || !there.report(diags) || !a.report(transfer.CheckRoots(a.ctx, sourceDir, targetDir, ends[1])) {
		return
	}
	var success string
	unfinished := false
	withEnd(a, &unfinished, func(source *workdir.State) {
		withEnd(there, &unfinished, func(target *workdir.State) {
			target.Secrets.Add(source.SecretsOf(source.State()))
			move := transfer.Move{
				Source: transfer.End{Store: source, Folder: sourceDir.Env.Dir, Workspace: sourceDir.Workspace, Address: ends[0]},
				Target: transfer.End{Store: target, Folder: targetDir.Env.Dir, Workspace: targetDir.Workspace, Address: ends[1]},
			}
			if a.report(move.CheckInstances(a.ctx, targetDir)) && a.report(move.CheckRules(sourceDir, targetDir)) {
				success, unfinished = makeMove(a, workspaceChange(sourceDir, targetDir), move)
			}
		})
	})
	if a.status == statusOK && there.status == statusOK && success != "" {
		a.ui.Note(success)
	}
}

// withEnd holds the state of one root open for a move. If that is left unfinished, the store's own advice for a failed write
// is dropped: no apply or push finishes a move.
func withEnd(a *app, unfinished *bool, work func(*workdir.State)) {
	dir, ok := a.openDir()
	if !ok {
		return
	}
	dir.StampBackup = true
	access := a.access("state-mv")
	access.Write = !a.cmd.Bool("dry-run")
	s, ok := a.openStateIn(dir, access)
	if !ok {
		return
	}
	defer func() {
		a.report(slices.DeleteFunc(s.Close(), func(d *hcl.Diagnostic) bool { return *unfinished && store.IsNotStored(d) }))
	}()
	work(s)
}

// workspaceChange is for the message, since each folder has its own selection and one is easily forgotten.
func workspaceChange(source, target *workdir.Dir) string {
	if source.Workspace == target.Workspace {
		return ""
	}
	return fmt.Sprintf(", from the workspace %q here to the workspace %q there", source.Workspace, target.Workspace)
}

func makeMove(a *app, workspaces string, m transfer.Move) (success string, unfinished bool) {
	what := fmt.Sprintf("%q to %q in %s", m.Source.Address, m.Target.Address, a.cmd.String("to-root")) + workspaces
	if !a.cmd.Bool("dry-run") && m.ChangesWorkspace() && !a.cmd.Bool("auto-approve") {
		a.ui.Note("This would move " + what + ".")
		if !a.agreed("auto-approve", "Do you want to move between these workspaces?") {
			return "", false
		}
	}
	steps, n, err := m.Steps()
	if a.fail(nothingMoved, err) {
		return "", false
	}
	if a.cmd.Bool("dry-run") {
		return "Would move " + what, false
	}
	for _, step := range steps {
		if err := step.Make(); err != nil {
			a.refuse("The move is unfinished", "%s. Run this command again to finish it, before either root is applied.", err)
			return "", true
		}
	}
	return fmt.Sprintf("Move %s\nSuccessfully moved %d object(s).", what, n), false
}
