package state

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/addr"
)

// Updates are made in order.
type Updates []Update

// MarshalJSONTo writes each update as a resource of format 4 with one instance, which names no provider if the update is a removal.
func (updates Updates) MarshalJSONTo(out *jsontext.Encoder) error {
	return resourceStream{updates, (*encoder).update}.MarshalJSONTo(out)
}

func (e *encoder) update(updates []Update) (resourceJSON, int) {
	u := updates[0]
	r := header(u.Addr)
	in := instanceJSON{Key: encodeKey(u.Addr.Key), Deposed: u.Addr.Deposed}
	if u.Object != nil {
		r.Provider, in = e.provider(u.Object.Provider), e.instance(u)
	}
	e.instances = append(e.instances[:0], in)
	r.Instances = e.instances
	return r, 1
}

// DecodeUpdates reads what Updates write.
func DecodeUpdates(data []byte) ([]Update, error) {
	var resources []resourceJSON
	if err := json.Unmarshal(data, &resources, lenient); err != nil {
		return nil, describe(data, err)
	}
	d := newDecoder(data, resources)
	updates := make([]Update, len(resources))
	for i := range resources {
		r := &resources[i]
		whole, err := d.resource(r)
		switch {
		case err != nil:
		case len(r.Instances) != 1:
			err = errors.New("an update does not name one object")
		case r.Provider == "":
			whole.Key, err = decodeKey(r.Instances[0].Key)
			updates[i].Addr = addr.Object{Instance: whole, Deposed: r.Instances[0].Deposed}
		default:
			updates[i], err = d.instance(whole, r.Provider, &r.Instances[0])
		}
		if err != nil {
			return nil, err
		}
	}
	return updates, nil
}
