package query

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
)

// listing is a type of object, as one provider configuration sees it.
type listing struct {
	server   addr.ProviderConfig
	typeName string
}

// registerImports notes the objects that import blocks are yet to bring in, as those of an earlier query do.
func (q *querier) registerImports(known *register) {
	subjects := map[listing]resource.Subject{}
	kinds := map[kind]bool{}
	for _, l := range q.lists {
		kinds[kindOf(l.subject)] = true
		subjects[listing{l.subject.Server.ProviderConfig, l.Addr.Type}] = l.subject
	}
	imports := slices.DeleteFunc(q.ev.Task().Imports(), func(im *eval.Import) bool {
		return q.state.Objects[addr.Object{Instance: im.To}] != nil
	})
	identities := make([]cty.Value, len(imports))
	servers := make([]resource.Subject, len(imports))
	q.ev.Each(len(imports), func(t *eval.Task, i int) {
		to := imports[i].To
		server := q.serverOf(imports[i])
		if !kinds[kind{server.Provider, to.Type}] || q.Interrupted() {
			return
		}
		subject, served := subjects[listing{server, to.Type}]
		if !served {
			subject, served = q.subjectAt(t.Blank(), to, addr.ProviderInstance{ProviderConfig: server})
		}
		if served {
			servers[i] = subject
			identities[i] = identify(subject, imports[i])
		}
	})
	q.ev.Wait()
	for i, im := range imports {
		known.take(im.To)
		if !identities[i].IsNull() {
			known.add(servers[i], &Found{Identity: identities[i]}, im.To)
		}
	}
}

func (q *querier) serverOf(im *eval.Import) addr.ProviderConfig {
	named := config.ProviderRef{ProviderName: config.ProviderName{Name: im.To.ImpliedProvider()}}
	block := q.Program.Resource(im.To)
	if block != nil {
		named = block.Provider
	} else if im.Config.Provider != nil {
		named = *im.Config.Provider
	}
	module := q.Program.Tree.Find(im.To.Module.Module())
	if module == nil {
		return addr.ProviderConfig{}
	}
	binding, _ := module.Bind(named) // validation has refused one that is missing
	return binding.Addr
}

// identify gives the whole identity of what an import names. It is null for an import that fails, which is for a plan to report.
func identify(subject resource.Subject, im *eval.Import) cty.Value {
	identity := im.Identity
	if subject.Schema.Identity == nil {
		return cty.NilVal
	}
	if im.ID == "" {
		var err error
		identity, err = subject.Schema.Identity.Coerce(identity)
		if err != nil {
			return cty.NilVal
		}
		if !slices.ContainsFunc(identity.AsValueSlice(), cty.Value.IsNull) {
			return identity
		}
	}
	subject.Addr = im.To
	o, _ := subject.Find(im.ID, identity)
	return o.Identity
}
