package cli

import (
	"io"

	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/project/outfile"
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
	file, err := outfile.CreatePrivate(a.env, path)
	if a.fail("JSON file cannot be written", err) {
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
