package state

import (
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/loam-iac/loam/internal/addr"
)

// EncodeUpdates writes updates, in order, as one line of JSON. Each is a resource of format 4 with one instance,
// which names no provider if the update is a removal.
func EncodeUpdates(updates []Update) []byte {
	var e encoder
	size := 0
	out := make([]resourceJSON, len(updates))
	instances := make([]instanceJSON, len(updates))
	for i, u := range updates {
		out[i] = header(u.Addr)
		out[i].Instances = instances[i : i+1]
		if u.Object == nil {
			instances[i], size = instanceJSON{Key: encodeKey(u.Addr.Key), Deposed: u.Addr.Deposed}, size+160
		} else {
			out[i].Provider, instances[i] = e.provider(u.Object.Provider), e.instance(u)
			size += u.Object.compactSize()
		}
	}
	return marshalSized(out, size, unchecked)
}

// DecodeUpdates reads what EncodeUpdates writes.
func DecodeUpdates(data []byte) ([]Update, error) {
	var resources []resourceJSON
	if err := json.Unmarshal(data, &resources, lenient); err != nil {
		return nil, describe(data, err)
	}
	d := newDecoder()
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
