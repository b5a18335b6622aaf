package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"
)

const globalOptions = `
Options before the command:
  -chdir=DIR               work in DIR
  -help                    show this page, or after a command, that command's
  -version                 show the version
  -install-autocomplete    set up completion in bash and zsh; -uninstall-autocomplete undoes it
`

// printHelp is a cli.HelpPrinter that spells flags as users of the peers type them.
func printHelp(out io.Writer, _ string, data any) {
	c := data.(*cli.Command)
	var page strings.Builder
	fmt.Fprintf(&page, "Usage: %s\n\n  %s%s.\n", usageLine(c), strings.ToUpper(c.Usage[:1]), c.Usage[1:])
	if commands := c.VisibleCommands(); len(commands) > 0 {
		page.WriteString("\nCommands:\n")
		for _, sub := range commands {
			fmt.Fprintf(&page, "  %s\t%s\n", strings.Join(append([]string{sub.Name}, sub.Aliases...), ", "), sub.Usage)
		}
	}
	heading := "\nOptions:\n"
	for _, flag := range c.VisibleFlags() {
		if flag.Names()[0] != "help" {
			page.WriteString(heading + flagLine(flag))
			heading = ""
		}
	}
	if c == c.Root() {
		page.WriteString(globalOptions)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// Help that cannot be written cannot be reported either.
	_, _ = io.WriteString(table, page.String())
	_ = table.Flush()
}

func usageLine(c *cli.Command) string {
	switch {
	case c.UsageText != "":
		return c.UsageText
	case len(c.VisibleCommands()) > 0 && c.ArgsUsage == "":
		return c.FullName() + " COMMAND [options] [arguments]"
	}
	return strings.TrimSpace(c.FullName() + " [options] " + c.ArgsUsage)
}

func flagLine(flag cli.Flag) string {
	name := "-" + flag.Names()[0]
	usage := flag.(cli.DocGenerationFlag).GetUsage()
	if parts := strings.Split(usage, "`"); len(parts) == 3 {
		name = name + "=" + parts[1]
		usage = strings.Join(parts, "")
	}
	if aliases := flag.Names()[1:]; len(aliases) > 0 {
		usage += " (also -" + strings.Join(aliases, ", -") + ")"
	}
	switch f := flag.(type) {
	case *cli.BoolFlag:
		if f.Value {
			name = name + "=false"
			usage = "do not " + usage
		}
	case *cli.IntFlag:
		// Zero stands for "not given".
		if f.Value != 0 {
			usage += fmt.Sprintf(" (default %d)", f.Value)
		}
	case *cli.StringFlag:
		if f.Value != "" {
			usage += " (default " + f.Value + ")"
		}
	case *cli.StringSliceFlag, *cli.GenericFlag:
		usage += "; repeatable"
	}
	return "  " + name + "\t" + usage + "\n"
}
