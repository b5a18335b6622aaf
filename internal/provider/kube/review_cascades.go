package kube

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider"
)

// site is a container in one cluster.
type site struct {
	cluster string
	container
}

// checkCascades follows each delete to what the cluster deletes with it. It refuses where that is to stay, and else shows it.
func (r *review) checkCascades(ctx context.Context) {
	if len(r.deleted) == 0 {
		return
	}
	residents := map[site][]*fate{}
	for _, f := range r.fates {
		for _, s := range f.survivors() {
			for _, in := range s.id.containers() {
				residents[site{s.cluster, in}] = append(residents[site{s.cluster, in}], f)
			}
		}
		r.checkOwners(f)
	}
	kept := map[types.UID]addr.Object{}
	for _, n := range r.neighbours {
		if !n.action.Deletes() {
			kept[n.uid] = n.addr
		} else if n.id.isNamespace() {
			r.checkNeighbourNamespace(ctx, n)
		}
	}
	for _, f := range r.fates {
		if !f.action().Deletes() || f.memo.Spare {
			continue
		}
		if f.old.id.isNamespace() && slices.Contains([]string{defaultNamespace, "kube-system", "kube-public"}, f.old.id.name) {
			r.refuse(f.addr, "Namespace cannot be deleted",
				"Kubernetes does not let %s go. To leave it and forget it, run:\n\n  loam state rm '%s'", f.old.id, f.addr.Instance)
		} else if in, holds := containerOf(f.old.id, f.old.manifest); holds {
			remade := f.action() == plan.DeleteThenCreate && f.keepsName()
			if lost := lostWith(residents[site{f.old.cluster, in}], func(*fate) bool { return remade }); lost != nil {
				r.refuseCascade(f.addr, lost)
			} else if f.old.via != nil {
				r.showContents(ctx, f, in, kept)
			}
		}
	}
}

// lostWith leaves out the residents that are made anew, and follow a container that is.
func lostWith(residents []*fate, follows func(*fate) bool) (lost []addr.Object) {
	for _, f := range residents {
		renewed := f.action().Creates() && f.action() != plan.ForgetThenCreate && !f.change.Adopted
		if !renewed || !follows(f) {
			lost = append(lost, f.addr)
		}
	}
	return lost
}

func dependsOn(c *plan.Change, on addr.Instance) bool {
	if len(c.Edges) == 0 {
		return slices.Contains(c.Dependencies, on.Block())
	}
	return slices.Contains(c.Edges, on) || slices.Contains(c.Edges, on.Whole())
}

func (r *review) refuseCascade(container addr.Object, lost []addr.Object) {
	r.refuse(container, "Objects that stay would be deleted",
		"The plan deletes %s, and the cluster would delete these with it:\n%s\n\nKeep it, or remove them too. To replace it, "+
			"replace them as well, and have them depend on it. Forgetting them would not save them. To leave all in the cluster, "+
			"take %[1]s out of state:\n\n  loam state rm '%[3]s'",
		container, diag.List(lost), container.Instance)
}

// checkNeighbourNamespace is for a Namespace that another provider deletes. Its uid shows which cluster it is in.
func (r *review) checkNeighbourNamespace(ctx context.Context, n neighbour) {
	var residents []*fate
	for _, f := range r.fates {
		inside := func(s *sighting) bool {
			if s.id.namespace != n.id.name || s.via == nil || n.uid == "" {
				return s.id.namespace == n.id.name
			}
			uid, err := s.via.namespaceUID(ctx, n.id.name)
			return err != nil || uid == n.uid
		}
		if slices.ContainsFunc(f.survivors(), inside) {
			residents = append(residents, f)
		}
	}
	remade := n.action == plan.DeleteThenCreate && n.next == n.id
	if lost := lostWith(residents, func(f *fate) bool { return remade && dependsOn(f.change, n.addr.Instance) }); lost != nil {
		r.refuseCascade(n.addr, lost)
	}
}

// checkOwners refuses to delete all the owners that a manifest names. Unlike checkDependents, it needs no cluster.
func (r *review) checkOwners(f *fate) {
	if f.old == nil || f.action().Deletes() {
		return
	}
	owners := value.AppendEntries(nil, attribute(f.old.manifest, "metadata", "ownerReferences"))
	stays := func(owner value.Entry) bool { return !r.deleted[types.UID(text(owner.Value, "uid"))] }
	if len(owners) == 0 || slices.ContainsFunc(owners, stays) {
		return
	}
	r.refuse(f.addr, "Objects that stay would be deleted",
		"The plan deletes the owner of %s, %s, and the cluster would delete the object with it. "+
			"Remove or replace it too, or first apply it without its ownerReferences.", f.addr, text(owners[0].Value, "name"))
}

// showContents has the plan name what is in a container and in no change of its own.
func (r *review) showContents(ctx context.Context, f *fate, in container, kept map[types.UID]addr.Object) {
	c, err := f.old.via.connect()
	if errors.Is(err, errUnknownCluster) {
		return // the apply deletes it only if it finds nothing in it
	}
	var held contents
	if err == nil {
		held, err = c.contents(ctx, in)
	}
	if err != nil {
		r.report(f.addr, failure(unreadable, f.old.id, err))
		return
	}
	var lost []addr.Object
	for _, it := range held.items {
		if a, found := kept[it.meta.UID]; found {
			lost = append(lost, a)
		}
	}
	if lost != nil {
		r.refuseCascade(f.addr, lost)
	}
	along := names(held.others(r.deleted))
	if held.unlisted != nil {
		along = append(along, "whatever it holds of what loam could not list: "+strings.Join(held.unlisted, ", "))
	}
	f.memo.Held = held.unowned()
	r.amend(f.addr, func(remark *provider.Remark) { remark.TakesAlong = along })
}
