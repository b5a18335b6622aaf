// Package inputs gathers the values of root variables from the environment, files, flags and the user.
package inputs

import (
	"fmt"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
)

type source uint8

const (
	environment source = iota
	automaticFile
	namedFile
	flag
	answer
	fixed
)

// given is a value as it was given. Text cannot be read until the variable's type is known.
type given struct {
	source source
	text   string
	expr   hcl.Expression
	name   hcl.Range
	// typed marks what a program has given in place of a -var.
	typed bool

	read  bool
	value cty.Value
	diags hcl.Diagnostics
}

// Set holds the strongest value that was given for each name. It is safe for concurrent use.
type Set struct {
	// Ask, if set, gets text for a variable that must have a value and has none.
	Ask func(v *config.Variable) (string, error)

	// Elsewhere has the variables of the other roots that get the same flags and named files.
	Elsewhere map[string]bool

	mu     sync.Mutex
	values map[string]*given
}

// Fix gives a variable a value that overrides all others.
func (s *Set) Fix(name string, v cty.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values[name] = &given{source: fixed, read: true, value: v}
}

// Clone is a copy in which values can be fixed freely.
func (s *Set) Clone() *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &Set{Ask: s.Ask, values: make(map[string]*given, len(s.values))}
	for name, g := range s.values {
		copied := *g
		c.values[name] = &copied
	}
	return c
}

// For is an eval.Inputs. A value that cannot be read is unknown; Check says why.
func (s *Set) For(v *config.Variable) (eval.Input, bool) {
	g := s.find(v)
	switch {
	case g == nil:
		return eval.Input{}, false
	case g.typed:
		return eval.Input{Value: g.value, Given: "the program"}, true
	case g.expr != nil:
		return eval.Input{Value: g.value, Range: g.expr.Range().Ptr()}, true
	}
	ways := map[source]string{environment: "TF_VAR_" + v.Name, flag: "-var", answer: "the prompt", fixed: "the saved plan"}
	return eval.Input{Value: g.value, Given: ways[g.source]}, true
}

// Read is For, with what is wrong with the value.
func (s *Set) Read(v *config.Variable) (eval.Input, bool, hcl.Diagnostics) {
	input, found := s.For(v)
	if !found {
		return input, false, nil
	}
	return input, true, s.find(v).diags
}

// Flagged gives the value that a -var or -var-file has for a variable, if one of those is the strongest.
func (s *Set) Flagged(v *config.Variable) (cty.Value, bool) {
	s.mu.Lock()
	g := s.values[v.Name]
	s.mu.Unlock()
	if g == nil || g.source != flag && g.source != namedFile {
		return cty.NilVal, false
	}
	return s.find(v).value, true
}

func (s *Set) find(v *config.Variable) *given {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.values[v.Name]
	if g == nil && s.Ask != nil && v.Default.Type() == cty.NilType {
		if text, err := s.Ask(v); err != nil {
			s.Ask = nil
		} else {
			g = &given{source: answer, text: text}
			s.values[v.Name] = g
		}
	}
	if g != nil && !g.read {
		g.value, g.diags = g.evaluate(v)
		if g.diags.HasErrors() {
			g.value = cty.DynamicVal
		}
		g.read = true
	}
	return g
}

func (g *given) evaluate(v *config.Variable) (cty.Value, hcl.Diagnostics) {
	secret := v.Sensitive || v.Ephemeral
	if g.expr != nil {
		value, diags := bound.Constant(g.expr)
		if diags.HasErrors() && secret {
			at := g.expr.Range()
			return value, diag.Error(nil, "Invalid value for variable", "The value of %q (%s:%d) must be a constant.", v.Name,
				at.Filename, at.Start.Line)
		}
		return value, diags
	}
	if v.Literal {
		return cty.StringVal(g.text), nil
	}
	expr, diags := config.ParseExpression([]byte(g.text), "<value for var."+v.Name+">", hcl.InitialPos)
	value := cty.DynamicVal
	if !diags.HasErrors() {
		value, diags = bound.Constant(expr)
	}
	if !diags.HasErrors() {
		return value, nil
	}
	why := ""
	if !secret {
		why = fmt.Sprintf(" %s: %s", diags[0].Summary, diags[0].Detail)
	}
	return value, diag.Error(&v.Range, "Invalid value for variable",
		"The text given for %q must be a constant expression, such as [\"a\"] or {k = 1}.%s", v.Name, why)
}
