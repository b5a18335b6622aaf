package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/plan"
)

// neighbour is a Kubernetes object that the provider kubernetes keeps in the same state. Its cluster is not known.
type neighbour struct {
	addr   addr.Object
	action plan.Action
	// id and next are its names before and after, as far as they matter here: for a Namespace, and for a whole manifest.
	id, next identity
	uid      types.UID
	// namespace is the one that it is in now.
	namespace string
	// manifest is the one that it will have, if it is of the type that has one.
	manifest cty.Value
}

func isNeighbour(a addr.Object, p addr.Provider) bool {
	return a.Mode == addr.Managed && p.Type == "kubernetes"
}

func neighbours(p *plan.Plan) (all []neighbour) {
	for _, c := range p.Changes {
		if isNeighbour(c.Addr, c.Provider.Provider) {
			all = append(all, newNeighbour(c.Addr, c.Action, c.Before, c.After))
		}
	}
	for a, record := range p.Prior.Objects {
		sch := p.Schemas[plan.Type{Provider: record.Provider.Provider, Mode: a.Mode, Name: a.Type}]
		if sch == nil || !isNeighbour(a, record.Provider.Provider) || p.Change(a) != nil {
			continue
		}
		// One that cannot be read is still shown as lost, like anyone else's object.
		if v, err := value.FromJSON(record.Attrs, sch.Block.ImpliedType()); err == nil {
			all = append(all, newNeighbour(a, plan.NoOp, v, v))
		}
	}
	return all
}

// findNeighbours asks the open clusters for the uids that state lacks, as it does those of manifests. Only a delete or an
// adoption can harm a neighbour, so no other plan asks.
func (r *review) findNeighbours(ctx context.Context) {
	harms := slices.ContainsFunc(r.neighbours, func(n neighbour) bool { return n.action.Deletes() })
	servers := map[*instance]bool{}
	for _, f := range r.fates {
		harms = harms || f.action().Deletes() || f.memo.Found != "" || f.change != nil && f.change.Importing != nil
		if s := cmp.Or(f.old, f.next); s != nil && s.via != nil {
			servers[s.via] = true
		}
	}
	if !harms {
		return
	}
	var asking spawn.ErrGroup
	asking.SetLimit(neighboursAtOnce)
	for i := range r.neighbours {
		n := &r.neighbours[i]
		if n.uid != "" || n.id.name == "" {
			continue
		}
		asking.Go(func() error {
			for via := range servers {
				if _, live, _ := via.find(ctx, n.id); live != nil { // one that cannot be read counts as anyone else's
					n.uid = live.GetUID()
					n.namespace = live.GetNamespace()
				}
			}
			return nil
		})
	}
	_ = asking.Wait() // none fails
}

const neighboursAtOnce = 10

func newNeighbour(a addr.Object, action plan.Action, before, after cty.Value) neighbour {
	before, _ = before.UnmarkDeep()
	after, _ = after.UnmarkDeep()
	name := func(v cty.Value) identity {
		if strings.TrimSuffix(a.Type, "_v1") == "kubernetes_namespace" {
			return namespaceNamed(text(metadataBlock(v), "name"))
		}
		id, _ := identify(attribute(v, Manifest))
		return id
	}
	uid := types.UID(text(metadataBlock(before), "uid"))
	return neighbour{
		addr: a, action: action, id: name(before), next: name(after), uid: uid,
		namespace: text(metadataBlock(before), "namespace"), manifest: attribute(after, Manifest),
	}
}

func metadataBlock(v cty.Value) cty.Value {
	if blocks := value.AppendEntries(nil, attribute(v, "metadata")); len(blocks) > 0 {
		return blocks[0].Value
	}
	return cty.NullVal(cty.DynamicPseudoType)
}
