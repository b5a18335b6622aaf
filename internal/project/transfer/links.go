package transfer

import (
	"encoding/json"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/state"
)

// carriedLinks is a name that no block has, so the target's next whole apply drops the links under it.
const carriedLinks = "loam_carried"

// carryLinks gives the target the remote states that the objects rest on, since nothing else keeps those roots from being
// destroyed until the target has been applied.
func carryLinks(source, target *state.State, leaving []addr.Object) {
	needed := map[addr.Block]bool{}
	for _, at := range leaving {
		for _, block := range source.Objects[at].Dependencies {
			needed[block] = true
		}
	}
	had := map[string]bool{}
	for at, record := range target.Objects {
		if ref.IsRemoteState(at.Resource) {
			had[string(withoutOutputs(record).Attrs)] = true
		}
	}
	index := 0
	for _, at := range source.Addrs() {
		if !ref.IsRemoteState(at.Resource) || !needed[at.Block()] {
			continue
		}
		link := withoutOutputs(source.Objects[at])
		if had[string(link.Attrs)] {
			continue
		}
		had[string(link.Attrs)] = true
		place := addr.Object{Instance: addr.Instance{Resource: at.Resource}}
		place.Name = carriedLinks
		for taken := true; taken; index++ {
			place.Key = addr.Key{Kind: addr.IntKind, Int: index}
			taken = target.Objects[place] != nil
		}
		target.Objects[place] = link
	}
}

// withoutOutputs keeps only which state a link reads, as whoever can read the target may have no right to its outputs.
func withoutOutputs(link *state.Record) *state.Record {
	var attrs map[string]json.RawMessage
	_ = json.Unmarshal(link.Attrs, &attrs) // one that is not an object leads nowhere
	bare := &state.Record{Provider: link.Provider, SchemaVersion: link.SchemaVersion, Unheeded: true}
	bare.Attrs, _ = json.Marshal(map[string]json.RawMessage{ // all of it has just been JSON
		"backend": attrs["backend"], "config": attrs["config"], "workspace": attrs["workspace"], "defaults": nil, ref.RemoteOutputs: nil,
	})
	bare.Sensitive = slices.DeleteFunc(slices.Clone(link.Sensitive), func(path cty.Path) bool {
		return path.HasPrefix(cty.GetAttrPath(ref.RemoteOutputs)) || path.HasPrefix(cty.GetAttrPath("defaults"))
	})
	return bare
}
