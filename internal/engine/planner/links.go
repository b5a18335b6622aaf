package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// followLink answers for a terraform_remote_state whose root is planned too, and reports whether it did.
func (p *planner) followLink(in *eval.Instance, prepared session.Prepared) (_ eval.Result, answered bool) {
	if p.Links == nil || !ref.IsRemoteState(in.Addr.Resource) || !prepared.Config.Known() {
		return eval.Result{}, false
	}
	foreseen, err := p.Links.Follow(p.Interrupt(), in.Addr, prepared.Config.Value)
	if err != nil {
		p.TellOf(in, diag.Error(nil, "Cannot read the remote state", "%s.", err))
		return eval.Result{}, true
	}
	if foreseen == nil {
		return eval.Result{}, false
	}
	use := p.outputUses()[in.Addr.Block()]
	if i := slices.IndexFunc(foreseen.Undecided, use.Reads); i >= 0 {
		in.Defer(fmt.Sprintf("the output %s of the root %s is not known until a later round", foreseen.Undecided[i], foreseen.Root))
		return eval.Result{}, true
	}
	// As from a stored state, the language gets sensitive outputs with no mark, and views mask them by their text.
	v, sensitive, _ := value.Unmark(foreseen.Value)
	secrets := secret.At(in.Addr.Block(), v, sensitive)
	last, wasRead := resource.Recorded(prepared.Schema, p.state.Objects[addr.Object{Instance: in.Addr}])
	if wasRead {
		secrets = append(secrets, secret.At(in.Addr.Block(), last.Value, sensitive)...) // a peer's write drops the marks of these
	}
	p.noteLink(plan.Link{Addr: in.Addr, Root: foreseen.Root}, secrets)
	result := eval.Result{Value: value.MarkPaths(v, prepared.Config.Sensitive, value.Sensitive)}
	session.Postconditions(in, result.Value)
	if !p.Converges() || !use.ReadsAny(foreseen.Changing) {
		return result, true
	}
	shown := value.MarkPaths(v, slices.Concat(sensitive, prepared.Config.Sensitive), value.Sensitive)
	e := p.readEntry(in, prepared, plan.ReadDependencyPending, shown)
	if wasRead {
		// Beside the last read, the plan shows only the outputs that change.
		e.Before = value.MarkPaths(last.Marked(), p.state.Objects[addr.Object{Instance: in.Addr}].Exposed, value.Sensitive)
	}
	result.Differs = []string{ref.RemoteOutputs}
	for _, name := range foreseen.Changing {
		result.Differs = append(result.Differs, ref.OutputPart(name))
		if use.Reads(name) {
			e.Causes = append(e.Causes, plan.Cause{Kind: plan.CauseRoot, Argument: ref.OutputPart(name), Root: foreseen.Root})
		}
	}
	p.enter(e)
	p.learn(in.Addr, nil)
	result.Changed = true
	result.Linked = true
	return result, true
}

func (p *planner) noteLink(link plan.Link, secrets []secret.Text) {
	p.Observer.Secrets.Add(secrets)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links = append(p.links, link)
	p.linkedSecrets = append(p.linkedSecrets, secrets...)
}

// awaitsLink reports whether a data source asks for something that another root may have yet to make.
// References can only say what may reach it, so one whose arguments are as at its last read does not wait.
func (p *planner) awaitsLink(in *eval.Instance, prepared session.Prepared) bool {
	if !in.ReadsLink() {
		return false
	}
	last, found := resource.Recorded(prepared.Schema, p.state.Objects[addr.Object{Instance: in.Addr}])
	if !found {
		return true
	}
	for name, argument := range prepared.Config.Value.AsValueMap() {
		if !argument.IsNull() && !value.Equal(argument, last.Value.GetAttr(name)) {
			return true
		}
	}
	return false
}

// markTentative finds the replacements that only unknown values from other roots force.
func markTentative(result *plan.Plan) {
	linked := map[*plan.Change]bool{}
	// onlyLinked reports whether all that sets a change off comes from other roots.
	var onlyLinked func(c *plan.Change) bool
	onlyLinked = func(c *plan.Change) bool {
		if c == nil || len(c.Causes) == 0 {
			return false
		}
		if known, seen := linked[c]; seen {
			return known
		}
		linked[c] = false
		for _, cause := range c.Causes {
			if cause.Kind != plan.CauseRoot &&
				(cause.Kind != plan.CauseUpstream || !onlyLinked(result.Change(addr.Object{Instance: cause.From}))) {
				return false
			}
		}
		linked[c] = !c.Action.Replaces() || c.Reason == plan.ReplaceTriggered && len(c.ReplacePaths) == 0 ||
			c.Reason == plan.ReplaceCannotUpdate && !slices.ContainsFunc(c.ReplacePaths, knownIn(c.After))
		return linked[c]
	}
	for _, c := range result.Changes {
		c.Tentative = c.Action.Replaces() && onlyLinked(c)
	}
}

func knownIn(v cty.Value) func(cty.Path) bool {
	v, _, _ = value.Unmark(v)
	return func(path cty.Path) bool {
		part, err := path.Apply(v)
		return err != nil || value.Known(part)
	}
}

// leavesForLater defers what the options say must wait, and reports whether it did.
func (p *planner) leavesForLater(in *eval.Instance) bool {
	if in.Addr.Mode != addr.Managed && in.Addr.Mode != addr.Data || !p.later.Contains(in.Addr) {
		return false
	}
	in.Demand()
	in.Defer(p.laterCause())
	return true
}

// laterCause is one for all, since what is left for later is mostly so for one reason.
func (p *planner) laterCause() string {
	return cmp.Or(p.Later[0].Cause, "it was deferred in the plan that was approved")
}

// awaitsProtected defers a protected object that only unknown outputs of another root would replace, and reports whether it did.
// The next round has their values, and refuses if they do differ.
func (d *draft) awaitsProtected() bool {
	if d.Reason != plan.ReplaceCannotUpdate || !d.in.ReadsLink() ||
		slices.ContainsFunc(d.outcome.ReplacePaths, knownIn(d.outcome.Planned.Value)) {
		return false
	}
	for _, name := range firstSteps(d.outcome.ReplacePaths) {
		if source := d.in.Origin(name); source == nil || !ref.IsRemoteState(source.From.Resource) {
			return false
		}
	}
	d.in.Defer(d.in.Addr.String() + " has prevent_destroy, and would have to be replaced if outputs of another root turn out to differ")
	return true
}
