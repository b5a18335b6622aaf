package eval

import (
	"path/filepath"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/funcs"
	"github.com/loam-iac/loam/internal/lang/program"
)

// context holds what every expression of a module can use without demanding a cell.
func (ev *Evaluator) context(m *program.Module) *hcl.EvalContext {
	if ctx, ok := ev.contexts.Load(m); ok {
		return ctx.(*hcl.EvalContext)
	}
	applying := ev.Reader.applying()
	workspace := cty.StringVal(ev.Workspace)
	engine := cty.ObjectVal(map[string]cty.Value{"workspace": workspace, "applying": applying.Mark(value.Ephemeral)})
	recollection := &program.Recollection{Env: ev.System}
	fresh := &hcl.EvalContext{
		Variables: map[string]cty.Value{
			"terraform": engine,
			"tofu":      engine,
			"path": cty.ObjectVal(map[string]cty.Value{
				"module": cty.StringVal(m.Tree.Dir),
				"root":   cty.StringVal(ev.program.Tree.Dir),
				"cwd":    cty.StringVal(filepath.ToSlash(ev.Cwd)),
			}),
		},
		Functions: funcs.Table(funcs.Options{
			Env:           ev.System,
			PureOnly:      ev.Reader.pure(),
			PlanTimestamp: ev.Timestamp,
			Drafts:        ev.Drafts,
			Console:       ev.Console,
			Extra:         sync.OnceValue(func() map[string]function.Function { return ev.templateFunctions(m) }),
			Varied:        recollection.Vary,
		}),
	}
	recollection.Offer(fresh)
	ctx, _ := ev.contexts.LoadOrStore(m, fresh)
	return ctx.(*hcl.EvalContext)
}

// templateFunctions are those of all the module's providers, since what a template calls is not known beforehand.
func (ev *Evaluator) templateFunctions(m *program.Module) map[string]function.Function {
	table := map[string]function.Function{}
	if ev.Host == nil {
		return table
	}
	for local := range m.Tree.Requirements {
		functions, _ := ev.Host.Functions(m.Tree.ProviderNamed(local)) // a provider that fails is reported where it is used
		for name, f := range functions {
			table["provider::"+local+"::"+name] = f
		}
	}
	return table
}
