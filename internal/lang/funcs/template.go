package funcs

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/ref"
)

const (
	maxTemplateDepth = 1024
	// A template that calls itself twice does too much long before it is too
	// deep, so the calls below shallowDepth are counted as well.
	shallowDepth = 8
	maxDeepCalls = 10_000
)

const errRecursion = value.LimitError(
	"templates call each other too much (more than 1024 levels, or 10000 calls below level 8); give the recursion an end",
)

// templates renders the templates of one run, and parses each only once.
type templates struct {
	dir       folder
	functions *hcl.EvalContext
	extra     func() map[string]function.Function
	varied    func()
	parsed    sync.Map // source -> *template
}

type source struct{ name, text string }

type template struct {
	expr       hcl.Expression
	variables  []hcl.Traversal
	nests      bool // it may call a template function
	namespaced bool // it may call a provider's function
	varies     bool // it calls a function that is not pure
}

// nesting is shared by the renderings that one outermost call leads to.
type nesting struct {
	depth, deepCalls int
	exceeded         bool
	gauge            value.Gauge
	functions        map[string]function.Function
}

func newTemplates(o Options, own map[string]function.Function) *templates {
	ctx := (&hcl.EvalContext{Functions: shared()}).NewChild()
	ctx.Functions = own
	return &templates{dir: folder{o.Env}, functions: ctx, extra: o.Extra, varied: o.Varied}
}

// defs returns the template functions for use inside n, or outside any template if n is nil.
func (t *templates) defs(n *nesting) []def {
	return []def{
		direct("templatefile", "Renders a template file with variables.", cty.DynamicPseudoType, func(args []cty.Value) (cty.Value, error) {
			_, marks := unmarkAll(args)
			v, err := t.call(n, args, func(path string) (source, error) {
				text, err := t.dir.readText(path)
				return source{path, text}, err
			})
			if err != nil {
				return cty.NilVal, err
			}
			return v.WithMarks(marks...), nil
		}, str("path"), dyn("vars")),
		direct(
			"templatestring",
			"Renders a string as a template with variables.",
			cty.DynamicPseudoType,
			func(args []cty.Value) (cty.Value, error) {
				return t.call(n, args, func(text string) (source, error) { return source{"template", text}, nil })
			},
			str("template"),
			dyn("vars"),
		),
	}
}

func (t *templates) call(n *nesting, args []cty.Value, load func(string) (source, error)) (cty.Value, error) {
	name, nameMarks := args[0].Unmark()
	vars, varsMarks := args[1].Unmark()
	if !name.IsKnown() || !vars.IsKnown() {
		return cty.DynamicVal.WithMarks(nameMarks, varsMarks), nil
	}
	if !value.Keyed(vars.Type()) {
		return badArg(1, "a map or object is required, not %s", vars.Type().FriendlyName())
	}
	// The variables keep their marks, so that errors inside the template do not quote them.
	variables := make(map[string]cty.Value, vars.LengthInt())
	for key, v := range vars.AsValueMap() {
		if !hclsyntax.ValidIdentifier(key) {
			if len(varsMarks) > 0 {
				return badArg(1, "one of its keys cannot be the name of a variable")
			}
			return badArg(1, "%q cannot be the name of a variable; use a letter, then letters, digits and underscores", key)
		}
		variables[key] = v.WithMarks(varsMarks)
	}
	if n == nil {
		n = new(nesting)
	} else if past := n.gauge.Check(vars); past != nil {
		return cty.NilVal, past
	}
	v, err := t.render(n, variables, func() (source, error) { return load(name.AsString()) })
	switch {
	case n.exceeded || errors.Is(err, errRecursion):
		return cty.NilVal, errRecursion
	case err != nil && len(nameMarks) > 0:
		return cty.NilVal, value.ErrHidden
	case err != nil:
		return cty.NilVal, err
	}
	return v.WithMarks(nameMarks, varsMarks), nil
}

func (t *templates) render(n *nesting, variables map[string]cty.Value, load func() (source, error)) (cty.Value, error) {
	n.depth++
	defer func() { n.depth-- }()
	if n.depth > shallowDepth {
		n.deepCalls++
	}
	// Depth alone does not doom the outermost call: HCL also evaluates the branch
	// of an if that is not taken, runs into the limit there, and drops that error.
	n.exceeded = n.deepCalls > maxDeepCalls
	if n.exceeded || n.depth > maxTemplateDepth {
		return cty.NilVal, errRecursion
	}
	src, err := load()
	if err != nil {
		return cty.NilVal, argError(0, err)
	}
	tmpl, err := t.parse(src)
	if err != nil {
		return cty.NilVal, err
	}
	for _, used := range tmpl.variables {
		if _, ok := variables[used.RootName()]; !ok {
			return badArg(1, "it has no key %q, which the template uses at %s", used.RootName(), used[0].SourceRange())
		}
	}
	if tmpl.varies && t.varied != nil {
		t.varied()
	}
	ctx := t.functions
	if tmpl.namespaced && t.extra != nil {
		ctx = ctx.NewChild()
		ctx.Functions = t.extra()
	}
	ctx = ctx.NewChild()
	ctx.Variables = variables
	if tmpl.nests {
		if n.functions == nil {
			n.functions = publish(t.defs(n))
		}
		ctx.Functions = n.functions
	}
	v, diags := tmpl.expr.Value(ctx)
	return v, brief(diags)
}

func (t *templates) parse(src source) (*template, error) {
	if cached, ok := t.parsed.Load(src); ok {
		return cached.(*template), nil
	}
	expr, diags := config.ParseTemplate([]byte(src.text), src.name)
	if diags.HasErrors() {
		return nil, brief(diags)
	}
	tmpl := &template{
		expr: bound.Expr(expr), variables: variablesOf(expr), varies: varies(expr),
		nests: strings.Contains(src.text, "template"), namespaced: strings.Contains(src.text, "::"),
	}
	t.parsed.Store(src, tmpl)
	return tmpl, nil
}

// variablesOf is expr.Variables without the names in the second argument of
// convert, which are types and refer to nothing.
func variablesOf(expr hclsyntax.Expression) []hcl.Traversal {
	var types []hcl.Range
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && ref.IsConvert(call) {
			types = append(types, call.Args[1].Range())
		}
		return nil
	})
	return slices.DeleteFunc(expr.Variables(), func(t hcl.Traversal) bool {
		return slices.ContainsFunc(types, t.SourceRange().Overlaps)
	})
}

func varies(expr hclsyntax.Expression) bool {
	call, isCall := expr.(*hclsyntax.FunctionCallExpr)
	if isCall && PurityOf(call.Name) != Pure {
		return true
	}
	return slices.ContainsFunc(ref.Operands(expr), func(operand *hclsyntax.Expression) bool { return varies(*operand) })
}
