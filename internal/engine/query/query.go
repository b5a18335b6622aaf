// Package query evaluates list blocks, which find objects that exist, and changes nothing.
package query

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/state"
)

// Result is what one instance of a list block found. Its values have their marks.
type Result struct {
	Addr addr.Instance
	// Config is the config block, or null if the list has none.
	Config          cty.Value
	IdentityVersion int64
	Found           []Found
}

// Found is one object.
type Found struct {
	Name     string
	Identity cty.Value
	// Object is null unless the list asks for it, or configuration is generated.
	Object cty.Value
	// Resource and Import are the generated blocks. They are empty for an object that is Covered.
	Resource, Import string
	// Covered is the address that state, an import block or an earlier result has for the object, or zero.
	Covered addr.Instance
}

type querier struct {
	*session.Session
	ev       *eval.Evaluator
	state    *state.State
	generate bool

	mu    sync.Mutex
	lists []*list
}

// list is a Result, with what it takes to go on to generating.
type list struct {
	Result
	block *config.Resource
	// subject is for the objects that were found, and lacks only their names.
	subject resource.Subject
}

// Run evaluates the lists, and what they need of the rest, and gives the results by address. After errors, those are the
// ones that did not fail. With generate set, each object that state lacks gets the blocks that import it.
func Run(ctx context.Context, in session.Input, s *state.State, generate bool) ([]Result, hcl.Diagnostics) {
	q := &querier{state: s, generate: generate}
	q.Session, q.ev = session.Start(ctx, in, session.Inspecting, eval.Options{Reader: eval.Inspection{}, Timestamp: time.Now()}, q.answer)
	q.ev.WalkBlocks(func(r addr.Resource) bool { return r.Mode == addr.List })
	q.ev.Wait()
	slices.SortFunc(q.lists, func(a, b *list) int { return a.Addr.Compare(b.Addr) })
	if generate {
		q.writeBlocks()
	}
	diags := q.Close()
	if q.Interrupted() {
		diags = append(diags, diag.Error(nil, "Query was interrupted", "Nothing has been changed.")...)
	}
	results := make([]Result, len(q.lists))
	for i, l := range q.lists {
		results[i] = l.Result
	}
	return results, diags
}

func (q *querier) answer(in *eval.Instance) eval.Result {
	if in.Addr.Mode == addr.Ephemeral {
		return q.Ephemeral(in)
	}
	if record := q.state.Objects[addr.Object{Instance: in.Addr}]; record != nil && in.Addr.Mode == addr.Managed {
		return eval.Result{Value: q.recorded(in, record)}
	}
	p, ok := q.Prepare(in)
	switch {
	case !ok:
		return eval.Result{}
	case in.Addr.Mode == addr.List:
		return eval.Result{Value: q.list(in, p)}
	case in.Addr.Mode == addr.Data && p.Config.Known():
		v, _ := q.ReadData(in, p)
		return eval.Result{Value: v}
	}
	// Of what is yet to be made or read, only the arguments are known.
	expected := p.Expected()
	expected.Value = p.Schema.Block.NullWriteOnly(expected.Value)
	return eval.Result{Value: expected.Marked()}
}

// recorded is an object as state has it, which a newer provider may have to upgrade.
func (q *querier) recorded(in *eval.Instance, record *state.Record) cty.Value {
	if o, current := resource.Recorded(q.Schema(in.Source, in.Addr.Resource), record); current {
		return o.Marked()
	}
	p, ok := q.Prepare(in)
	if !ok {
		return cty.NilVal
	}
	o, diags := p.Upgrade(record)
	if !q.TellOf(in, diags) {
		return cty.NilVal
	}
	return o.Marked()
}

func (q *querier) list(in *eval.Instance, p session.Prepared) cty.Value {
	search, ok := session.Search(in, p.Config)
	if !ok {
		return cty.NilVal
	}
	if !search.Known() {
		in.Report(diag.Error(&in.Config.Range, "List depends on what does not exist yet",
			"An argument of %s will be known only after an apply. Apply first, or give it another value.", in.Addr))
		return cty.NilVal
	}
	l := &list{block: in.Config, Result: Result{Addr: in.Addr}}
	arguments := markedConfig(p)
	if in.Config.HasConfig {
		l.Config = arguments
	}
	managed := addr.Instance{Resource: addr.Resource{Type: in.Addr.Type, Name: in.Addr.Name}}
	l.subject, ok = q.Subject(in.Scope, managed, eval.Served{Addr: p.Server, Provider: p.Provider}, in.Config.Range)
	if !ok {
		return cty.NilVal
	}
	if q.generate {
		search.Objects = cty.True
	}
	listed, diags := p.List(q.Interrupt(), search)
	if !q.TellOf(in, diags) {
		return cty.NilVal
	}
	if limit, _ := search.Limit.AsBigFloat().Int64(); in.Config.Limit == nil && int64(len(listed)) == limit {
		in.Report(diag.Warning(&in.Config.Range, "List may be incomplete",
			"%s stopped at %d objects, which is the default. Set limit to get more.", in.Addr, limit))
	}
	l.take(listed)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lists = append(q.lists, l)
	return l.value(arguments)
}

func markedConfig(p session.Prepared) cty.Value {
	v := resource.WithSecrets(p.Schema, provider.Snapshot{Value: p.Config.Value}, p.Config.Sensitive).Marked()
	return value.MarkPaths(v, p.Config.Ephemeral, value.Ephemeral)
}

func (l *list) take(listed []provider.Listed) {
	sch := l.subject.Schema
	l.IdentityVersion = sch.IdentityVersion
	for _, o := range listed {
		o.Value = sch.Block.Normalize(o.Value)
		object := resource.WithSecrets(sch, o.Snapshot, nil).Marked()
		l.Found = append(l.Found, Found{Name: o.Name, Identity: o.Identity, Object: object})
	}
}

// value is the list as the language sees it.
func (l *list) value(arguments cty.Value) cty.Value {
	data := make([]cty.Value, len(l.Found))
	for i, f := range l.Found {
		data[i] = cty.ObjectVal(map[string]cty.Value{"display_name": cty.StringVal(f.Name), "identity": f.Identity, "state": f.Object})
	}
	return cty.ObjectVal(map[string]cty.Value{"config": arguments, "data": cty.TupleVal(data)})
}
