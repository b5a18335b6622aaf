package kube

import (
	"cmp"
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// checkNames holds each object to one address, and each name to one object.
func (r *review) checkNames(context.Context) {
	keepers := map[key]*fate{}
	for _, f := range r.fates {
		if f.next == nil || !f.next.named || f.addr.Deposed != "" {
			continue
		}
		// Those with a change come first, so a pair that this run leaves alone is passed over.
		if first := keepers[f.next.key()]; first == nil {
			keepers[f.next.key()] = f
		} else if first.change != nil {
			r.refusePair(first, f)
		}
	}
	if r.refused() {
		return
	}
	arrives := map[*fate]bool{}
	// returns has, for each replacement that goes back to its own deposed object, that object.
	returns := map[*fate]*fate{}
	for _, f := range r.fates {
		if !f.action().Removes() || f.keepsName() {
			continue
		}
		switch keeper := keepers[f.old.key()]; {
		case keeper == nil:
		case f.action() == plan.Forget && !keeper.action().Replaces():
			r.checkHandover(f.addr, keeper)
		case keeper.action().Creates() && !keeper.keepsName() && f.addr.Deposed == "" && !arrives[keeper]:
			arrives[keeper] = true
			r.move(f, keeper)
		case f.addr.Deposed != "":
			f.memo.Spare = true
			if keeper.addr.Instance == f.addr.Instance && keeper.action().Replaces() && keeper.memo.Found == f.old.uid {
				returns[keeper] = f
			}
		case f.action().Deletes():
			r.refuseDeletingKept(f.addr, keeper.addr, f.addr)
		}
	}
	deletedNeighbours := map[types.UID]neighbour{}
	keptNeighbours := map[types.UID]neighbour{}
	for _, n := range r.neighbours {
		switch {
		case n.uid == "":
		case n.action.Deletes():
			deletedNeighbours[n.uid] = n
		default:
			keptNeighbours[n.uid] = n
		}
	}
	for _, f := range r.fates {
		if f.action().Deletes() {
			if n, found := keptNeighbours[f.old.uid]; found {
				r.refuseDeletingKept(f.addr, n.addr, f.addr)
			}
		}
		if f.next == nil || arrives[f] {
			continue
		}
		if n, found := deletedNeighbours[cmp.Or(f.next.uid, f.memo.Found)]; found && !f.keepsName() || found && !f.action().Creates() {
			r.refuseDeletingKept(f.addr, f.addr, n.addr)
		} else if n, found := keptNeighbours[cmp.Or(f.next.uid, f.memo.Found)]; found && f.arrives() && !n.action.Removes() {
			r.refuse(f.addr, "Two addresses for one object",
				"%s and %s are both %s, so each would overwrite or delete the other. Keep one of the two. To hand the object over, "+
					"forget the second in the same plan, with a removed block.", f.addr, n.addr, f.next.id)
		} else if found && f.arrives() {
			r.checkHandover(n.addr, f)
		} else if returns[f] != nil && !f.keepsName() {
			r.checkReturn(f, returns[f])
		} else if f.action().Creates() {
			r.checkNewName(f)
		}
	}
}

// checkHandover is for an object that one address lets go, and another adopts. It must not slip out of its protection.
func (r *review) checkHandover(from addr.Object, to *fate) {
	rule, protected := r.Plan.Rules.Protector(from.Instance)
	if _, stays := r.Plan.Rules.Protector(to.addr.Instance); protected && !stays && to.arrives() {
		r.refuse(to.addr, "Instance cannot be destroyed",
			"The rule at %s protects %s. The plan forgets that, and %s would take its place with no such rule. "+
				"Write one for the new address, give it another name, or lift the rule.", rule.Place(), from, to.addr)
	}
}

func (r *review) refuseDeletingKept(at, kept, deleted addr.Object) {
	r.refuse(at, "Object is at two addresses",
		"%s and %s are the same object, so deleting the second would delete the first. To keep the object, run:\n\n"+
			"  loam state rm '%[2]s'", kept, deleted)
}

// checkReturn lets a change be taken back after its successor has failed its wait, while the old object still serves.
func (r *review) checkReturn(f, deposed *fate) {
	if f.memo.Fixed != nil {
		r.refuse(f.addr, "New name is taken",
			"%s is to be replaced by %s, which an earlier replacement left behind, and which differs where it cannot change: %s. "+
				"Make the manifest agree, or choose another name.", f.addr, f.next.id, strings.Join(f.memo.Fixed, ", "))
		return
	}
	r.report(f.addr, diag.Warning(nil, "Deposed object is taken back",
		"%s is still there as the deposed object %s. It is neither destroyed nor made anew: it gets the manifest, and is %s again.",
		f.next.id, deposed.addr.Deposed, f.addr))
}

func (r *review) refusePair(first, second *fate) {
	advice := "Keep one of the two. If state has both, forget the other with \"loam state rm\"."
	if second.change == nil {
		advice = "If the object has a new address, take both into this run. Otherwise give one of them another name."
	}
	r.refuse(first.addr, "Two addresses for one object", "%s and %s are both %s, so each would overwrite or delete the other. %s",
		first.addr, second.addr, first.next.id, advice)
}

// move asks that an object go from one address to another, and says what to do if it cannot.
func (r *review) move(from, to *fate) {
	r.verdict.Moves[from.addr.Instance] = to.addr.Instance
	r.refuse(to.addr, "Object would be deleted at its old address",
		"%s is the object that state has as %s, where this plan removes it. Free the new address if it is in use, and run:\n\n"+
			"  loam state mv '%[2]s' '%[1]s'", to.addr, from.addr)
}

// checkNewName refuses a create that cannot have its name, or that would overwrite the object which has it unseen.
func (r *review) checkNewName(f *fate) {
	switch action := f.action(); {
	case f.keepsName() && action == plan.CreateThenDelete:
		r.refuse(f.addr, "Two objects cannot have one name",
			"%s must be replaced, and create_before_destroy would make the new %s while the old one exists. "+
				"Give the new one another name, or turn create_before_destroy off, here and in all that depends on this.",
			f.addr, f.next.id)
	case f.keepsName() && action == plan.ForgetThenCreate:
		r.refuse(f.addr, "Two objects cannot have one name",
			"%s must be replaced, and the old %s is not to be deleted. Give the new one another name, or let the old one be destroyed.",
			f.addr, f.next.id)
	case f.keepsName() || f.memo.Found == "":
	case action.Replaces():
		r.refuse(f.addr, "New name is taken",
			"%s is to be replaced by %s, which exists already and is not in state. Choose another name or, to adopt that object, "+
				"first remove the old one with \"loam destroy -target\" or \"loam state rm\".", f.addr, f.next.id)
	case f.memo.Fixed != nil:
		r.refuse(f.addr, "Object cannot be adopted",
			"%s exists already, and differs from %s where it cannot change: %s. Make the manifest agree, or delete that object first.",
			f.next.id, f.addr, strings.Join(f.memo.Fixed, ", "))
	}
}
