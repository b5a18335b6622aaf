package kube

import (
	"cmp"
	"context"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider"
)

// key is the same for any two names of one object.
type key struct {
	cluster string
	id      identity
}

// sighting is an object as state has it, or as a plan will leave it.
type sighting struct {
	// id has the namespace that the server uses, as far as that can be learnt.
	id       identity
	named    bool
	manifest cty.Value
	uid      types.UID
	place    place
	// cluster is the same for all sightings in one cluster.
	cluster string
	server  addr.ProviderInstance
	// via is nil if the run has not opened the provider instance.
	via *instance
}

func (s *sighting) key() key { return key{s.cluster, s.id.object()} }

// fate is what becomes of one address.
type fate struct {
	addr addr.Object
	// change is nil for an object that the plan leaves out, which stays as it is.
	change *plan.Change
	// old is nil for a create, and next for an object that leaves state.
	old, next *sighting
	memo      memo
}

func (f *fate) action() plan.Action {
	if f.change == nil {
		return plan.NoOp
	}
	return f.change.Action
}

// keepsName reports whether the address has an object of the same name before and after.
func (f *fate) keepsName() bool {
	return f.old != nil && f.next != nil && f.next.named && f.old.key() == f.next.key()
}

// arrives reports whether the address is to get an object that it did not have, by a create, an adoption or an import.
func (f *fate) arrives() bool {
	return f.action().Creates() && !f.keepsName() || f.change != nil && f.change.Importing != nil
}

// survivors are the objects that are to exist after the apply, in state or not.
func (f *fate) survivors() (all []*sighting) {
	if f.next != nil {
		all = append(all, f.next)
	}
	if f.action().Removes() && !f.action().Deletes() {
		all = append(all, f.old)
	}
	return all
}

func sight(v cty.Value, server addr.ProviderInstance) *sighting {
	v, _ = v.UnmarkDeep()
	if v.IsNull() {
		return nil
	}
	s := &sighting{manifest: attribute(v, Manifest), uid: types.UID(text(v, "uid")), server: server}
	s.id, s.named = identify(s.manifest)
	return s
}

// survey gives the fate of each kube_object in the plan or in state.
func survey(ctx context.Context, draft provider.Draft) (fates []*fate) {
	for _, c := range draft.Plan.Changes {
		// One that a test overrides has no server.
		if draft.Servers[provider.Serving{Object: c.Addr, Server: c.Provider}] == nil {
			continue
		}
		f := &fate{addr: c.Addr, change: c, old: sight(c.Before, c.Holder()), next: sight(c.After, c.Provider), memo: readMemo(c.Private)}
		if record := draft.Plan.Prior.Objects[c.Addr]; record != nil && f.old != nil {
			f.old.place = readMemo(record.Private).place
		}
		switch c.Action {
		case plan.NoOp:
			f.next = f.old
		case plan.Update:
			// An update keeps its object, however little is known of its manifest.
			f.next.place = f.old.place
			f.next.uid = f.old.uid
			if !f.next.named {
				f.next.id = f.old.id
				f.next.named = true
			}
		}
		fates = append(fates, f)
	}
	for _, r := range draft.Plan.Prior.Records() {
		if r.Object.Provider.Provider != addr.BuiltinKube || draft.Plan.Change(r.Addr) != nil {
			continue
		}
		if s := sight(StoredValue(r.Object.Attrs), r.Object.Provider); s != nil {
			s.place = readMemo(r.Object.Private).place
			fates = append(fates, &fate{addr: r.Addr, old: s, next: s})
		}
	}
	situate(ctx, fates, draft.Servers)
	return fates
}

// situate gives each sighting its cluster, and drops the namespace from those whose kind has none.
func situate(ctx context.Context, fates []*fate, servers map[provider.Serving]provider.Reviewer) {
	instances := map[addr.ProviderInstance]*instance{}
	for serving, reviewer := range servers {
		instances[serving.Server] = reviewer.(*instance)
	}
	var all []*sighting
	uids := map[string]types.UID{}
	unscoped := map[container]bool{}
	for _, f := range fates {
		for _, s := range []*sighting{f.old, f.next} {
			if s == nil {
				continue
			}
			s.via = instances[s.server]
			if s.via != nil && (s.place.Host == "" || !s.place.mayDiffer(s.via.place(ctx))) {
				s.place = cmp.Or(s.via.place(ctx), s.place)
			}
			uids[s.place.Host] = cmp.Or(uids[s.place.Host], s.place.Cluster)
			if defined, _ := containerOf(s.id, s.manifest); s.id.isDefinition() && text(s.manifest, "spec", "scope") == "Cluster" {
				unscoped[defined] = true
			}
			all = append(all, s)
		}
	}
	for _, s := range all {
		s.cluster = cmp.Or(string(s.place.Cluster), string(uids[s.place.Host]), s.place.Host, s.server.String())
		if unscoped[container{group: s.id.group(), kind: s.id.kind}] {
			s.id.namespace = ""
		} else if s.via != nil && s.id.apiVersion != "" && s.id.namespace != "" {
			if at, err := s.via.locate(ctx, s.id); err == nil {
				s.id = at.id
			}
		}
	}
}
