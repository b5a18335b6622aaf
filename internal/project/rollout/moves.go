package rollout

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/project/transfer"
	"github.com/loam-iac/loam/internal/state"
)

// crossing is a change by which an object leaves a root or arrives in one.
type crossing struct {
	*Part
	*plan.Change
}

// departures are the objects that are deleted because their blocks are gone, with no removed block to say that this is meant.
func departures(part *Part) []crossing {
	var leaving []crossing
	removals := moves.CollectRemovals(part.Saved.Tree)
	for _, c := range part.Plan().Changes {
		if c.Action != plan.Delete || c.Addr.Deposed != "" || part.Saved.Tree.Block(c.Addr.Block()) != nil {
			continue
		}
		if _, meant := removals.Of(c.Addr.Instance); !meant {
			leaving = append(leaving, crossing{part, c})
		}
	}
	return leaving
}

func arrivals(part *Part) []crossing {
	var arriving []crossing
	for _, c := range part.Plan().Changes {
		if c.Action == plan.Create && len(c.Causes) > 0 && c.Causes[0].Kind == plan.CauseNew {
			arriving = append(arriving, crossing{part, c})
		}
	}
	return arriving
}

// object is what leaves or arrives.
func (c crossing) object() cty.Value {
	if c.Action == plan.Delete {
		return c.Before
	}
	return c.After
}

// place is equal for two descriptions of one object, and empty where that cannot be told.
func (c crossing) place() string { return c.placeOf(c.object()) }

func (c crossing) placeOf(v cty.Value) string {
	p := c.Plan()
	if place := p.Folder.Place(p.Schema(c.Change), v); place != "" && twin.Possible(c.Provider.Provider) {
		return c.Addr.Type + " " + place
	}
	return ""
}

// describes reports whether an arrival's arguments, as far as they are known, are those of an object that leaves.
func (c crossing) describes(leaving crossing) bool {
	before, _, _ := value.Unmark(leaving.Before)
	after, _, _ := value.Unmark(c.After)
	for name, attr := range c.Plan().Schema(c.Change).Block.Attributes {
		wanted := after.GetAttr(name)
		if (attr.Optional || attr.Required) && value.Known(wanted) && !wanted.IsNull() &&
			(!before.Type().HasAttribute(name) || !value.Equal(wanted, before.GetAttr(name))) {
			return false
		}
	}
	return true
}

// move is a pair of blocks or instances in two roots.
type move struct {
	source, target *Part
	from, to       addr.Target
}

// refuseMoves finds the objects that one root would delete and another make again. If the two are one and the same, the
// delete could take the new one along. Where only the address is the same, it gives a warning.
func refuseMoves(whole *Plan) hcl.Diagnostics {
	byAddress := map[addr.Instance]crossing{}
	byBlock := map[addr.Block]crossing{}
	byPlace := map[string]crossing{}
	planned := slices.DeleteFunc(slices.Clone(whole.Parts), func(part *Part) bool { return !part.Planned() })
	for _, part := range planned {
		for _, leaving := range departures(part) {
			byAddress[leaving.Addr.Instance] = leaving
			byBlock[leaving.Addr.Block()] = leaving
		}
		for _, c := range part.Plan().Changes {
			if c.Action == plan.Delete && c.Addr.Deposed == "" {
				byPlace[crossing{part, c}.place()] = crossing{part, c}
			}
		}
	}
	if len(byPlace) == 0 {
		return nil
	}
	delete(byPlace, "")
	sure := map[move]bool{}
	for _, part := range planned {
		for _, arriving := range arrivals(part) {
			leaving, same := byPlace[arriving.place()]
			if !same {
				leaving = byAddress[arriving.Addr.Instance]
				same = leaving.Part != nil && arriving.describes(leaving)
			}
			if leaving.Part != nil && leaving.Part != part {
				m := moveOf(leaving, arriving)
				sure[m] = sure[m] || same
			}
		}
		// What is deferred has no arguments to compare yet, so a block of which the root has no object is taken to be the same.
		for _, block := range deferredBlocks(part.Plan(), part.Saved.Tree) {
			if leaving := byBlock[block]; leaving.Part != nil && leaving.Part != part && !holdsBlock(part.Plan().Prior, block) {
				sure[moveOf(leaving, crossing{part, leaving.Change})] = true
			}
		}
	}
	return judgeMoves(sure)
}

func holdsBlock(s *state.State, block addr.Block) bool {
	for a := range s.Objects {
		if a.Block() == block {
			return true
		}
	}
	return false
}

// moveOf is the widest move that one command can make: of a module whose call has gone, else of a resource, else of an instance.
func moveOf(leaving, arriving crossing) move {
	m := move{leaving.Part, arriving.Part, addr.Target(leaving.Addr.Instance), addr.Target(arriving.Addr.Instance)}
	if m.from.Key == m.to.Key && leaving.Saved.Tree.Block(leaving.Addr.Block()) == nil {
		m.from = addr.Target(leaving.Addr.Whole())
		m.to = addr.Target(arriving.Addr.Whole())
	}
	if leaving.Addr != arriving.Addr {
		return m
	}
	for module := leaving.Addr.Module; !module.IsRoot() && leaving.Saved.Tree.Find(module.Module()) == nil; module = module.Parent() {
		m.from = addr.Target{Module: module}
		m.to = m.from
	}
	return m
}

func (m move) command() string {
	return transfer.Command(filepath.FromSlash(m.source.Path), filepath.FromSlash(m.target.Path), m.from, m.to)
}

const movesAdvice = "To keep the objects, move them first:%s\n\nTo destroy them and make others, " +
	"apply the root that they leave by itself first, with -root."

func judgeMoves(sure map[move]bool) hcl.Diagnostics {
	var doubtful []string
	commands := map[*Part][]string{}
	for _, m := range slices.SortedFunc(maps.Keys(sure), func(a, b move) int { return cmp.Compare(a.command(), b.command()) }) {
		if sure[m] {
			commands[m.source] = append(commands[m.source], m.command())
			commands[m.target] = append(commands[m.target], m.command())
		} else {
			doubtful = append(doubtful, m.command())
		}
	}
	for part, list := range commands {
		part.fail(diag.Error(nil, "Objects would be destroyed by a move between roots",
			"Their blocks have left one root and are in another, which would make them again. "+movesAdvice, diag.List(list)))
	}
	if doubtful == nil {
		return nil
	}
	return diag.Warning(nil, "Blocks may have moved between roots",
		"One root destroys objects at addresses where another makes new ones, with other arguments. "+movesAdvice, diag.List(doubtful))
}
