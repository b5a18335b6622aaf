package plan

import (
	"fmt"
	"iter"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
)

// Rule sets lifecycle from outside the configuration. One that is not enabled has no settings.
type Rule struct {
	// Label is Pattern as it is written, at Range.
	Label   string
	Pattern addr.Pattern
	Range   hcl.Range
	// Inherited marks a rule from a folder above the root, which may be meant for other roots.
	Inherited bool
	Disabled  bool

	PreventDestroy, CreateBeforeDestroy bool
	IgnoreChanges                       []cty.Path
	IgnoreAll                           bool
	// AtOnce and Rolling are zero for no limit.
	AtOnce, Rolling int
}

// Place is the file and line of the rule.
func (r Rule) Place() string { return fmt.Sprintf("%s:%d", r.Range.Filename, r.Range.Start.Line) }

// Ignored is IgnoreChanges as a lifecycle block has it.
func (r Rule) Ignored() []hcl.Traversal {
	traversals := make([]hcl.Traversal, len(r.IgnoreChanges))
	for i, path := range r.IgnoreChanges {
		for _, step := range path {
			switch step := step.(type) {
			case cty.GetAttrStep:
				traversals[i] = append(traversals[i], hcl.TraverseAttr{Name: step.Name, SrcRange: r.Range})
			case cty.IndexStep:
				traversals[i] = append(traversals[i], hcl.TraverseIndex{Key: step.Key, SrcRange: r.Range})
			}
		}
	}
	return traversals
}

// Rules add up.
type Rules []Rule

// For gives the rules that match an instance, with their places in the list.
func (rules Rules) For(in addr.Instance) iter.Seq2[int, Rule] {
	return func(yield func(int, Rule) bool) {
		for i, r := range rules {
			if !r.Disabled && r.Pattern.Matches(in) && !yield(i, r) {
				return
			}
		}
	}
}

// Protector is a rule that forbids deleting an instance.
func (rules Rules) Protector(in addr.Instance) (Rule, bool) {
	for _, r := range rules.For(in) {
		if r.PreventDestroy {
			return r, true
		}
	}
	return Rule{}, false
}

// CreateFirst reports whether a rule gives an instance create_before_destroy.
func (rules Rules) CreateFirst(in addr.Instance) bool {
	for _, r := range rules.For(in) {
		if r.CreateBeforeDestroy {
			return true
		}
	}
	return false
}

// AnyRolling reports whether a rolling rule is in force.
func (rules Rules) AnyRolling() bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Rolling > 0 })
}

// Rolls reports whether a rule may roll the instances of a block.
func (rules Rules) Rolls(b addr.Block) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Rolling > 0 && r.Pattern.MatchesBlock(b) })
}

// Ruling is what a rule has done in a plan, as far as the changes do not show it.
type Ruling struct {
	// Unmatched marks a rule that names nothing in the configuration or in state.
	Unmatched bool
	// Ignored are the instances that differ from their configuration where the rule ignores that.
	Ignored []addr.Instance
	// Batches are those of a rolling rule, in order.
	Batches []Batch
}

// Batch is the units of a rolling rule that are changed together.
type Batch struct {
	Units []addr.Target
	// Changes counts those of the units, and of what rests on each alone.
	Changes int
	// Checks counts the data sources that are read before it ends.
	Checks int
	// Down marks units that are missing or tainted, or lose nothing by their changes. The rule's number does not hold those.
	Down bool
}

// Protector is a rule that forbids the loss of a change's object. It goes by the address that the object had too,
// so that one plan cannot both move it away and delete it.
func (p *Plan) Protector(c *Change) (Rule, bool) {
	if r, protected := p.Rules.Protector(c.Addr.Instance); protected || c.PrevAddr == (addr.Instance{}) {
		return r, protected
	}
	return p.Rules.Protector(c.PrevAddr)
}

// MayRoll reports whether objects of a block, which depends on some others, may be parts of units.
func (rules Rules) MayRoll(b addr.Block, dependencies []addr.Block) bool {
	return rules.AnyRolling() && (rules.Rolls(b) || slices.ContainsFunc(dependencies, rules.Rolls))
}
