// Package inputs gathers the values of root variables from the environment, files, flags and the user.
package inputs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/bound"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/eval"
)

// Flag is one -var or, with File, one -var-file.
type Flag struct {
	File bool
	Text string
}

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

	read  bool
	value cty.Value
	diags hcl.Diagnostics
}

// Set holds the strongest value that was given for each name. It is safe for concurrent use.
type Set struct {
	// Ask, if set, gets text for a variable that must have a value and has none.
	Ask func(v *config.Variable) (string, error)

	mu     sync.Mutex
	values map[string]*given
}

// Collect reads, weakest first: the environment, the automatic files of each folder, and the flags in order.
func Collect(parser *config.Parser, flags []Flag, dirs ...string) (*Set, hcl.Diagnostics) {
	s := &Set{values: map[string]*given{}}
	for _, pair := range os.Environ() {
		if pair, ok := strings.CutPrefix(pair, "TF_VAR_"); ok {
			name, text, _ := strings.Cut(pair, "=")
			s.values[name] = &given{source: environment, text: text}
		}
	}
	var diags hcl.Diagnostics
	for _, dir := range dirs {
		for _, name := range automaticFiles(dir) {
			diags = append(diags, s.addFile(parser, name, automaticFile)...)
		}
	}
	for _, f := range flags {
		if f.File {
			diags = append(diags, s.addFile(parser, f.Text, namedFile)...)
			continue
		}
		name, text, ok := strings.Cut(f.Text, "=")
		if !ok || name != strings.TrimSpace(name) {
			diags = append(diags, diag.Error(nil, "Invalid -var option", "-var takes NAME=VALUE, with no space before the equals sign.")...)
			continue
		}
		s.values[name] = &given{source: flag, text: text}
	}
	return s, diags
}

func automaticFiles(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read is reported by whoever loads its configuration
	var first, rest []string
	for _, entry := range entries {
		switch name := strings.TrimSuffix(entry.Name(), ".json"); {
		case entry.IsDir():
		case name == "terraform.tfvars":
			first = append(first, filepath.Join(dir, entry.Name()))
		case strings.HasSuffix(name, ".auto.tfvars"):
			rest = append(rest, filepath.Join(dir, entry.Name()))
		}
	}
	return append(first, rest...)
}

func (s *Set) addFile(parser *config.Parser, name string, from source) hcl.Diagnostics {
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return diag.Error(nil, "Variables file is missing", "There is no file %s. Paths are relative to the working folder, after any -chdir.", name)
	}
	file, diags := parser.File(name)
	if diags.HasErrors() {
		return diags
	}
	attributes, more := file.Body.JustAttributes()
	for name, attr := range attributes {
		s.values[name] = &given{source: from, expr: attr.Expr, name: attr.NameRange}
	}
	return append(diags, more...)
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
	case g.expr != nil:
		return eval.Input{Value: g.value, Range: g.expr.Range().Ptr()}, true
	}
	return eval.Input{Value: g.value}, true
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
		if g.value, g.diags = g.evaluate(v); g.diags.HasErrors() {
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
			return value, diag.Error(nil, "Invalid value for variable", "The value of %q (%s:%d) must be a constant.", v.Name, at.Filename, at.Start.Line)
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

const maxUndeclaredShown = 3

// Check reads the value of each declared variable, asking for those that are missing, and reports what is wrong or
// undeclared. With required, a variable that is left with no value is an error.
func (s *Set) Check(declared map[string]*config.Variable, required bool) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		v := declared[name]
		if g := s.find(v); g != nil {
			diags = append(diags, g.diags...)
		} else if required && v.Default.Type() == cty.NilType {
			diags = append(diags, diag.Error(&v.Range, "No value for required variable",
				"The variable %q has no default. Give it a value with -var, -var-file or TF_VAR_%[1]s.", name)...)
		}
	}
	return append(diags, s.undeclared(declared)...)
}

func (s *Set) undeclared(declared map[string]*config.Variable) hcl.Diagnostics {
	s.mu.Lock()
	defer s.mu.Unlock()
	var diags hcl.Diagnostics
	var inFiles []string
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		switch g := s.values[name]; {
		case declared[name] != nil:
		case g.source == flag:
			diags = append(diags, diag.Error(nil, "Value for undeclared variable", "-var gives a value to %q, but the root module has no such variable.%s",
				name, diag.Suggest(name, slices.Collect(maps.Keys(declared))))...)
		case g.expr != nil:
			// The place is in the text, since showing the line would show the value, which may be a secret.
			inFiles = append(inFiles, fmt.Sprintf("%s (%s:%d)", name, g.name.Filename, g.name.Start.Line))
		}
	}
	if inFiles != nil {
		diags = append(diags, diag.Warning(nil, "Value for undeclared variable",
			"The root module has no variable for these values, so they are not used: %s.", strings.Join(diag.Clip(inFiles, maxUndeclaredShown), ", "))...)
	}
	return diags
}
