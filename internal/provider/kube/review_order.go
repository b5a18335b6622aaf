package kube

import (
	"cmp"
	"context"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider"
)

const rbacGroup = "rbac.authorization.k8s.io"

// order has each object made after, and deleted before, what the server demands of it: its Namespace, its definition and
// what it is admitted by. An old object needs the old ones, and a new object the new.
func (r *review) order() {
	type side struct {
		containers map[site]addr.Instance
		objects    map[key]addr.Instance
	}
	index := func(pick func(*fate) *sighting) side {
		found := side{map[site]addr.Instance{}, map[key]addr.Instance{}}
		for _, f := range r.fates {
			s := pick(f)
			if s == nil || f.addr.Deposed != "" {
				continue
			}
			found.objects[s.key()] = f.addr.Instance
			if in, holds := containerOf(s.id, s.manifest); holds && in != (container{}) {
				found.containers[site{s.cluster, in}] = f.addr.Instance
			}
		}
		return found
	}
	before := index(func(f *fate) *sighting { return f.old })
	after := index(func(f *fate) *sighting { return f.next })
	for _, f := range r.fates {
		needed := map[addr.Instance]bool{}
		var needs []addr.Instance
		note := func(on addr.Instance, found bool) {
			if found && !needed[on] {
				needed[on] = true
				needs = append(needs, on)
			}
		}
		look := func(s *sighting, in side) {
			for _, c := range s.id.containers() {
				on, found := in.containers[site{s.cluster, c}]
				note(on, found)
			}
			for _, id := range s.admittedBy() {
				on, found := in.objects[key{s.cluster, id.object()}]
				note(on, found)
			}
		}
		if f.action().Deletes() {
			look(f.old, before)
		}
		if f.action().Makes() {
			look(f.next, after)
		}
		if needs != nil {
			r.amend(f.addr, func(remark *provider.Remark) { remark.Needs = needs })
		}
	}
}

// admittedBy names the objects without which the server refuses this one. Others that it refers to can come later.
func (s *sighting) admittedBy() []identity {
	switch {
	case s.id.is("", "Pod"):
		return []identity{
			{coreVersion, "ServiceAccount", s.id.namespace, cmp.Or(text(s.manifest, "spec", "serviceAccountName"), "default")},
			{"scheduling.k8s.io/v1", "PriorityClass", "", text(s.manifest, "spec", "priorityClassName")},
		}
	case s.id.group() == rbacGroup && text(s.manifest, "roleRef", "kind") == "Role":
		return []identity{{s.id.apiVersion, "Role", s.id.namespace, text(s.manifest, "roleRef", "name")}}
	case s.id.group() == rbacGroup && text(s.manifest, "roleRef", "kind") == "ClusterRole":
		return []identity{{s.id.apiVersion, "ClusterRole", "", text(s.manifest, "roleRef", "name")}}
	}
	return nil
}

// checkObjections reports the refusals that were put off, unless the server judged by a definition that the plan changes.
func (r *review) checkObjections(context.Context) {
	redefined := map[site]bool{}
	for _, f := range r.fates {
		if f.action().Makes() && f.next.id.isDefinition() {
			in, _ := containerOf(f.next.id, f.next.manifest)
			redefined[site{f.next.cluster, in}] = true
		}
	}
	for _, f := range r.fates {
		o := f.memo.Objection
		if o == nil || f.action() == plan.NoOp || f.next == nil {
			continue
		}
		if !redefined[site{f.next.cluster, container{group: f.next.id.group(), kind: f.next.id.kind}}] {
			r.report(f.addr, provider.ErrorAt(manifestPath(o.Field...), refused, "%s", o.Detail))
		}
	}
}
