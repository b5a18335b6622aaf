package cli

import (
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/engine/query"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/view/paint"
)

func queryCommand(a *app) *cli.Command {
	return a.command(streaming(&cli.Command{
		Name: "query", Usage: "find objects that exist, by the list blocks of .tfquery.hcl files",
		Flags: append(a.variableFlags(), inputFlag(), parallelismFlag(),
			stringFlag("generate-config-out", "write resource and import blocks for them to `FILE`, which must be new")),
	}), runQuery)
}

func runQuery(a *app) {
	path := a.cmd.String("generate-config-out")
	a.parser.IncludeQueries(".")
	dir, ok := a.openDir()
	if !ok {
		return
	}
	options := a.runOptions(workdir.Access{})
	options.Empty = true
	run, ok := a.takeCharge(project.Open(a.ctx, dir, options))
	if !ok {
		return
	}
	defer a.closeRun(run)
	results, diags := run.Query(a.ctx, path != "")
	a.ui.Listed(results)
	if a.report(diags) && path != "" {
		writeFound(a, results, path)
	}
}

func writeFound(a *app, results []query.Result, path string) {
	text := []byte("# Written by loam from the objects that a query found. Review it before you apply.\n")
	count := 0
	for _, r := range results {
		for _, f := range r.Found {
			if f.Resource != "" {
				text = fmt.Appendf(text, "\n%s\n%s", f.Resource, f.Import)
				count++
			}
		}
	}
	if count == 0 {
		a.ui.Note("There is nothing to import, so " + path + " was not written.")
	} else if !a.fail("Generated configuration cannot be saved", a.env.CreateFile(path, text)) {
		a.ui.Note(fmt.Sprintf("Wrote blocks for %s to %s. Review them, and plan.", paint.Count(count, "object"), path))
	}
}
