// Package why follows the causes of a plan's changes back to their origins, and puts them into words.
package why

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/plan"
	"github.com/loam-iac/loam/internal/view/paint"
)

// Index answers for one plan. It remembers origins, so that explaining every change of a long chain stays linear.
type Index struct {
	plan    *plan.Plan
	origins map[link]origin
}

// link is a change and one of its causes, or nil where its reason is all there is.
type link struct {
	change *plan.Change
	cause  *plan.Cause
}

type origin struct {
	link
	steps int
}

// New is the index of a plan.
func New(p *plan.Plan) *Index { return &Index{plan: p, origins: map[link]origin{}} }

// Source is the change that a cause leads on to, or nil. A whole resource stands for the first of its instances that changes.
func (x *Index) Source(c *plan.Cause) *plan.Change {
	if c == nil || c.Kind != plan.CauseUpstream {
		return nil
	}
	changes := x.plan.Changes
	i, exact := slices.BinarySearchFunc(changes, addr.Object{Instance: c.From}, func(c *plan.Change, a addr.Object) int { return c.Addr.Compare(a) })
	for ; i < len(changes) && (exact || changes[i].Addr.Whole() == c.From); i++ {
		if exact || changes[i].Action != plan.NoOp {
			return changes[i]
		}
	}
	return nil
}

// chief picks the cause that best explains a change to someone who reads the given attribute of it.
func chief(c *plan.Change, attribute string) link {
	for _, fits := range []func(plan.Cause) bool{
		func(cause plan.Cause) bool { return cause.Forces },
		func(cause plan.Cause) bool { return attribute != "" && cause.Argument == attribute },
		func(cause plan.Cause) bool { return cause.Kind != plan.CauseProvider },
		func(plan.Cause) bool { return true },
	} {
		if i := slices.IndexFunc(c.Causes, fits); i >= 0 {
			return link{c, &c.Causes[i]}
		}
	}
	return link{change: c}
}

func (x *Index) origin(l link) origin {
	if known, ok := x.origins[l]; ok {
		return known
	}
	found := origin{link: l}
	if source := x.Source(l.cause); source != nil {
		x.origins[l] = found // ends a loop, should the plan hold one
		found = x.origin(chief(source, l.cause.FromAttribute))
		found.steps++
		x.origins[l] = found
	}
	return found
}

// Brief is the chain from a change to its origin, in at most two lines.
func (x *Index) Brief(c *plan.Change) []string {
	first := chief(c, "")
	if first.cause == nil {
		return nil
	}
	lines := []string{"because " + x.Sentence(first.cause)}
	if o := x.origin(first); o.steps > 0 {
		lead := "origin: "
		if o.steps > 1 {
			lead = "origin, " + paint.Count(o.steps, "step") + " back: "
		}
		lines = append(lines, lead+o.change.Addr.String()+x.originWords(o.link))
	}
	return lines
}

func (x *Index) originWords(l link) string {
	switch reason := Reason(l.change); {
	case l.cause != nil && l.cause.Kind == plan.CauseNew:
		return " is new"
	case l.cause != nil:
		return ", where " + x.Sentence(l.cause)
	case reason != "":
		return ", as " + reason
	}
	return " " + Outcome(l.change)
}

// Sentence puts one cause into words that can follow "because".
func (x *Index) Sentence(c *plan.Cause) string {
	argument := c.Argument
	if place := Place(c); place != "" {
		argument += " (" + place + ")"
	}
	switch c.Kind {
	case plan.CauseUpstream:
		from, fate := c.From.String(), "changes"
		if source := x.Source(c); source != nil {
			fate = Outcome(source)
		}
		switch {
		case c.Argument == "":
			return "it follows " + from + ", which " + fate
		case c.FromAttribute != "":
			return argument + " reads " + c.FromAttribute + " of " + from + ", which " + fate
		}
		return argument + " reads " + from + ", which " + fate
	case plan.CauseDrift:
		if c.Argument == "" {
			return "the object was deleted outside loam"
		}
		return argument + " was changed outside loam"
	case plan.CauseProvider:
		return "the provider changes " + argument
	case plan.CauseNew:
		return "it is not in state yet"
	}
	return argument + " differs from state"
}

// Place is the file and line of a cause, or empty.
func Place(c *plan.Cause) string {
	if c.Range.Filename == "" {
		return ""
	}
	return c.Range.Filename + ":" + strconv.Itoa(c.Range.Start.Line)
}

// Outcome says what becomes of an object, in words that follow its address.
func Outcome(c *plan.Change) string {
	switch a := c.Action; {
	case a == plan.Create && c.Adopted:
		return "will be adopted"
	case a == plan.Create:
		return "will be created"
	case a == plan.Read:
		return "will be read during apply"
	case a == plan.Update:
		return "will be updated in-place"
	case a == plan.Delete:
		return "will be destroyed"
	case a == plan.Forget:
		return "will be forgotten"
	case a.Replaces():
		return "must be replaced"
	case c.Importing != nil:
		return "will be imported"
	case c.Moved():
		return "has moved"
	}
	return "stays as it is"
}

// Reason puts the reason for an action into words that can follow "because". It is empty if the diff says it all.
func Reason(c *plan.Change) string {
	a := c.Addr
	if a.Name == "spec" && strings.Contains(a.Key.Str, ":") && (c.Reason == plan.DeleteNoConfig || c.Reason == plan.DeleteEachKey) {
		return a.Key.Str + " is no longer declared" // a Spec ID, whose reader knows of no block and no for_each
	}
	switch c.Reason {
	case plan.ReplaceTainted:
		return "it is tainted"
	case plan.ReplaceRequested:
		return "-replace asks for it"
	case plan.ReplaceTriggered:
		return "something in its replace_triggered_by changes"
	case plan.DeleteNoConfig:
		return a.Block().String() + " is not in configuration"
	case plan.DeleteNoMoveTarget:
		return "it was moved to " + a.Instance.String() + ", which is not in configuration"
	case plan.DeleteNoModule:
		return a.Module.String() + " is not in configuration"
	case plan.DeleteCountIndex:
		return "index " + a.Key.String() + " is out of range for count"
	case plan.DeleteEachKey:
		return "key " + a.Key.String() + " is not in for_each"
	case plan.DeleteWrongRepetition:
		return [...]string{
			addr.NoKeyKind:  "the resource now has count or for_each",
			addr.IntKind:    "the resource no longer has count",
			addr.StringKind: "the resource no longer has for_each",
		}[a.Key.Kind]
	case plan.DeleteDisabled:
		return "enabled is false"
	case plan.ReadConfigUnknown:
		return "its configuration is not known yet"
	case plan.ReadDependencyPending:
		return "it depends on something that is about to change"
	case plan.ReadInCheck:
		return "a check block reads it again"
	}
	if a.Deposed != "" {
		return "an earlier replacement left it behind"
	}
	return ""
}
