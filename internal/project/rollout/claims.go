package rollout

import (
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/config"
)

// claim is something that a root makes: an object of a name, one of a type whose name is not known, or any of a type.
type claim struct {
	name, kind string
	nameless   bool
}

// claims has the roots that make each thing. Two are as many as matter.
type claims map[claim][]string

func (all claims) add(c claim, root string) {
	if roots := all[c]; len(roots) == 0 || len(roots) == 1 && roots[0] != root {
		all[c] = append(roots, root)
	}
}

// addKind is for an object of which only the type is known.
func (all claims) addKind(kind, root string) {
	all.add(claim{kind: kind}, root)
	all.add(claim{kind: kind, nameless: true}, root)
}

func (all claims) addNamed(kind, name, root string) {
	all.add(claim{name: name}, root)
	all.add(claim{kind: kind}, root)
}

// takes reports whether a change makes an object or renames one, and gives the name if that is known.
func takes(p *plan.Plan, c *plan.Change) (name string, taken bool) {
	if !c.Action.Creates() && c.Action != plan.Update {
		return "", false
	}
	name = p.Folder.Name(p.Schema(c), c.After)
	return name, c.Action != plan.Update || name != p.Folder.Name(p.Schema(c), c.Before)
}

func (all claims) addPart(part *Part) {
	p := part.Plan()
	for _, c := range p.Changes {
		switch name, taken := takes(p, c); {
		case !taken:
		case name == "":
			all.addKind(c.Addr.Type, part.Path)
		default:
			all.addNamed(c.Addr.Type, name, part.Path)
		}
	}
	var nameless []plan.Deferral
	for _, d := range p.Deferred {
		if d.Name != "" {
			all.addNamed(d.Addr.Type, d.Name, part.Path)
		} else if !d.Leaving {
			nameless = append(nameless, d)
		}
	}
	for _, block := range blocksOf(nameless, part.Saved.Tree) {
		all.addKind(block.Type, part.Path)
	}
}

// deferredBlocks are the managed blocks of which a later round may make an object.
func deferredBlocks(p *plan.Plan, root *config.Tree) []addr.Block { return blocksOf(p.Deferred, root) }

func blocksOf(deferred []plan.Deferral, root *config.Tree) []addr.Block {
	var blocks []addr.Block
	seen := map[addr.Block]bool{}
	for _, d := range deferred {
		at := d.Addr.Instance().Block()
		if seen[at] {
			continue
		}
		seen[at] = true
		if !d.Addr.IsModule() {
			blocks = append(blocks, at)
		} else if module := root.Find(at.Module); module != nil {
			for tree := range module.All() {
				for r := range tree.Resources {
					blocks = append(blocks, addr.Block{Module: tree.Path, Resource: r})
				}
			}
		}
	}
	return slices.DeleteFunc(blocks, func(b addr.Block) bool { return b.Mode != addr.Managed })
}

// contest picks the deletes of a root whose objects another root may be about to make. Were such a delete to wait, it
// could take the new object with it.
func (all claims) contest(root string, p *plan.Plan, spell func(string) string) func(*plan.Change) bool {
	return func(c *plan.Change) bool {
		if !twin.Possible(c.Provider.Provider) {
			return false
		}
		name := p.Folder.Name(p.Schema(c), c.Before)
		if name != "" && spell != nil {
			name = spell(name)
		}
		return all.mayTake(root, c.Addr.Type, name)
	}
}

// mayTake reports whether another root may make an object that one deletes. The name is empty if it is not known.
func (all claims) mayTake(root, kind, name string) bool {
	byOther := func(c claim) bool { return len(all[c]) > 1 || len(all[c]) == 1 && all[c][0] != root }
	if name != "" {
		return byOther(claim{name: name}) || byOther(claim{kind: kind, nameless: true})
	}
	return byOther(claim{kind: kind})
}
