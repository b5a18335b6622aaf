package eval

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
)

func (s *Scope) variable() {
	c := s.cell
	d := s.cell.decl
	if d.RuleReads == nil {
		s.given()
		return
	}
	given := s.demand(c.module.second(d), nil)
	c.value = given.value
	if c.module.orphan {
		return
	}
	s.read(c.module, d.RuleReads, nil)
	if !s.Check(check.Variable, "Invalid value for variable", d.Conditions, s.ctx) {
		c.value = placeholderFor(d.Variable)
	}
}

func placeholderFor(v *config.Variable) cty.Value {
	return markVariable(cty.UnknownVal(v.Type.WithoutOptionalAttributesDeep()), v)
}

func markVariable(val cty.Value, v *config.Variable) cty.Value {
	if v.Sensitive {
		val = val.Mark(value.Sensitive)
	}
	if v.Ephemeral {
		val = val.Mark(value.Ephemeral)
	}
	return val
}

// given works out a variable's value from its argument or input, its default and its type.
func (s *Scope) given() {
	c := s.cell
	v := s.cell.decl.Variable
	c.value = placeholderFor(v)
	s.passGate()
	val, at, ok := s.argument()
	if !ok || !s.Fits(val, at) {
		return
	}
	if val.Type() == cty.NilType || val.IsNull() && !v.Nullable {
		switch {
		case v.Default.Type() != cty.NilType:
			c.value = markVariable(v.Default, v)
		case val.Type() == cty.NilType:
			s.fail(v.Range, "No value for required variable",
				"The variable %q has no default. Give it a value with -var, -var-file or TF_VAR_%[1]s.", v.Name)
		default:
			s.fail(at, "Invalid value for variable", "The variable %q has nullable = false and no default, so it cannot be null.", v.Name)
		}
		return
	}
	if v.Deprecated != "" && !val.IsNull() {
		s.Report(diag.Deprecated(&at, "Deprecated variable", "The variable %q is deprecated: %s", v.Name, v.Deprecated))
	}
	converted, err := s.fit(val)
	if errors.Is(err, errEphemeral) {
		s.fail(at, "Ephemeral value in a lasting variable", "To take this value, the variable %q needs ephemeral = true.", v.Name)
		return
	}
	if err != nil {
		// The path to the fault can hold the keys of a map.
		why := ": " + value.ErrorText(err)
		if v.Sensitive || v.Ephemeral || value.Marked(val) {
			why = ", which is " + typeexpr.TypeString(v.Type)
		}
		s.fail(at, "Invalid value for variable",
			"The value for %s (%s:%d) does not fit its type%s.", c, v.Range.Filename, v.Range.Start.Line, why)
		return
	}
	if s.Fits(converted, at) {
		c.value = markVariable(converted, v)
	}
}

var errEphemeral = errors.New("the value is ephemeral")

// fit brings a value to the variable's type. That reads all of it, so it is done once where instances get the same.
func (s *Scope) fit(val cty.Value) (cty.Value, error) {
	d := s.cell.decl
	fit := func() (cty.Value, error) {
		if !d.Variable.Ephemeral && value.Has(val, value.Ephemeral) {
			return val, errEphemeral
		}
		return conform(val, d.Variable.Type, d.Variable.Defaults)
	}
	if d.Expr == nil || !d.Module.Repeats() || val.Type().IsPrimitiveType() {
		return fit()
	}
	return program.RecollectionOf(s.ctx).Fit(d, val, fit)
}

// argument is what the caller or the user gave for the variable: cty.NilVal if nothing.
func (s *Scope) argument() (val cty.Value, at hcl.Range, ok bool) {
	ev := s.task.ev
	mi := s.cell.module
	d := s.cell.decl
	switch {
	case d.Expr != nil:
		s.read(mi.parent, d.Reads, &mi.whole)
		val, ok = s.evalDeclared()
		return val, d.Expr.Range(), ok
	case mi.parent != nil:
		return cty.NilVal, d.At, true
	}
	input, given, known := ev.Reader.input(ev.Env, d.Variable)
	if !given {
		return cty.NilVal, d.At, known
	}
	if input.Range == nil {
		return input.Value, d.At, true
	}
	return input.Value, *input.Range, true
}

// Conform gives a value the type and the marks of a variable.
func Conform(val cty.Value, v *config.Variable) (cty.Value, error) {
	val, err := conform(val, v.Type, v.Defaults)
	if err != nil {
		return cty.DynamicVal, err
	}
	return markVariable(val, v), nil
}

func conform(val cty.Value, ty cty.Type, defaults *typeexpr.Defaults) (cty.Value, error) {
	if defaults != nil && !val.IsNull() {
		val = defaults.Apply(val)
	}
	return value.Convert(val, ty)
}
