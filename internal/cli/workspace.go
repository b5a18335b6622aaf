package cli

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/view/jsonw"
	"github.com/loam-iac/loam/internal/view/paint"
)

// workspaceAction is a command about one workspace.
type workspaceAction func(a *app, c *workdir.Connection, name string, exists bool)

func workspaceCommand(a *app) *cli.Command {
	named := func(name, usage string, run workspaceAction, flags ...cli.Flag) *cli.Command {
		flags = append(append(flags, lockFlags()...), a.variableFlags()...)
		return a.command(streaming(&cli.Command{Name: name, Usage: usage, ArgsUsage: "NAME", Flags: flags}), func(a *app) {
			name := a.cmd.Args().First()
			if a.fail("Invalid workspace", backend.CheckWorkspaceName(name)) {
				return
			}
			withBackend(a, func(c *workdir.Connection) {
				if exists, err := c.Has(a.ctx, name); !a.fail("Workspaces cannot be listed", err) {
					run(a, c, name, exists)
				}
			})
		})
	}
	return &cli.Command{
		Name:    "workspace",
		Aliases: []string{"env"},
		Usage:   "keep several states for one configuration",
		Commands: []*cli.Command{
			a.command(answering(&cli.Command{Name: "list", Usage: "list the workspaces", Flags: a.variableFlags()}), listWorkspaces),
			a.command(answering(&cli.Command{Name: "show", Usage: "name the selected workspace", Flags: a.variableFlags()}), showWorkspace),
			named("new", "create a workspace, and select it", newWorkspace, stringFlag("state", "start it with the state in `FILE`")),
			named("select", "select a workspace", selectWorkspace, boolFlag("or-create", "create it if it does not exist")),
			named("delete", "delete a workspace", deleteWorkspace, boolFlag("force", "delete it even if it still manages objects")),
		},
	}
}

func withBackend(a *app, work func(*workdir.Connection)) {
	dir, ok := a.openDir()
	if !ok {
		return
	}
	dir.StateFiles = workdir.StateFiles{}
	if c, diags := dir.OpenBackend(a.ctx); a.report(diags) {
		defer func() { _ = c.Close() }() // nothing is pending on it
		work(c)
	}
}

func showWorkspace(a *app) {
	dir, ok := a.openDir()
	if !ok {
		return
	}
	if a.machine != nil {
		a.machine.Message("workspace", dir.Workspace, func(w *jsonw.Writer) { w.Key("name").String(dir.Workspace) })
	}
	if !a.cmd.Bool("json") {
		a.print([]byte(dir.Workspace + "\n"))
	}
}

// listWorkspaces writes one JSON document whatever happens, so it holds the diagnostics back until the end.
func listWorkspaces(a *app) {
	names, current, diags := findWorkspaces(a)
	if a.machine != nil {
		a.machine.Workspaces(names, current, a.wanted(diags))
	}
	if diags.HasErrors() {
		a.status = statusFailed
	}
	a.inText(func() {
		if a.report(diags) {
			printWorkspaces(a, names, current)
		}
	})
}

func printWorkspaces(a *app, names []string, current string) {
	var text []byte
	for _, name := range names {
		mark := ' '
		if name == current {
			mark = '*'
		}
		text = fmt.Appendf(text, "%c %s\n", mark, paint.Line(name))
	}
	a.print(append(text, '\n'))
}

func findWorkspaces(a *app) (names []string, current string, diags hcl.Diagnostics) {
	dir, diags := a.readDir()
	if diags.HasErrors() {
		return nil, "", diags
	}
	c, more := dir.OpenBackend(a.ctx)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return nil, "", diags
	}
	defer func() { _ = c.Close() }() // nothing is pending on it
	names, err := workdir.Workspaces(a.ctx, c.Backend)
	if err != nil {
		return nil, "", append(diags, diag.Failure("Workspaces cannot be listed", err)...)
	}
	return names, c.Dir.Workspace, diags
}

func refuseOverridden(a *app, dir *workdir.Dir) {
	if name := dir.Declared.Workspace; name != "" {
		a.refuse("Workspace is set by "+loamfile.Name, "A root block gives this root the workspace %q. Change that first.", name)
		return
	}
	a.refuse("Workspace is set by the environment", "%s selects the workspace. Change or unset it first.", workdir.WorkspaceVariable)
}

func refuseAbsent(a *app, name string) {
	a.refuse(fmt.Sprintf("Workspace %q doesn't exist", name),
		`See "loam workspace list" for those that do, or create it with "loam workspace new".`)
}

func newWorkspace(a *app, c *workdir.Connection, name string, exists bool) {
	if forced := c.Dir.Env.Get(workdir.WorkspaceVariable); forced != "" && forced != name {
		refuseOverridden(a, c.Dir)
		return
	}
	if exists {
		a.refuse(fmt.Sprintf("Workspace %q already exists", name), `Use it with "loam workspace select".`)
		return
	}
	var seed *state.State
	if path := a.cmd.String("state"); path != "" {
		var err error
		seed, err = c.Dir.ReadStateFile(a.ctx, path)
		if a.fail("State file cannot be read", err) {
			return
		}
	}
	if a.report(c.Create(a.ctx, name, seed, a.access("workspace-new"))) &&
		!a.fail("Workspace cannot be selected", c.Dir.SelectWorkspace(name)) {
		a.ui.Note(fmt.Sprintf("Created and switched to workspace %q!", name))
	}
}

func selectWorkspace(a *app, c *workdir.Connection, name string, exists bool) {
	switch {
	case c.Dir.Env.Get(workdir.WorkspaceVariable) != "":
		refuseOverridden(a, c.Dir)
	case !exists && a.cmd.Bool("or-create"):
		newWorkspace(a, c, name, false)
	case !exists:
		refuseAbsent(a, name)
	case !a.fail("Workspace cannot be selected", c.Dir.SelectWorkspace(name)):
		a.ui.Note(fmt.Sprintf("Switched to workspace %q.", name))
	}
}

func deleteWorkspace(a *app, c *workdir.Connection, name string, exists bool) {
	switch {
	case !exists:
		refuseAbsent(a, name)
	case name == backend.DefaultWorkspace:
		a.fail("Workspace cannot be deleted", backend.ErrDeleteDefault)
	case name == c.Dir.Workspace:
		a.refuse("Workspace cannot be deleted", "%q is the selected workspace. Select another first.", name)
	case a.report(c.Delete(a.ctx, name, a.cmd.Bool("force"), a.access("workspace-delete"))):
		a.ui.Note(fmt.Sprintf("Deleted workspace %q!", name))
	}
}
