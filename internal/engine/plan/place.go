package plan

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// Place is where an object is outside state. Two changes with one Place are about one object, unless its Name is empty.
type Place struct {
	// Server is the provider instance within which the name holds. It is none for a name that holds in all.
	Server     addr.ProviderInstance
	Kind, Name string
}

// PlaceOf is where the object of a change would be, if it had the value given.
func (p *Plan) PlaceOf(c *Change, server addr.ProviderInstance, v cty.Value) Place {
	return c.Named(server, p.Folder.Place(p.Schema(c), v))
}

// Named is the Place that a name of the change's object stands for at a provider instance. The path of a file holds in all.
func (c *Change) Named(server addr.ProviderInstance, name string) Place {
	if c.Kind() == twin.FileKind {
		server = addr.ProviderInstance{}
	}
	return Place{server, c.Kind(), name}
}

// Kind is the twin.Kind of the change's object.
func (c *Change) Kind() string { return twin.Kind(c.Addr.Type) }

// Writes reports whether a change may put something in a place that another has: a new object, or one that overwrites.
func (p *Plan) Writes(c *Change) bool {
	if c.Action == Read {
		return twin.HasOutput(p.Schema(c))
	}
	return c.Action.Creates() || c.Action == Update && twin.Overwrites(p.Schema(c), c.After)
}

// Erases reports whether a change deletes something outside state. The delete of an archive leaves its file.
func (p *Plan) Erases(c *Change) bool { return c.Action.Deletes() && !twin.HasOutput(p.Schema(c)) }
