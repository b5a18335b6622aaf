package applier

import (
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/inspect"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// finish works out the outputs and the checks.
func (a *applier) finish(complete bool) map[string]state.Output {
	if complete && a.plan.Converges() && !a.plan.Partial() && len(a.plan.Deferred) == 0 {
		a.ev.WalkConditions()
		a.ev.Wait()
	}
	outputs := a.outputs(complete)
	a.Observer.Secrets.Add(a.plan.Exposed)
	a.Observer.Secrets.Expose(outputs)
	if complete {
		a.settleLinks()
		dropped := make([]state.Update, len(a.plan.Dropped))
		for i, data := range a.plan.Dropped {
			dropped[i].Addr.Instance = data
		}
		a.record(false, dropped...)
	}
	a.recorder.SetOutputs(outputs, a.ev.Checks.Over(a.plan.Checks))
	return outputs
}

// settledOutputs are those whose values the plan has shown. They are stored as shown, whatever has changed since.
func settledOutputs(p *plan.Plan) map[string]cty.Value {
	settled := map[string]cty.Value{}
	for _, c := range p.Outputs {
		if c.Action != plan.Delete && value.Known(c.After) {
			settled[c.Name] = c.After
		}
	}
	return settled
}

func (a *applier) outputs(complete bool) map[string]state.Output {
	end := &state.State{Outputs: maps.Clone(a.plan.Prior.Outputs)}
	task := a.ev.Task()
	mixed := a.mixedOutputs(complete)
	namesUnmade := eval.HeldBy(a.neverMade)
	for _, c := range a.plan.Outputs {
		v := c.After
		evaluated := value.Known(c.After)
		switch {
		case c.Action == plan.Delete || !a.plan.Converges():
		case c.Mixed && !complete:
			end.SetOutput(c.Name, c.Before, c.BeforeSensitive)
			continue
		case c.Mixed && !evaluated:
			v, evaluated = mixed[c.Name]
			evaluated = evaluated && (v.IsKnown() || c.Action == plan.Create)
		case !c.Mixed:
			output := task.Output(c.Name)
			evaluated = output.Hold == nil
			if !evaluated && namesUnmade(output.Handle) {
				end.SetOutput(c.Name, c.Before, c.BeforeSensitive)
			}
			v, _, _ = value.Unmark(output.Value)
		}
		if evaluated {
			end.SetOutput(c.Name, value.UnknownAsNull(v), c.AfterSensitive)
		}
	}
	return end.Outputs
}

func (a *applier) neverMade(at addr.Instance) bool {
	p := a.progress[addr.Object{Instance: at}]
	return p != nil && p.change.Action.Creates() && p.value.Load() == nil
}

// mixedOutputs evaluates the outputs that also read what the run leaves out, and that the plan did not know.
func (a *applier) mixedOutputs(complete bool) map[string]cty.Value {
	var names []string
	for _, c := range a.plan.Outputs {
		if c.Mixed && !value.Known(c.After) {
			names = append(names, c.Name)
		}
	}
	if !complete || names == nil {
		return nil
	}
	applied := a.plan.Planned()
	for at, p := range a.progress {
		if v := p.value.Load(); v != nil {
			applied[at.Instance] = *v
		}
	}
	return inspect.Outputs(a.Ctx, a.Input, eval.Options{Reader: eval.Inspection{}, Timestamp: a.plan.Timestamp},
		a.plan.Prior, applied, names)
}
