package tester

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/funcs"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// scope evaluates what a test file says, as one run sees it.
type scope struct {
	file *fileRun
	tree *config.Tree
	// outside is a copy, since text is read by the type that this run's module gives to its variable.
	outside *inputs.Set
	// runs are the outputs of the runs before.
	runs cty.Value

	mu  sync.Mutex
	own map[string]eval.Input
	// evaluating are the file's variables that are under way. Within its own value, a name means the one from outside.
	evaluating map[string]bool
}

func (f *fileRun) newScope(run *testfile.Run) *scope {
	runs := f.earlierOutputs(run, &f.outputs)
	return &scope{file: f, tree: f.treeOf(run), outside: f.inputs.Clone(), runs: runs, evaluating: map[string]bool{}}
}

func (f *fileRun) earlierOutputs(run *testfile.Run, all *sync.Map) cty.Value {
	outputs := map[string]cty.Value{}
	for _, earlier := range f.Runs[:f.places[run]] {
		if v, found := all.Load(earlier); found {
			outputs[earlier.Name] = v.(cty.Value)
		}
	}
	return cty.ObjectVal(outputs)
}

// bind evaluates a run's variables, and gives the values for those of its module.
func (s *scope) bind(written hcl.Attributes) (map[string]eval.Input, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	own := map[string]eval.Input{}
	given := map[string]eval.Input{}
	for name, attr := range written {
		v, more := s.value(attr.Expr)
		own[name] = eval.Input{Value: v, Range: attr.Expr.Range().Ptr()}
		diags = append(diags, more...)
	}
	s.own = own
	for name, v := range s.tree.Variables {
		input, found, more := s.given(name)
		diags = append(diags, more...)
		if input.Range != nil && testfile.HoldsTests(input.Range.Filename) && (v.Sensitive || v.Ephemeral) {
			input.Range = &v.Range // since a message quotes the line that it is about
		}
		if found {
			given[name] = input
		} else if v.Default.Type() == cty.NilType {
			diags = append(diags, diag.Error(&v.Range, "No value for required variable",
				"The variable %q has no default. Give it a value in a variables block of the test, or with -var, -var-file "+
					"or TF_VAR_%[1]s.", name)...)
		}
	}
	return given, diags
}

// given is the strongest value, marked if the file declares the variable sensitive, wherever that value came from.
func (s *scope) given(name string) (_ eval.Input, found bool, _ hcl.Diagnostics) {
	input, found, diags := s.strongest(name)
	if declared := s.file.Declared[name]; found && declared != nil && declared.Sensitive {
		input.Value = input.Value.Mark(value.Sensitive)
	}
	return input, found, diags
}

// strongest finds the run's value, the file's, one from outside, or the default that the file declares.
func (s *scope) strongest(name string) (_ eval.Input, found bool, _ hcl.Diagnostics) {
	if input, found := s.own[name]; found && len(s.evaluating) == 0 {
		return input, true, nil
	}
	if attr := s.file.Variables[name]; attr != nil && !s.evaluating[name] {
		if len(s.evaluating) == 0 {
			s.file.valuesMu.Lock()
			defer s.file.valuesMu.Unlock()
		}
		v, known := s.file.values[name]
		var diags hcl.Diagnostics
		if !known {
			s.evaluating[name] = true
			defer delete(s.evaluating, name)
			v, diags = s.value(attr.Expr)
			if !diags.HasErrors() && value.Known(v) {
				s.file.values[name] = v
			}
		}
		return eval.Input{Value: v, Range: attr.Expr.Range().Ptr()}, true, diags
	}
	declared := s.file.Declared[name]
	if declared == nil {
		declared = s.tree.Variables[name]
		if declared == nil {
			declared = &config.Variable{Name: name, Literal: true}
		}
		return s.outside.Read(declared)
	}
	input, found, diags := s.outside.Read(declared)
	if !found {
		input.Value, found = declared.Default, declared.Default.Type() != cty.NilType
	}
	if found {
		var err error
		input.Value, err = eval.Conform(input.Value, declared)
		if err != nil {
			diags = append(diags, diag.Error(&declared.Range, "Invalid value for variable",
				"The value for %q does not fit its type.", name)...)
		}
	}
	return input, found, diags
}

func (s *scope) variable(r ref.Ref) (cty.Value, hcl.Diagnostics) {
	input, found, diags := s.given(r.Name())
	declared := s.tree.Variables[r.Name()]
	if !found && declared != nil {
		input.Value, found = declared.Default, declared.Default.Type() != cty.NilType
	}
	if !found {
		return cty.DynamicVal, diag.Error(r.Range, "Reference to unavailable variable",
			"Nothing gives %q a value here. Set it in the file's variables block, or with -var.%s", r.Name(),
			diag.Suggest(r.Name(), slices.Collect(maps.Keys(s.file.Variables))))
	}
	if declared != nil && declared.Sensitive {
		input.Value = input.Value.Mark(value.Sensitive)
	}
	return input.Value, diags
}

func (s *scope) value(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	refs := newRefs()
	refs.Expr(expr)
	ctx, diags := s.context(refs)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	v, more := bound.Value(expr, ctx)
	return v, append(diags, more...)
}

func newRefs() *ref.Set {
	refs := &ref.Set{}
	refs.Bind("run")
	return refs
}

// context has the functions, the outputs of earlier runs, and the variables that are referred to.
func (s *scope) context(refs *ref.Set) (*hcl.EvalContext, hcl.Diagnostics) {
	diags := refs.Diags
	variables := map[string]cty.Value{}
	env := s.file.Input.Env
	for _, r := range refs.Refs {
		switch r.Kind {
		case ref.Variable:
			v, more := s.variable(r)
			variables[r.Name()] = v
			diags = append(diags, more...)
		case ref.Path, ref.Terraform, ref.Each:
		default:
			diags = append(diags, diag.Error(r.Range, "Invalid reference",
				"Outside an assertion, a test can read only variables and the outputs of earlier runs.")...)
		}
	}
	dir := cty.StringVal(s.tree.Dir)
	engine := cty.ObjectVal(map[string]cty.Value{"workspace": cty.StringVal(env.Workspace)})
	ctx := (&hcl.EvalContext{Functions: funcs.Table(funcs.Options{Env: env.System})}).NewChild()
	ctx.Functions = map[string]function.Function{}
	ctx.Variables = map[string]cty.Value{
		"var": cty.ObjectVal(variables), "run": s.runs, "terraform": engine, "tofu": engine,
		"path": cty.ObjectVal(map[string]cty.Value{"module": dir, "root": dir, "cwd": cty.StringVal(filepath.ToSlash(env.Cwd))}),
	}
	for _, call := range refs.Functions {
		parts := strings.Split(call.Name, "::")
		table, err := s.file.Input.Providers.Functions(context.Background(), s.tree.ProviderNamed(parts[1]))
		if err != nil {
			diags = append(diags, diag.Error(&call.NameRange, "Provider is not available", "%s", err)...)
		} else if f, found := table[parts[len(parts)-1]]; found {
			ctx.Functions[call.Name] = f
		}
	}
	return ctx, diags
}

// object evaluates the values of an override, which may be nil. It is safe for concurrent use.
func (s *scope) object(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	if expr == nil {
		return cty.EmptyObjectVal, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v, diags := s.value(expr)
	if diags.HasErrors() {
		return cty.EmptyObjectVal, diags
	}
	if v.IsNull() || !value.Keyed(v.Type()) || !value.Known(v) {
		return cty.EmptyObjectVal, diag.Error(expr.Range().Ptr(), "Invalid mock values", "The values must be an object, and known.")
	}
	if plain, marks := v.Unmark(); len(marks) > 0 {
		members := plain.AsValueMap()
		for name, member := range members {
			members[name] = member.WithMarks(marks)
		}
		v = cty.ObjectVal(members)
	}
	return v, diags
}
