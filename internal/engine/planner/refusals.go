package planner

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/state"
)

// checkExclusions refuses an exclusion that matches nothing, since the run would then take in what it was to spare.
func (p *planner) checkExclusions() {
	if len(p.Excludes) == 0 {
		return
	}
	held := addr.TargetSet{}
	for _, o := range p.objects {
		held.AddAround(o.addr.Instance)
	}
	task := p.ev.Task()
	for _, t := range p.Excludes {
		switch {
		case held[t]:
		case p.mayDeclare(task, t):
			p.ev.Report(p.refuseSparingNothing(t))
		default:
			p.ev.Report(diag.Error(
				nil,
				"Nothing to exclude",
				"-exclude=%s matches nothing in the configuration or in state, so it would spare nothing. Check its spelling and its keys.",
				t,
			))
		}
	}
}

// refuseSparingNothing is for an exclusion that has no object yet, while a like one that has lost its block is deleted.
// That is what a rename with no moved block looks like.
func (p *planner) refuseSparingNothing(t addr.Target) hcl.Diagnostics {
	imports := p.Program.Imports[t.Instance().Block()] != nil
	if p.Mode != plan.Destroy && !imports {
		return nil
	}
	for _, o := range p.objects {
		e := p.entries[o.addr]
		alike := o.addr.Type == t.Type || t.IsModule() && !o.addr.Module.IsRoot()
		if e != nil && e.Action == plan.Delete && alike && p.Program.Resource(o.addr.Instance) == nil {
			return diag.Error(nil, "Exclusion spares no object",
				"State has nothing at %s, and the plan deletes %s, whose block is gone. If that is the object to spare, "+
					"exclude it instead, or write a moved block. If not, take it in with -target first.", t, o.addr)
		}
	}
	return nil
}

// refuseMisspeltRemovals refuses to delete an object when a removed block that keeps nothing all but names it.
func (p *planner) refuseMisspeltRemovals(result *plan.Plan) hcl.Diagnostics {
	if len(p.removals) == 0 {
		return nil
	}
	held := map[addr.Block]bool{}
	deleted := map[string]bool{}
	for _, o := range p.objects {
		held[o.addr.Block()] = true
		_, named := p.removals.Of(o.addr.Instance)
		if c := result.Change(o.addr); c != nil && c.Action == plan.Delete && !named && p.Program.Resource(o.addr.Instance) == nil {
			deleted[o.addr.Block().String()] = true
		}
	}
	// Names that differ in a number are those of siblings, and no slip.
	letters := func(name string) string { return strings.Join(strings.FieldsFunc(name, unicode.IsDigit), "") }
	var diags hcl.Diagnostics
	for from, removal := range p.removals {
		if held[from] || removal.Destroy {
			continue
		}
		names := slices.DeleteFunc(slices.Collect(maps.Keys(deleted)),
			func(name string) bool { return letters(name) == letters(from.String()) })
		if hint := diag.Suggest(from.String(), names); hint != "" && len(from.Name) > shortestTelling {
			diags = append(diags, diag.Error(&removal.Range, "Removed block keeps nothing",
				"State has no %s, and the plan deletes an object of nearly that name.%s If not, delete this block, which has "+
					"done its work.", from, hint)...)
		}
	}
	return diags
}

// shortestTelling is the length past which two names that are nearly the same are likely meant to be.
const shortestTelling = 3

func (p *planner) mayDeclare(task *eval.Task, t addr.Target) bool {
	switch {
	case t.IsModule() && t.Module.Last().Key != addr.NoKey:
		return !task.ModuleFate(t.Module).Gone()
	case t.IsModule():
		return p.Program.Tree.Find(t.Module.Module()) != nil && !task.ModuleFate(t.Module.Parent()).Gone()
	case t.Key != addr.NoKey:
		return !task.Fate(t.Instance()).Gone()
	}
	return p.Program.Tree.Block(t.Instance().Block()) != nil && !task.ModuleFate(t.Module).Gone()
}

// refusals are the errors of a plan that would delete something against the configuration's word.
func (p *planner) refusals(result *plan.Plan) hcl.Diagnostics {
	diags := slices.Concat(refuseDeletingKept(result), refuseDeletingUnplanned(result), p.refuseMisspeltRemovals(result),
		p.refuseProtectedByRule(result), p.refuseEscapingRule(result), p.refuseUndermining(result), p.refuseForgettingInVain(result),
		p.refuseLosingUpdated(result), p.refuseHarmingUntracked(result), p.refuseDeletingBeforeOwed(result))
	for _, c := range result.Changes {
		if o := p.at[c.Addr]; o != nil && c.Action.Deletes() {
			diags = append(diags, p.refuseBlockedMove(o, c)...)
			diags = append(diags, p.refuseSkippedProvisioner(o, c)...)
		}
	}
	return diags
}

func (p *planner) refuseBlockedMove(o *object, c *plan.Change) hcl.Diagnostics {
	if o.blocked == nil || c.Action != plan.Delete || p.Mode != plan.Normal || c.Addr.Deposed != "" {
		return nil
	}
	return diag.Error(nil, "Moved object would be deleted",
		"A moved block keeps %s as %s, but state already has something there. To delete %[1]s, remove the moved block. "+
			"To keep it, first free the new address with `loam destroy -target`, `loam state mv` or `loam state rm`.", o.from, *o.blocked)
}

// refuseSkippedProvisioner guards a last step such as a backup, which is not run for an object that has a successor.
func (p *planner) refuseSkippedProvisioner(o *object, c *plan.Change) hcl.Diagnostics {
	r := p.Program.Resource(c.Addr.Instance)
	if r == nil || o.record.Tainted || c.Action != plan.CreateThenDelete && c.Addr.Deposed == "" {
		return nil
	}
	i := slices.IndexFunc(r.Provisioners, func(provisioner *config.Provisioner) bool { return provisioner.OnDestroy })
	if i < 0 {
		return nil
	}
	remedy := "Turn create_before_destroy off, here and in all that depends on this block; or do"
	if c.Addr.Deposed != "" {
		remedy = "Do"
	}
	return diag.Error(&r.Provisioners[i].Range, "Destroy provisioner would not run",
		"%s would be deleted once its successor exists, and destroy provisioners do not run then. "+
			"%s the provisioner's work by hand, and take it out for this run.", c.Addr, remedy)
}

// refuseWhileMoving guards objects that two states may hold, or that this one is about to give up.
func refuseWhileMoving(s *state.State) hcl.Diagnostics {
	var moving []addr.Object
	for a, record := range s.Objects {
		if record.Moving != "" {
			moving = append(moving, a)
		}
	}
	if moving == nil {
		return nil
	}
	slices.SortFunc(moving, addr.Object.Compare)
	command, workspaces, _ := strings.Cut(s.Objects[moving[0]].Moving, "\n")
	advice := strings.TrimSpace(diag.Printable(command) + "\n\n" + diag.Printable(workspaces))
	return diag.Error(nil, "A move between roots is unfinished",
		"These objects were on their way from one root to another when the move was cut short:%s\n\n"+
			"To finish it, run this in the folder of this root:\n  %s", diag.List(moving), advice)
}
