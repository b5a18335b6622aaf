package inspect

import (
	"context"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// world is the objects that exist: those of a state, as some changes leave them. It is an eval.Census.
type world struct {
	*session.Session
	state *state.State
	// changed has a null for an object that is deleted.
	changed map[addr.Instance]cty.Value
	keys    map[addr.Instance][]addr.Key
	// secrets is nil unless copies of secrets are to have their marks back.
	secrets *secret.Set
}

func newWorld(s *state.State, changed map[addr.Instance]cty.Value) *world {
	w := &world{state: s, changed: changed, keys: map[addr.Instance][]addr.Key{}}
	for a := range s.Objects {
		if _, changes := changed[a.Instance]; a.Deposed == "" && !changes {
			w.keys[a.Whole()] = append(w.keys[a.Whole()], a.Key)
		}
	}
	for a, v := range changed {
		if !v.IsNull() {
			w.keys[a.Whole()] = append(w.keys[a.Whole()], a.Key)
		}
	}
	return w
}

func (w *world) Keys(whole addr.Instance) []addr.Key { return w.keys[whole] }

func (w *world) Leftover(in *eval.Instance) cty.Value { return w.answer(in).Value }

func (w *world) answer(in *eval.Instance) eval.Result {
	v, changes := w.changed[in.Addr]
	if !changes {
		v = w.Recorded(in, w.state)
	}
	if w.secrets != nil {
		v = w.secrets.RemarkObject(in.Addr.Resource, v, w.state.Objects[addr.Object{Instance: in.Addr}])
	}
	return eval.Result{Value: v}
}

// Outputs evaluates root outputs over the objects of a state, as some changes leave them; a null there is a delete.
// It is for runs that take in only some of what an output reads. One that cannot be evaluated is left out,
// and its faults are for a full plan to report.
func Outputs(
	ctx context.Context, in session.Input, o eval.Options, s *state.State, changed map[addr.Instance]cty.Value, names []string,
) map[string]cty.Value {
	values := map[string]cty.Value{}
	if len(names) == 0 {
		return values
	}
	w := newWorld(s, changed)
	o.Census = w
	o.Reader = eval.Lenient{Reader: o.Reader}
	var ev *eval.Evaluator
	w.Session, ev = session.Start(ctx, in, session.Inspecting, o, w.answer)
	defer func() { _ = w.Close() }()
	task := ev.Task()
	for _, name := range names {
		if output := task.Output(name); output.Hold == nil {
			values[name], _, _ = value.Unmark(output.Value)
		}
	}
	return values
}
