package cli

import (
	"io"
	"log/slog"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/urfave/cli/v3"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/logs"
	"github.com/loam-iac/loam/internal/engine/event"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/view"
	"github.com/loam-iac/loam/internal/view/console"
	"github.com/loam-iac/loam/internal/view/report"
)

// streamsJSON, in a command's Metadata, has -json choose the stream of messages rather than a document of its own.
const streamsJSON = "streams JSON"

func streaming(c *cli.Command) *cli.Command {
	c.Metadata = map[string]any{streamsJSON: true}
	c.Flags = append(c.Flags, jsonFlag(), jsonIntoFlag())
	return c
}

// answersInJSON marks a command whose text is an answer for a pipe, and whose -json is a stream of messages.
const answersInJSON = "answers in JSON"

func answering(c *cli.Command) *cli.Command {
	c.Metadata = map[string]any{answersInJSON: true}
	c.Flags = append(c.Flags, jsonFlag(), jsonIntoFlag())
	return c
}

// hasMessages reports whether the command's JSON comes from the view, rather than being a document of its own.
func hasMessages(c *cli.Command) bool {
	return c.Metadata[streamsJSON] != nil || c.Metadata[answersInJSON] != nil
}

func (a *app) chooseView() view.UI {
	o := a.viewOptions()
	switch {
	case a.cmd.Bool("json") && hasMessages(a.cmd):
		a.machine = view.JSON(o)
		return a.machine
	case a.cmd.Metadata[streamsJSON] == nil:
		// The command's answer may be piped or saved, as a state is, so nothing else goes with it.
		o.Out = a.env.Stderr
		o.Concise = true
		o.Live = o.Live && view.IsTerminal(a.env, a.env.Stderr)
	}
	a.human = view.Human(o)
	return a.human
}

// messageStream takes progress and questions. With -o json, standard output is for that document alone.
func (a *app) messageStream() io.Writer {
	if a.cmd.IsSet("o") {
		return a.env.Stderr
	}
	return a.env.Stdout
}

func (a *app) viewOptions() view.Options {
	o := view.Options{
		Out:     a.env.Stdout,
		Err:     a.env.Stderr,
		Source:  a.source,
		Version: version(),
		Color:   view.WantsColor(a.env, !view.IsTerminal(a.env, a.env.Stderr)),
	}
	o.Peer = a.expectedPeer()
	o.Columns = view.Columns(a.env, a.env.Stderr)
	if c := a.cmd; c != nil {
		o.Color = view.WantsColor(a.env, c.Bool("no-color") || c.Bool("no-style"))
		o.Out = a.messageStream()
		o.Live = view.IsTerminal(a.env, o.Out) && a.env.Get("TF_IN_AUTOMATION") == ""
		o.Concise, o.CompactWarnings = c.Bool("concise"), c.Bool("compact-warnings")
		o.EveryWarning = c.IsSet("consolidate-warnings") && !c.Bool("consolidate-warnings")
		o.EveryError = c.IsSet("consolidate-errors") && !c.Bool("consolidate-errors")
		o.ShowSensitive, o.Summary = c.Bool("show-sensitive"), c.Bool("summary")
	}
	if !o.ShowSensitive {
		o.Secrets = a.secrets
	}
	return o
}

// source gives diagnostics no text from files of variables or backend settings, which is where secrets are kept.
func (a *app) source(name string) []byte {
	if name == console.InputName {
		return []byte(a.typed)
	}
	if text, found := a.lent[name]; found {
		return text
	}
	if testfile.HoldsTests(name) {
		return a.parser.Sources()[name]
	}
	return a.parser.ModuleSources()[name]
}

// report shows diagnostics, and reports whether they were free of errors. An error makes the command fail.
func (a *app) report(diags hcl.Diagnostics) bool {
	diags = a.wanted(diags)
	if len(diags) > 0 {
		a.ui.Diagnostics(diags)
		a.reported = append(a.reported, diags...)
	}
	if diags.HasErrors() {
		a.status = statusFailed
	}
	return !diags.HasErrors()
}

// fail reports an error under a summary, and whether there was one.
func (a *app) fail(summary string, err error) bool {
	return err != nil && !a.report(diag.Failure(summary, err))
}

// refuse makes the command fail.
func (a *app) refuse(summary, detail string, args ...any) {
	a.report(diag.Error(nil, summary, detail, args...))
}

// misuse refuses a command line.
func (a *app) misuse(detail string, args ...any) { a.refuse("Invalid command line", detail, args...) }

// print writes a command's own answer.
func (a *app) print(text []byte) { a.write(a.env.Stdout, text) }

// write comes after all that the view has pending.
func (a *app) write(out io.Writer, text []byte) {
	_ = a.ui.Flush() // Main reports a write that failed
	_, err := out.Write(text)
	a.answered("Output cannot be written", err)
}

// answered is fail for the writing of an answer. A reader that has had enough, such as head, is no cause for a message.
func (a *app) answered(summary string, err error) {
	if sys.ReaderGone(err) {
		a.status = statusFailed
	} else {
		a.fail(summary, err)
	}
}

func (a *app) reportOptions() report.Options { return a.viewOptions().Report() }

// expectedPeer names the peer whose headings a tool may be looking for, or is empty where a person is likely to be reading.
func (a *app) expectedPeer() string {
	switch program := strings.TrimSuffix(a.program, ".exe"); {
	case strings.HasPrefix(program, "tofu"): // Atlantis adds the version to the name
		return "OpenTofu"
	case strings.HasPrefix(program, "terraform"), a.env.Get("TF_IN_AUTOMATION") != "", a.env.Get("CI") != "":
		return "Terraform"
	}
	return ""
}

var stages = map[event.Stage]string{event.Start: "start", event.Done: "done", event.Failed: "failed"}

func (a *app) event(e event.Event) {
	if logs.Core().Enabled(a.ctx, slog.LevelDebug) && e.Stage != event.Output {
		address := a.secrets.Address(e.Addr)
		logs.Core().Debug("progress", "address", address, "operation", e.Op, "stage", stages[e.Stage], "elapsed", e.Elapsed)
	}
	a.ui.Event(e)
}
