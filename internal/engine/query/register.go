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

// objectKey tells an object by its identity or, within one provider instance, by its id.
type objectKey struct {
	server                 addr.ProviderInstance
	typeName, identity, id string
}

func byIdentity(server addr.ProviderInstance, typeName string, identity cty.Value) objectKey {
	anywhere := addr.ProviderInstance{ProviderConfig: addr.ProviderConfig{Provider: server.Provider}}
	return objectKey{server: anywhere, typeName: typeName, identity: string(value.AppendSimpleJSON(nil, identity))}
}

func newRegister(s *state.State) *register {
	r := &register{holders: map[objectKey]addr.Instance{}, taken: map[addr.Resource]bool{}}
	for _, a := range slices.SortedFunc(maps.Keys(s.Objects), addr.Object.Compare) {
		if a.Mode != addr.Managed {
			continue
		}
		r.take(a.Instance)
		record := s.Objects[a]
		var identity ctyjson.SimpleJSONValue
		if identity.UnmarshalJSON(record.Identity) == nil && !identity.IsNull() {
			r.holders[byIdentity(record.Provider, a.Type, identity.Value)] = a.Instance
		} else if id := record.RemoteID(); id != "" {
			r.holders[objectKey{server: record.Provider, typeName: a.Type, id: id}] = a.Instance
		}
	}
	return r
}

func (r *register) holder(s resource.Subject, f *Found) (addr.Instance, bool) {
	holder, held := r.holders[byIdentity(s.Server, s.Addr.Type, f.Identity)]
	if !held {
		_, id := resource.Unmarked(f.Object, cty.NilVal, nil).Name()
		holder, held = r.holders[objectKey{server: s.Server, typeName: s.Addr.Type, id: string(value.AppendJSONString(nil, id))}]
	}
	return holder, held
}

func (r *register) add(s resource.Subject, f *Found, at addr.Instance) {
	r.holders[byIdentity(s.Server, s.Addr.Type, f.Identity)] = at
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
