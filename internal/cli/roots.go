package cli

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/project/provenance"
	"github.com/loam-iac/loam/internal/view/pipeline"
	"github.com/loam-iac/loam/internal/view/roster"
)

func rootsCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "roots", Usage: "list the roots at and below this folder, with their links and order",
		Flags: slices.Concat(a.variableFlags(), pickFlags(), []cli.Flag{
			jsonFlag(),
			boolFlag("mermaid", "write a Mermaid flowchart"),
			stringFlag("ci", "write a pipeline with a job for each root, for the `ENGINE` gitlab or github"),
		}),
	}, runRoots)
}

func runRoots(a *app) {
	c := a.cmd
	engine := c.String("ci")
	picks := c.IsSet("root") || c.IsSet("changed")
	switch {
	case c.Bool("json") && c.Bool("mermaid"), c.IsSet("ci") && (c.Bool("json") || c.Bool("mermaid")):
		a.misuse("Choose one of -json, -mermaid and -ci.")
		return
	case c.IsSet("ci") && engine != "gitlab" && engine != "github":
		a.misuse("-ci is gitlab or github, not %q.", engine)
		return
	case c.IsSet("ci") && (picks || a.variables != nil):
		a.misuse("A pipeline has every root, and takes no -root, -changed, -var or -var-file. Use skip and var_files in loam.hcl.")
		return
	}
	p, ok := pickRoots(a, c.StringSlice("root"), nil)
	if !ok {
		return
	}
	listed := p.Roots
	if picks {
		listed = p.reachable()
	}
	all := roster.New(p.Estate, listed)
	switch {
	case engine != "":
		writePipeline(a, all, engine)
		return
	case c.Bool("json"):
		a.print(all.JSON())
	case c.Bool("mermaid"):
		a.print(all.Mermaid())
	default:
		a.print(all.Text(a.viewOptions().Color))
	}
	reportBroken(a, all)
}

// reportBroken reports whether all roots that would run are sound.
func reportBroken(a *app, all roster.Roster) bool {
	for _, e := range all.Entries {
		if !e.Skipped() && !a.within(e.Path, e.Dir).report(e.Faults) {
			a.status = statusFailed
		}
	}
	return a.status == statusOK
}

func writePipeline(a *app, all roster.Roster, engine string) {
	if !reportBroken(a, all) {
		return
	}
	checkout := cmp.Or(provenance.RepositoryTop(a.env.Dir), a.env.Dir)
	var open, local []string
	for _, e := range all.Entries {
		if e.Skipped() {
			continue
		}
		for _, link := range e.Links {
			if link.Open != "" {
				open = append(open, e.Path+": "+link.Addr.String())
			}
		}
		if e.KeepsStateIn(checkout) {
			local = append(local, e.Path)
		}
	}
	if open != nil {
		a.report(diag.Warning(nil, "Some links are left open",
			"The jobs do not wait along these. If one reads a root, name that in after, in loam.hcl:%s", diag.List(open)))
	}
	if local != nil {
		a.report(diag.Warning(nil, "Some roots keep their state in the checkout",
			"A runner throws that away, so their apply jobs will refuse. Give these a remote backend:%s", diag.List(local)))
	}
	folder, _ := filepath.Rel(checkout, a.env.Dir) // both are absolute
	jobs := pipeline.New(all, folder)
	write := jobs.GitLab
	if engine == "github" {
		write = jobs.GitHub
	}
	if text, err := write(); !a.fail("Pipeline cannot be written", err) {
		a.print(text)
	}
}
