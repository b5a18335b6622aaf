package query

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// This file finds the listed objects among those that state holds with no identity, as OpenTofu and older providers leave them.

// stranger is a listed object whose identity state lacks.
type stranger struct {
	subject resource.Subject
	found   *Found
}

// strangers are those of one kind.
type strangers struct {
	schema *schema.Resource
	// byID has those with no id under the empty one.
	byID map[string][]stranger
}

// doubt is a stored object that may be a stranger, though its attributes do not prove it.
type doubt struct {
	at addr.Object
	// likely are the strangers with its id.
	likely   []stranger
	subject  resource.Subject
	identity cty.Value
	gone     bool
}

// registerUnidentified goes by attributes where those decide. Otherwise it reads the stored object, to learn its identity.
func (q *querier) registerUnidentified(known *register) {
	byKind := q.strangers(known)
	var doubts []*doubt
	for _, a := range slices.SortedFunc(maps.Keys(q.state.Objects), addr.Object.Compare) {
		record := q.state.Objects[a]
		listed := byKind[kind{record.Provider.Provider, a.Type}]
		if a.Mode != addr.Managed || listed == nil {
			continue
		}
		if d := q.match(known, a, record, listed); d != nil {
			doubts = append(doubts, d)
		}
	}
	q.ev.Each(len(doubts), func(t *eval.Task, i int) {
		if !q.Interrupted() {
			q.read(t.Blank(), doubts[i])
		}
	})
	q.ev.Wait()
	for _, d := range doubts {
		switch {
		case d.gone:
		case !d.identity.IsNull():
			known.add(d.subject, &Found{Identity: d.identity}, d.at.Instance)
		default:
			// To leave an object out does no harm, and to give it two addresses does.
			for _, s := range d.likely {
				known.add(s.subject, s.found, d.at.Instance)
			}
		}
	}
}

func (q *querier) strangers(known *register) map[kind]*strangers {
	byKind := map[kind]*strangers{}
	for _, l := range q.lists {
		of := kindOf(l.subject)
		for i := range l.Found {
			found := &l.Found[i]
			if _, held := known.holder(l.subject, found); held {
				continue
			}
			if byKind[of] == nil {
				byKind[of] = &strangers{l.subject.Schema, map[string][]stranger{}}
			}
			id := twin.ID(found.Object)
			byKind[of].byID[id] = append(byKind[of].byID[id], stranger{l.subject, found})
		}
	}
	return byKind
}

// match registers the strangers that a record proves to be its object. It gives nil if that leaves no doubt.
func (q *querier) match(known *register, a addr.Object, record *state.Record, listed *strangers) *doubt {
	_, identified := storedIdentity(record)
	identified = identified && record.IdentityVersion == listed.schema.IdentityVersion
	stored, current := resource.Recorded(listed.schema, record)
	if !current {
		stored.Value = looseValue(record)
	}
	id := twin.ID(stored.Value)
	d := &doubt{at: a}
	proven := false
	for _, s := range listed.byID[id] {
		switch {
		case id == "", twin.Distinct(stored.Value, s.found.Object):
		case q.same(stored.Value, record.Provider, s):
			known.add(s.subject, s.found, a.Instance)
			proven = true
		default:
			d.likely = append(d.likely, s)
		}
	}
	toldByID := id != "" && listed.byID[""] == nil
	if proven || identified || toldByID && d.likely == nil {
		return nil
	}
	return d
}

func (q *querier) same(stored cty.Value, holder addr.ProviderInstance, s stranger) bool {
	folder := twin.Folder(q.Env.System.Dir)
	keyOf := folder.WorldKey
	if holder == s.subject.Server {
		keyOf = folder.Key
	}
	key := keyOf(s.subject.Schema, stored)
	return key != "" && key == keyOf(s.subject.Schema, s.found.Object)
}

// read asks the provider configuration that holds an object for its identity, if the configuration still has that.
func (q *querier) read(scope *eval.Scope, d *doubt) {
	record := q.state.Objects[d.at]
	subject, ok := q.subjectAt(scope, d.at.Instance, record.Provider)
	if !ok {
		return
	}
	subject.Deposed = d.at.Deposed
	o, diags := subject.Upgrade(record)
	if !diags.HasErrors() {
		o, diags = subject.Refresh(o)
	}
	if diags.HasErrors() {
		q.ev.Report(diag.About(q.Locate(nil, hcl.Range{}, diags), d.at.Instance))
		return
	}
	d.subject = subject
	d.identity = o.Identity
	d.gone = !o.Exists()
}

// subjectAt is for an object of a provider instance that no list need have used.
func (q *querier) subjectAt(scope *eval.Scope, a addr.Instance, server addr.ProviderInstance) (resource.Subject, bool) {
	served, _ := scope.StoredProvider(server)
	if served.Provider == nil {
		return resource.Subject{}, false
	}
	return q.Subject(scope, a, served, hcl.Range{})
}
