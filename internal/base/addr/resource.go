package addr

import (
	"cmp"
	"strings"
)

// Mode is the kind of block that declares a provider's object.
type Mode uint8

// The modes. Actions and lists are addressed and repeated as resources are, so they count as such.
const (
	Managed Mode = iota
	Data
	Ephemeral
	Action
	List
)

// String is the mode as state and JSON plans spell it.
func (m Mode) String() string {
	return [...]string{"managed", "data", "ephemeral", "action", "list"}[m]
}

// Resource names a block within its module.
type Resource struct {
	Type, Name string
	Mode       Mode
}

func (r Resource) String() string {
	if r.Mode == Managed {
		if _, ambiguous := ModeOfPrefix(r.Type); ambiguous || r.Type == "module" {
			return "resource." + r.Type + "." + r.Name
		}
		return r.Type + "." + r.Name
	}
	return r.Mode.String() + "." + r.Type + "." + r.Name
}

// Compare puts data sources first, as the peers' listings do, then goes by type and name.
func (r Resource) Compare(o Resource) int {
	if r.Mode != o.Mode {
		rank := [...]int{Data: 0, Ephemeral: 1, Managed: 2, Action: 3, List: 4}
		return cmp.Compare(rank[r.Mode], rank[o.Mode])
	}
	if r.Type != o.Type {
		return strings.Compare(r.Type, o.Type)
	}
	return strings.Compare(r.Name, o.Name)
}

// ImpliedProvider is the local name of the provider that serves the type unless the block names another.
func (r Resource) ImpliedProvider() string {
	name, _, _ := strings.Cut(r.Type, "_")
	return name
}

// Block names a block anywhere in the configuration, whatever its instances.
type Block struct {
	Module Module
	Resource
}

func (b Block) String() string { return join(string(b.Module), b.Resource.String()) }

// Compare orders blocks by their text, which is the order of `dependencies` in state.
func (b Block) Compare(o Block) int { return strings.Compare(b.String(), o.String()) }

// Instance names one instance of a block. Where a whole resource of one module instance is meant, Key is NoKey.
type Instance struct {
	Module ModuleInstance
	Resource
	Key Key
}

func (in Instance) String() string {
	return join(in.Module.String(), in.Resource.String()+in.Key.String())
}

// Block is the block that declares the instance.
func (in Instance) Block() Block { return Block{in.Module.Module(), in.Resource} }

// WithKey is the instance of the same resource that has this key.
func (in Instance) WithKey(k Key) Instance {
	in.Key = k
	return in
}

// Whole stands for all instances of the resource in the same module instance.
func (in Instance) Whole() Instance { return in.WithKey(NoKey) }

// Compare orders instances by module, resource and key.
func (in Instance) Compare(o Instance) int {
	if in.Module != o.Module {
		return in.Module.Compare(o.Module)
	}
	if c := in.Resource.Compare(o.Resource); c != 0 {
		return c
	}
	return in.Key.Compare(o.Key)
}

// Object names an instance's current object or, where Deposed is set, one that a replacement left behind.
type Object struct {
	Instance
	Deposed string
}

func (o Object) String() string {
	if o.Deposed == "" {
		return o.Instance.String()
	}
	return o.Instance.String() + " (deposed object " + o.Deposed + ")"
}

// Compare puts an instance's current object before its deposed ones.
func (o Object) Compare(p Object) int {
	if c := o.Instance.Compare(p.Instance); c != 0 {
		return c
	}
	return strings.Compare(o.Deposed, p.Deposed)
}
