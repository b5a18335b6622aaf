package planner

import (
	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// checkMoves refuses an ambiguous move, one from an address that is still declared, and one that a partial run would leave half done.
func (p *planner) checkMoves(rules *moves.Rules) {
	task := p.ev.Task()
	ends := moves.Ends{}
	for _, s := range rules.Statements {
		for _, module := range task.Instances(s.Module) {
			p.ev.Report(ends.Add(s, module))
			if from := moves.In(module, s.From); p.declares(task, from, s.Exact()) {
				p.ev.Report(diag.Error(&s.Range, "Moved object still exists",
					"This block moves %s away, but the configuration still declares it. Rename or remove that block.", from))
			}
		}
	}
	if !p.Partial() {
		return
	}
	var left []addr.Instance
	for _, o := range p.objects {
		if o.moved() && o.addr.Mode == addr.Managed && !o.upgraded {
			left = append(left, o.addr.Instance)
		}
	}
	if len(left) > 0 {
		p.ev.Report(diag.Error(nil, "Moved objects are left out",
			"These objects have new addresses, and the run leaves them out. Take them in too, or first apply the moves, "+
				"with -refresh-only:%s",
			diag.List(left)))
	}
}

func (p *planner) declares(task *eval.Task, t addr.Target, exact bool) bool {
	switch {
	case exact && t.IsModule():
		return task.ModuleFate(t.Module) == eval.Present
	case exact:
		return task.Fate(t.Instance()) == eval.Present
	case t.IsModule():
		return p.Program.Tree.Find(t.Module.Module()) != nil && task.ModuleFate(t.Module.Parent()) == eval.Present
	}
	return p.Program.Tree.Block(t.Instance().Block()) != nil && task.ModuleFate(t.Module) == eval.Present
}
