package cli

import (
	"io"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/project/jsonfile"
	"github.com/loam-iac/loam/internal/view"
)

func jsonIntoFlag() cli.Flag {
	return stringFlag("json-into", "show text, and write what -json would to `FILE`")
}

// openJSONFile heeds -json-into, and reports whether the command may go on.
func (a *app) openJSONFile() bool {
	if !a.cmd.IsSet("json-into") {
		return true
	}
	path := a.cmd.String("json-into")
	if path == "" || path == "-" || a.cmd.Bool("json") {
		a.misuse("-json-into takes the name of a file, and does not go with -json.")
		return false
	}
	file, err := jsonfile.Create(a.env, path, a.otherFiles())
	if a.fail("JSON file cannot be written", sys.Named(path, err)) {
		return false
	}
	a.jsonFile = file
	if hasMessages(a.cmd) {
		o := a.viewOptions()
		o.Out = file
		a.machine = view.JSON(o)
		a.ui = view.Both(a.human, a.machine)
	}
	return true
}

// otherFiles are those that the command may read or write, whatever their names and whether or not they exist yet.
func (a *app) otherFiles() []string {
	paths := jsonfile.LocalStates(a.ctx, a.env, a.cwd, a.variables)
	if strings.Contains(a.cmd.ArgsUsage, "FILE") {
		paths = append(paths, a.cmd.Args().Slice()...)
	}
	for _, flag := range []string{
		"out", "plan", "state", "state-out", "backup", "backup-out", "spec-file", "junit-xml", "generate-config-out", "generate-moved-out",
	} {
		paths = append(paths, a.cmd.String(flag))
	}
	for _, v := range a.variables {
		if v.File {
			paths = append(paths, v.Text)
		}
	}
	return append(paths, a.cmd.StringSlice("backend-config")...)
}

func (a *app) closeJSONFile() error {
	if a.jsonFile == nil {
		return nil
	}
	return a.jsonFile.Close()
}

// wantsJSON reports whether a command with a document of its own is to write it, to jsonStream.
func (a *app) wantsJSON() bool { return a.cmd.Bool("json") || a.jsonFile != nil }

func (a *app) jsonStream() io.Writer {
	if a.jsonFile != nil {
		return a.jsonFile
	}
	return a.env.Stdout
}

// inText keeps what is shown from the JSON view, for a command whose JSON is one document.
func (a *app) inText(show func()) {
	if a.human == nil {
		return
	}
	whole := a.ui
	defer func() { a.ui = whole }()
	a.ui = a.human
	show()
}
