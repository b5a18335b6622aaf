package cli

import (
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/view/dot"
)

func graphCommand(a *app) *cli.Command {
	return a.command(&cli.Command{
		Name: "graph", Usage: "draw what depends on what, for Graphviz or Mermaid",
		Flags: append(a.variableFlags(),
			stringFlag("type", "draw more than resources: `TYPE` is plan, plan-refresh-only, plan-destroy, or apply with -plan"),
			stringFlag("plan", "draw what the saved plan in `FILE` changes"),
			stringFlag("format", "write `FORMAT`, which is dot or mermaid"),
			specFlag(),
			boolFlag("draw-cycles", "colour loops, and draw the graph in spite of errors in references"),
			// The peers still take these two, and draw the same.
			&cli.BoolFlag{Name: "verbose", Hidden: true, Local: true},
			&cli.IntFlag{Name: "module-depth", Hidden: true, Local: true},
		),
	}, runGraph)
}

func draw(a *app, vertices []program.Vertex, o dot.Options) {
	if a.cmd.String("format") == "mermaid" {
		a.print(dot.Mermaid(vertices, o))
	} else {
		a.print(dot.Draw(vertices, o))
	}
}

// drawSpec draws each resource, since the blocks that a document compiles to would say little.
func drawSpec(a *app, o dot.Options) {
	document, diags := readSpec(a)
	// Standard output is for the graph alone, and plan gives the warnings.
	if !a.report(diag.Errors(diags)) {
		return
	}
	addrs, graph := document.Graph()
	vertices := make([]program.Vertex, len(addrs))
	for i, at := range addrs {
		vertices[i] = program.Vertex{Addr: spec.ID(at), Resource: at.Resource, DependsOn: graph[i]}
	}
	draw(a, vertices, o)
}

func runGraph(a *app) {
	kind := a.cmd.String("type")
	path := a.cmd.String("plan")
	if !slices.Contains([]string{"", "plan", "plan-refresh-only", "plan-destroy", "apply"}, kind) || kind == "apply" && path == "" {
		a.misuse("-type is plan, plan-refresh-only or plan-destroy or, with -plan, apply.")
		return
	}
	if !slices.Contains([]string{"", "dot", "mermaid"}, a.cmd.String("format")) {
		a.misuse("-format is dot or mermaid.")
		return
	}
	if path != "" && a.cmd.IsSet("spec-file") {
		a.misuse("A saved plan has its own Spec, so -plan does not go with -spec-file.")
		return
	}
	dir, ok := a.openDir()
	if !ok {
		return
	}
	o := dot.Options{Everything: kind != "", Reversed: kind == "plan-destroy", Cycles: a.cmd.Bool("draw-cycles")}
	if a.cmd.IsSet("spec-file") {
		drawSpec(a, o)
		return
	}
	var tree *config.Tree
	if path == "" {
		tree = a.loadHosted(dir)
	} else if saved := openSaved(a, dir, path); saved != nil {
		tree = saved.Tree
		if kind == "" || kind == "apply" {
			o.Plan = saved.Plan
			o.Reversed = saved.Plan.Mode == plan.Destroy
		}
	}
	if tree == nil {
		return
	}
	program, diags := program.Compile(tree)
	if diags.HasErrors() && !o.Cycles {
		a.report(diags)
		return
	}
	// A loop through locals or variables would otherwise be left out.
	o.Everything = o.Everything || diags.HasErrors()
	draw(a, program.Vertices(), o)
}
