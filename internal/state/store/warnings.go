package store

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state"
)

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// pendingWarnings name all that is unfinished, however much that is: each may be an object that costs money.
func pendingWarnings(left state.Unfinished) (diags hcl.Diagnostics) {
	var creates, others strings.Builder
	successors := ""
	for _, p := range left.Pending {
		if p.Verb != state.Creating {
			fmt.Fprintf(&others, "\n  %s", p.Describe())
			continue
		}
		if p.Name != "" {
			fmt.Fprintf(&creates, "\n  %s", p.Describe())
			continue
		}
		id := " ID"
		if len(p.Made) == 1 {
			id = ""
		}
		fmt.Fprintf(&creates, "\n  %s\n    loam recover %s%s", p.Describe(), shellQuote(p.Addr.String()), id)
		if p.Succeeds != "" {
			successors = " Where it was to replace another, that one is deposed, and the next apply destroys it."
		}
	}
	if creates.Len() > 0 {
		diags = diag.Warning(nil, "Objects may exist that the state does not track",
			"A run left no result for these creates, so none is made again until it is settled:\n%s\n\n"+
				"Look for each object. If it exists, import it with the command above.%s If not, run `loam recover -retry ADDRESS`.",
			&creates, successors)
	}
	if others.Len() > 0 {
		diags = append(diags, diag.Warning(nil, "Changes were in flight when a run was interrupted",
			"These objects are still tracked, but may not be as recorded. A plan that refreshes shows what is left to do:\n%s", &others)...)
	}
	return append(diags, unpaid(left.Owed)...)
}

func unpaid(debts []state.Owed) hcl.Diagnostics {
	if len(debts) == 0 {
		return nil
	}
	var list strings.Builder
	for i, d := range debts {
		action, cause := diag.Printable(d.Action), diag.Printable(d.Cause)
		switch {
		case d.CallerGone:
			fmt.Fprintf(&list, "\n  # %s at %s: do its work by hand, as -invoke would take another caller", action, cause)
		case d.Caller != "":
			target := shellQuote(diag.Printable(d.Caller))
			fmt.Fprintf(&list, "\n  loam apply -invoke=%s -target=%s  # %s", shellQuote(action), target, cause)
		case i > 0 && debts[i-1].Action == d.Action && debts[i-1].Caller == "":
			fmt.Fprintf(&list, ", %s", cause)
		default:
			fmt.Fprintf(&list, "\n  loam apply -invoke=%s  # %s", shellQuote(action), cause)
		}
	}
	return diag.Warning(nil, "Actions may not have run",
		"A run ended before the actions below had finished. Once a change is made, no plan sets its actions off again, "+
			"so run those that are still needed:\n%s\n\n"+
			"This warning ends when each has run. For one that is no longer wanted, run `loam recover -retry ACTION`.", &list)
}
