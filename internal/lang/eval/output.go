package eval

import (
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/config"
)

func (s *Scope) output() {
	c := s.cell
	o := s.cell.decl.Output
	root := c.module.parent == nil
	s.passGate()
	s.read(c.module, c.decl.Reads, nil)
	if !s.Check(check.Output, "Output precondition failed", s.cell.decl.Conditions, s.ctx) {
		return
	}
	v, ok := s.outputValue()
	if !ok {
		return
	}
	if o.Type != cty.NilType && o.Type != cty.DynamicPseudoType {
		var err error
		v, err = conform(v, o.Type, o.Defaults)
		if err != nil {
			s.fail(o.Expr.Range(), "Invalid value for output",
				"The value does not fit the output's type, which is %s.", typeexpr.TypeString(o.Type))
			return
		}
	}
	_, sensitive, ephemeral := value.Unmark(v)
	switch {
	case root && o.Ephemeral:
		s.fail(o.Range, "Ephemeral output in the root module", "The outputs of the root module are stored, so none can be ephemeral.")
	case len(ephemeral) > 0 && !o.Ephemeral:
		remedy := "Give the output ephemeral = true, or blank the value with ephemeralasnull()."
		if root {
			remedy = "Outputs of the root module are stored; ephemeralasnull() blanks the ephemeral parts."
		}
		s.fail(o.Expr.Range(), "Ephemeral value in a lasting output", "This value is ephemeral. %s", remedy)
	case root && value.Infinite(v):
		s.fail(o.Expr.Range(), "Output cannot be stored",
			"This value holds an infinite number, which state has no way to write. Look for a division by zero.")
	case root && len(sensitive) > 0 && !o.Sensitive:
		s.fail(o.Range, "Output holds a sensitive value", "To export it on purpose, give the output %q sensitive = true.", o.Name)
	default:
		c.value = markVariable(v, &config.Variable{Sensitive: o.Sensitive, Ephemeral: o.Ephemeral})
	}
}

func (s *Scope) outputValue() (cty.Value, bool) {
	if planned, settled := s.task.ev.Outputs[s.cell.decl.Output.Name]; settled && s.cell.module.parent == nil {
		return planned, true
	}
	return s.evalDeclared()
}

// Output is the value of a root output.
type Output struct {
	Config *config.Output
	Value  cty.Value
	Hold   *Hold
	Handle Handle
}

// Output evaluates a root output, which must be declared.
func (t *Task) Output(name string) Output {
	d := t.ev.root.module.Outputs[name]
	c := t.force(t.ev.root.main(d))
	return Output{d.Output, c.value, c.hold, Handle{c}}
}
