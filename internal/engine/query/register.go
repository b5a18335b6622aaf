package query

import (
	"maps"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
)

// register knows which objects have an address, and which addresses are taken.
type register struct {
	holders map[objectKey]addr.Instance
	taken   map[addr.Resource]bool
}

// kind is a type of object, whatever the configuration of its provider.
type kind struct {
	provider addr.Provider
	typeName string
}

func kindOf(s resource.Subject) kind { return kind{s.Server.Provider, s.Addr.Type} }

type objectKey struct {
	kind
	identity string
}

func byIdentity(of kind, identity cty.Value) objectKey {
	return objectKey{of, string(value.AppendSimpleJSON(nil, identity))}
}

func newRegister(s *state.State) *register {
	r := &register{holders: map[objectKey]addr.Instance{}, taken: map[addr.Resource]bool{}}
	for _, a := range slices.SortedFunc(maps.Keys(s.Objects), addr.Object.Compare) {
		if a.Mode != addr.Managed {
			continue
		}
		r.take(a.Instance)
		record := s.Objects[a]
		if identity, identified := storedIdentity(record); identified {
			r.holders[byIdentity(kind{record.Provider.Provider, a.Type}, identity)] = a.Instance
		}
	}
	return r
}

func storedIdentity(record *state.Record) (cty.Value, bool) {
	var identity ctyjson.SimpleJSONValue
	err := identity.UnmarshalJSON(record.Identity)
	return identity.Value, err == nil && !identity.IsNull()
}

// looseValue does without the schema, for a record that another version of the provider has written.
func looseValue(record *state.Record) cty.Value {
	var loose ctyjson.SimpleJSONValue
	if loose.UnmarshalJSON(record.Attrs) != nil {
		return cty.EmptyObjectVal
	}
	return loose.Value
}

func (r *register) holder(s resource.Subject, f *Found) (addr.Instance, bool) {
	holder, held := r.holders[byIdentity(kindOf(s), f.Identity)]
	return holder, held
}

func (r *register) add(s resource.Subject, f *Found, at addr.Instance) {
	r.holders[byIdentity(kindOf(s), f.Identity)] = at
	r.take(at)
}

func (r *register) take(at addr.Instance) {
	if at.Module.IsRoot() {
		r.taken[at.Resource] = true
	}
}

// free is the wanted address, or else that with a number after it.
func (r *register) free(wanted addr.Resource, root *config.Tree) addr.Resource {
	at := wanted
	for n := 2; r.taken[at] || root.Resources[at] != nil; n++ {
		at.Name = wanted.Name + "_" + strconv.Itoa(n)
	}
	return at
}
