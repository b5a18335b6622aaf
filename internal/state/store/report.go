package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
)

func (s *Store) unreadable(err error) hcl.Diagnostics {
	return diag.Error(nil, "Cannot read the state", "%s: %s.", s.slot.Location(), err)
}

func (s *Store) unreadableJournal(path string, err error) hcl.Diagnostics {
	return diag.Error(nil, "Cannot read the journal",
		"%s: %s.\n\nIt may hold changes that an interrupted run did not store, so nothing was written. "+
			"To go on without them, move the file away.", path, err)
}

func (l *loader) recovered() hcl.Diagnostics {
	found := l.found
	what := "is empty or cut short, and was rebuilt"
	if !found.rebuilt && (found.state != nil || found.damage == nil && (!l.replayed || l.local.hashes[0] == "")) {
		what = fmt.Sprintf("lacked changes to %d object(s), which were taken", len(state.Diff(l.stored, l.result)))
	}
	next := "It is now stored whole."
	switch {
	case !l.opts.Write:
		next = "Only loam sees the result until a command that writes state, such as `loam apply`, stores it."
	case found.damage != nil:
		next += " What it held is kept in " + l.damagedPath(found) + "."
	}
	diags := diag.Warning(nil, "Recovered from an interrupted run", "The state at %s %s from the journal %s. %s",
		l.slot.Location(), what, cmp.Or(strings.Join(l.sources, " and "), "in the backend"), next)
	diags[0].Extra = recoveryNote{l.slot.Identity(), l.opts.Write}
	return diags
}

// recoveryNote marks the warning that a state was recovered.
type recoveryNote struct {
	identity string
	stored   bool
}

// WithoutOutdated is for a command that opens a state more than once. It drops the warning that a recovery is not stored yet,
// if another says that it is.
func WithoutOutdated(diags hcl.Diagnostics) hcl.Diagnostics {
	return slices.DeleteFunc(slices.Clone(diags), func(d *hcl.Diagnostic) bool {
		r, ok := d.Extra.(recoveryNote)
		return ok && !r.stored && slices.ContainsFunc(diags, func(other *hcl.Diagnostic) bool {
			later, _ := other.Extra.(recoveryNote)
			return later == recoveryNote{r.identity, true}
		})
	})
}

func (s *Store) notRestored(err error) hcl.Diagnostics {
	return diag.Error(nil, "Cannot store the recovered state",
		"An earlier run left changes, and bringing them into %s failed: %s.\n\n"+
			"Nothing is lost. Remove the cause and run the command again.",
		s.slot.Location(), err)
}

func notCleared(err error) hcl.Diagnostics {
	if err == nil {
		return nil
	}
	return diag.Warning(nil, "Cannot clear the journal", "The state is stored, and the next run will try again: %s.", err)
}

// keepStored is the command that goes on without a journal. The workspace may not be one that can be selected.
func (s *Store) keepStored() string {
	if s.opts.Workspace == backend.DefaultWorkspace {
		return "`loam recover -keep-stored`"
	}
	return "`TF_WORKSPACE=" + shellQuote(s.opts.Workspace) + " loam recover -keep-stored`"
}

func (s *Store) outOfReach(cause error) hcl.Diagnostics {
	diags := diag.Error(nil, "Cannot read the journal",
		"A run that has not finished keeps its journal beside %s, and these credentials cannot read it: %s.\n\n"+
			"Use the credentials of that run. To go on without what it may have done, run %s.",
		s.slot.Location(), cause, s.keepStored())
	if !s.opts.Write {
		return diag.Soften(diags)
	}
	return diags
}

// running tells those who plan that the state is changing under them.
func (l *loader) running() hcl.Diagnostics {
	if l.live == nil || l.opts.Operation == "" {
		return nil
	}
	var calls strings.Builder
	for _, p := range l.inFlight {
		fmt.Fprintf(&calls, "\n  %s (%s)", p.Addr, diag.Printable(string(p.Verb)))
	}
	return diag.Warning(nil, "Another run may be changing the state",
		"It has given a sign of life lately, so what follows may not hold for long, and a saved plan cannot be applied. "+
			"To wait for it, add -lock-timeout=5m.\n%s", &calls)
}

// fellBack says, once for a run, that it had to declare its changes in the state.
func (s *Store) fellBack() hcl.Diagnostics {
	if s.noRoom == nil || s.opts.LocalJournal || len(s.declared.begun) == 0 {
		return nil
	}
	return diag.Warning(nil, "The journal cannot be kept in the backend",
		"For %s, %s.\n\nloam declared its changes in the state instead. That takes more writes, and after a crash it can "+
			"name objects but not recover them. The manual lists the rights that the journal needs.", s.slot.Location(), s.noRoom)
}

func (s *Store) lockWasLost() hcl.Diagnostics {
	if !errors.Is(s.refusal, backend.ErrLockLost) {
		return nil
	}
	return diag.Warning(nil, "The state lock was lost",
		"%s: %s. Another run may have used the state meanwhile.", s.slot.Location(), s.refusal)
}

func (s *Store) clashed(clashes []clash) hcl.Diagnostics {
	var changes, imports strings.Builder
	for _, c := range clashes {
		what := "written"
		switch {
		case c.Object == nil:
			what = "deleted"
		case c.created:
			what = "created"
			to := c.Addr.Instance
			to.Name += "_recovered"
			id := hclwrite.TokensForValue(cty.StringVal(cmp.Or(c.Object.ShownID(), "ID"))).Bytes()
			fmt.Fprintf(&imports, "\n  import {\n    to = %s\n    id = %s\n  }", to, id)
		}
		fmt.Fprintf(&changes, "\n  %s (%s)", c.Addr, what)
	}
	advice := "Nothing was written. To keep what is stored at these addresses, and recover all the rest, run " + s.keepStored() + "."
	if imports.Len() > 0 {
		advice += " The objects that the run created then stay pending. To track them, give each a resource block, and paste these, " +
			"after checking that its type is imported by its id:\n" + imports.String()
	}
	return diag.Error(nil, "The state changed after an interrupted run",
		"A run ended before it stored these changes, and someone has since changed the same addresses in %s:%s\n\n%s",
		s.slot.Location(), &changes, advice)
}

func (s *Store) conflicted(h account, found stored) hcl.Diagnostics {
	var missing []string
	for _, u := range h.missing(cmp.Or(found.state, state.New())) {
		what := "updated"
		if u.Object == nil {
			what = "deleted"
		} else if h.base.Objects[u.Addr] == nil {
			what = "created"
		}
		missing = append(missing, fmt.Sprintf("%s (%s)", u.Addr, what))
	}
	advice := "Run `loam apply` to get that run's state as a file, and the ways to go on."
	if s.opts.Write {
		advice = fmt.Sprintf(
			"Nothing was written to the backend. To keep the stored state, move %s away and import the objects that were created.",
			s.paths.journal,
		)
		if s.rescue(h.result) == nil {
			advice += fmt.Sprintf(
				" That run's whole state, with their IDs, is in %[1]s. To keep that one instead, and lose what was written since, "+
					"move the journal away and run `loam state push -force %[1]s`.",
				s.paths.rescued,
			)
		}
	}
	return diag.Error(nil, "The state changed after an interrupted run",
		"A run in this folder ended before it stored these changes, and someone has since written or removed %s:%s\n\n%s",
		s.slot.Location(), diag.List(missing), advice)
}

func (s *Store) notStored(cause, journalErr error, shared bool, copied string) hcl.Diagnostics {
	apply, plan, push := "run `loam apply`", "run `loam plan`", "run `loam state push "+copied+"`"
	if s.supplied() {
		apply, plan, push = "have the program plan again", "plan again", "write its bytes to the store"
	}
	advice := fmt.Sprintf(
		"Nothing is lost: every change is in the journal %s. Keep that file, remove the cause, and %s in this "+
			"folder, which stores them first.",
		s.paths.journal, apply,
	)
	switch {
	case shared:
		advice = "Nothing is lost: every result is in the journal in the backend. Run `loam plan`, here or elsewhere, to see what is left."
	case isFenced(cause):
		advice = "That state was left as it is. " + strings.ToUpper(apply[:1]) + apply[1:] +
			" in this folder to see the changes that it lacks, and the ways to go on."
	case journalErr != nil:
		advice = "The journal could not take the last results either. Remove the cause and " + plan + ", which names " +
			"any objects that a provider was changing."
		if !strings.HasSuffix(journalErr.Error(), cause.Error()) {
			advice += " The journal's fault was: " + journalErr.Error() + "."
		}
	}
	if copied != "" {
		advice += fmt.Sprintf(
			"\n\nThe whole state is also in %s. If this folder will not be kept, save that file and %s later.",
			copied, push,
		)
	}
	diags := diag.Error(nil, "Cannot store the state", "Writing %s failed: %s.\n\n%s", s.slot.Location(), cause, advice)
	diags[0].Extra = notStored{}
	return diags
}

// notStored is the Extra of the error for a failed last write.
type notStored struct{}

// IsNotStored reports whether a diagnostic is the one that says how to go on after a failed last write.
func IsNotStored(d *hcl.Diagnostic) bool {
	_, is := hcl.DiagnosticExtra[notStored](d)
	return is
}

func (s *Store) supplied() bool {
	_, is := s.slot.(backend.Supplied)
	return is
}
