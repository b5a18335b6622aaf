package plan

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/state"
)

// Link is a terraform_remote_state that reads another root. Those of Plan.Links were given its planned outputs.
type Link struct {
	Addr addr.Instance
	Root string
}

// Provisional reports whether the plan rests on outputs that are not applied yet. It says what may be done at most,
// and is made again once they are.
func (p *Plan) Provisional() bool { return len(p.Links) > 0 }

// Forecast is what applying a root's plan does to its outputs.
type Forecast struct {
	// Changing are added, changed or removed. Undecided are left for a later round. Both are sorted.
	Changing, Undecided []string
	// Planned has those of Changing that are not removed, and those that stay and are found to hold a secret. Their values may be unknown.
	Planned map[string]state.Output
	// New marks a root that has no state yet.
	New bool
}

// Steady reports whether the stored outputs are what a reader will get.
func (f Forecast) Steady() bool {
	return len(f.Changing)+len(f.Planned)+len(f.Undecided) == 0 && !f.New
}

// Removed are the outputs that go, or become null.
func (f Forecast) Removed() []string {
	return slices.DeleteFunc(slices.Clone(f.Changing), func(name string) bool {
		_, stays := f.Planned[name]
		return stays
	})
}

// Over gives the outputs that will be, from those that are stored.
func (f Forecast) Over(stored map[string]state.Output) map[string]state.Output {
	outputs := map[string]state.Output{}
	maps.Copy(outputs, stored)
	for _, name := range f.Removed() {
		delete(outputs, name)
	}
	maps.Copy(outputs, f.Planned)
	for _, name := range f.Undecided {
		outputs[name] = state.Output{Value: cty.DynamicVal}
	}
	return outputs
}

// Forecast takes the names of the outputs that the configuration declares. Those that the plan does not list are undecided.
func (p *Plan) Forecast(declared []string) Forecast {
	f := Forecast{Planned: map[string]state.Output{}, New: p.Prior.Lineage == ""}
	listed := map[string]bool{}
	for _, o := range p.Outputs {
		listed[o.Name] = true
		if o.Action == NoOp {
			continue
		}
		f.Changing = append(f.Changing, o.Name)
		if o.Action != Delete && !o.After.IsNull() {
			f.Planned[o.Name] = state.Output{Value: o.After, Sensitive: o.AfterSensitive}
		}
	}
	for _, name := range slices.Sorted(slices.Values(declared)) {
		if !listed[name] && len(p.Deferred) > 0 {
			f.Undecided = append(f.Undecided, name)
		}
	}
	return f
}

// Expose marks the secrets in the planned outputs, and takes in each output that stays but has lost its marks to a peer's write.
func (f Forecast) Expose(p *Plan, stored map[string]state.Output) {
	secrets := secret.NewSet(p.Exposed)
	secrets.Expose(f.Planned)
	unmarked := map[string]state.Output{}
	for _, o := range p.Outputs {
		if was, found := stored[o.Name]; found && o.Action == NoOp && was.Exposed == nil {
			unmarked[o.Name] = was
		}
	}
	secrets.Expose(unmarked)
	for name, o := range unmarked {
		if o.Exposed != nil {
			f.Planned[name] = o
		}
	}
}
