package eval

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
)

// Reader is one phase's way of reading a configuration: Validation, Planning, Applying or Inspection.
// Deferring, Lenient and Salvaging each change one thing about another reader.
type Reader interface {
	// applying is the value of terraform.applying.
	applying() cty.Value
	// pure reports whether functions such as uuid() give unknowns.
	pure() bool
	// walks reports whether a walk evaluates a declaration that nothing needs.
	walks(d *program.Decl) bool
	// resolve gives the references of a scope their values.
	resolve(s *Scope, mi *moduleInstance, r *program.Reads)
	// input is the value of a root variable, where the phase knows them.
	input(env Env, v *config.Variable) (input Input, given, known bool)
	// sample may put one unknown instance in place of a block's own, and reports whether it did.
	sample(set *keySet) bool
	// prepare is told of instances that are about to be demanded one after another.
	prepare(ev *Evaluator, set *keySet)
	// orderEmpty is told of the references of a block that has no instance to read them.
	orderEmpty(s *Scope, mi *moduleInstance, r *program.Reads)
	// recall and remember pass values between the rounds of a command.
	recall(m *Memory, name string) (cty.Value, bool)
	remember(m *Memory, name string, v cty.Value)

	// unknown deals with a setting that must be known when planning, and is not.
	unknown(s *Scope, setting string, at hcl.Range)
	// needsKeys reports whether count and for_each are such settings.
	needsKeys() bool
	defers() bool
	// enforces reports whether a condition that does not hold is reported; softens, whether its faults only warn.
	enforces(kind check.Kind) bool
	softens(kind check.Kind) bool
	// quiet reports whether cells fail without a word.
	quiet() bool
}

// concrete is what the readers of real values have in common.
type concrete struct{}

func (concrete) applying() cty.Value                                { return cty.False }
func (concrete) pure() bool                                         { return false }
func (concrete) sample(*keySet) bool                                { return false }
func (concrete) prepare(*Evaluator, *keySet)                        {}
func (concrete) orderEmpty(*Scope, *moduleInstance, *program.Reads) {}
func (concrete) remember(*Memory, string, cty.Value)                {}
func (concrete) needsKeys() bool                                    { return true }
func (concrete) defers() bool                                       { return false }
func (concrete) enforces(check.Kind) bool                           { return true }
func (concrete) softens(check.Kind) bool                            { return false }
func (concrete) quiet() bool                                        { return false }

func (concrete) walks(d *program.Decl) bool {
	return d.Kind != program.ProviderDecl && d.Kind != program.ImportDecl && !d.HasMode(addr.Action)
}

func (concrete) resolve(s *Scope, mi *moduleInstance, r *program.Reads) { s.demandUses(mi, r) }

func (concrete) unknown(s *Scope, setting string, at hcl.Range) { s.refuseUnknown(setting, at) }

func (concrete) input(env Env, v *config.Variable) (input Input, given, known bool) {
	if env.Inputs != nil {
		input, given = env.Inputs(v)
	}
	return input, given, true
}

// recall leaves out ephemeral values, which are worked out anew for all but an apply.
func (concrete) recall(m *Memory, name string) (cty.Value, bool) {
	v, found := m.load(name)
	return v, found && !value.Has(v, value.Ephemeral)
}

// Validation evaluates each block once, with variables, resources and modules unknown.
type Validation struct{ concrete }

func (Validation) applying() cty.Value               { return cty.UnknownVal(cty.Bool) }
func (Validation) pure() bool                        { return true }
func (Validation) walks(*program.Decl) bool          { return true }
func (Validation) unknown(*Scope, string, hcl.Range) {}

func (Validation) input(Env, *config.Variable) (input Input, given, known bool) {
	return Input{}, false, false
}

// enforces holds only a variable's given value to its rules, as it cannot tell whether a block will have an instance.
func (Validation) enforces(kind check.Kind) bool { return kind == check.Variable }

func (Validation) resolve(s *Scope, mi *moduleInstance, r *program.Reads) {
	for _, u := range r.Uses {
		s.suppose(mi, r, u)
	}
}

func (Validation) sample(set *keySet) bool {
	*set = keySet{kind: set.kind, sample: true, keys: []addr.Key{addr.NoKey}}
	return true
}

// Planning leaves unknown what only apply can give, and finds all that the plan's graph needs.
type Planning struct{ concrete }

func (Planning) pure() bool { return true }

func (Planning) prepare(ev *Evaluator, set *keySet) {
	if len(set.cells) > 1 {
		ev.spread(set)
	}
}

func (Planning) orderEmpty(s *Scope, mi *moduleInstance, r *program.Reads) { s.waitFor(mi, r) }

// Applying evaluates with everything known.
type Applying struct{ concrete }

func (Applying) applying() cty.Value                             { return cty.True }
func (Applying) recall(m *Memory, name string) (cty.Value, bool) { return m.load(name) }

func (Applying) remember(m *Memory, name string, v cty.Value) {
	if value.Known(v) {
		m.values.Store(name, v)
	}
}

// Inspection reads a state or a plan, and changes nothing.
type Inspection struct{ concrete }

// An import may read what only a plan finds out, such as another imported object, so here it is passed over.
func (Inspection) unknown(s *Scope, setting string, at hcl.Range) {
	if s.cell.decl == nil || s.cell.decl.Imports == nil {
		s.refuseUnknown(setting, at)
	}
}

// Deferring leaves for a later round what needs a setting that is not known, where that would be an error.
type Deferring struct{ Reader }

func (Deferring) defers() bool { return true }

func (Deferring) unknown(s *Scope, setting string, _ hcl.Range) {
	s.Defer(fmt.Sprintf("the %s of %s is not known yet", setting, s.cell))
}

// Lenient is for runs that create nothing: an unknown count or for_each is no error, and a failed condition only warns.
type Lenient struct{ Reader }

func (Lenient) needsKeys() bool              { return false }
func (Lenient) softens(kind check.Kind) bool { return kind != check.Variable }

// Salvaging is for a configuration that may be broken: cells that fail are held back without a word.
type Salvaging struct{ Reader }

func (Salvaging) quiet() bool { return true }

// Defers reports whether the evaluation may leave parts for a later round.
func (ev *Evaluator) Defers() bool { return ev.Reader.defers() }

// Salvages reports whether the configuration may be broken.
func (ev *Evaluator) Salvages() bool { return ev.Reader.quiet() }
