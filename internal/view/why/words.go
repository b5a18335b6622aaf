package why

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// sentence puts one cause into words that can follow "because".
func (x *Index) sentence(c *plan.Cause) string {
	argument := cmp.Or(c.Field, c.Argument)
	if c.Field != "" && c.Kind == plan.CauseUpstream {
		// What the argument reads may go into any of its fields.
		argument = c.Field + " cannot change, and " + c.Argument
	}
	if at := c.Range; at.Filename != "" {
		argument += " (" + at.Filename + ":" + strconv.Itoa(at.Start.Line) + ")"
	}
	switch c.Kind {
	case plan.CauseUpstream:
		from := c.From.String()
		fate := "changes"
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
		return argument + " was changed outside loam" + x.parts(c)
	case plan.CauseProvider:
		return "the provider changes " + argument
	case plan.CauseEarlier:
		return "it follows " + c.From.String() + ", which an earlier apply changed"
	case plan.CauseRoot:
		return argument + " changes in the root " + c.Root
	case plan.CauseNew:
		return "it is not in state yet"
	}
	return argument + " differs from state" + x.parts(c)
}

func (x *Index) parts(c *plan.Cause) string {
	if c.Parts == nil {
		return ""
	}
	return " in " + x.secrets().Mask(strings.Join(c.Parts, ", "))
}

// editWords names the places where a cause's value is written, or is empty.
func editWords(c *plan.Cause) string {
	if c == nil || c.Edits == nil {
		return ""
	}
	var ends []string
	for _, edit := range c.Edits {
		ends = append(ends, hopWords(edit[len(edit)-1]))
	}
	return "the value comes from " + strings.Join(ends, " or ")
}

// trailWords is one way from an argument to where its value is written.
func trailWords(edit []plan.Hop) string {
	var hops []string
	for _, hop := range edit {
		hops = append(hops, hopWords(hop))
	}
	return "from " + strings.Join(hops, ", from ")
}

func hopWords(hop plan.Hop) string {
	place := cmp.Or(hop.Given, hop.Range.Filename+":"+strconv.Itoa(hop.Range.Start.Line))
	if hop.Default {
		place = "its default, " + place
	}
	return hop.Name + " (" + place + ")"
}

// Outcome says what becomes of an object, in words that follow its address.
func Outcome(c *plan.Change) string {
	switch a := c.Action; {
	case c.Addr.Type == outputType && c.Addr.Module.IsRoot() && a != plan.NoOp:
		return map[plan.Action]string{plan.Create: "will be added", plan.Update: "will change", plan.Delete: "will be removed"}[a]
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
	case c.Tentative:
		return "may be replaced"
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
		if len(c.Causes) > 0 && c.Causes[0].Kind == plan.CauseRoot {
			return ""
		}
		return "it depends on something that is about to change"
	case plan.ReadInCheck:
		return "a check block reads it again"
	}
	if a.Deposed != "" {
		return "an earlier replacement left it behind"
	}
	return ""
}
