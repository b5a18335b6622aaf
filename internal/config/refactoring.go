package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/addr"
)

var (
	movedSchema            = newSchema([]string{"from", "to"})
	removedSchema          = newSchema([]string{"from"}, "lifecycle", "connection", "provisioner type")
	removedLifecycleSchema = newSchema([]string{"destroy"})
	importSchema           = newSchema([]string{"to", "id", "identity", "for_each", "provider"})
)

func (d *decoder) target(f fields, name string) (addr.Target, bool) {
	expr := d.required(f, name)
	if expr == nil {
		return addr.Target{}, false
	}
	t := d.traversal(d.native(expr))
	if t == nil {
		return addr.Target{}, false
	}
	target, err := addr.TargetOf(t)
	if target.Mode == addr.Action || target.Mode == addr.Ephemeral {
		at := expr.Range()
		if _, moved := f.attrs["to"]; moved {
			at = f.header
		}
		d.fail(at, "Invalid address", "State holds no actions or ephemeral resources, so they need no such block. Delete it.")
		return target, false
	} else if err != nil {
		d.fail(expr.Range(), "Invalid address", "The value of %s must be the address of a resource or module, such as TYPE.NAME or module.NAME.", name)
		return target, false
	}
	return target, true
}

func (d *decoder) moved(block *hcl.Block) *Moved {
	f := d.closed(block, movedSchema)
	from, ok1 := d.target(f, "from")
	to, ok2 := d.target(f, "to")
	if !ok1 || !ok2 {
		return nil
	}
	if from.IsModule() != to.IsModule() {
		d.fail(block.DefRange, "Invalid moved block", "Its from and to must both be resources, or both be modules.")
		return nil
	}
	return &Moved{From: from, To: to, Range: block.DefRange}
}

func (d *decoder) removed(block *hcl.Block) *Removed {
	f := d.closed(block, removedSchema)
	r := &Removed{Provisioners: d.provisioners(f), Range: block.DefRange}
	if nested := d.single(f, "lifecycle"); nested != nil {
		lifecycle := d.closed(nested, removedLifecycleSchema)
		r.Destroy, r.Stated = d.flag(lifecycle, "destroy", false), lifecycle.expr("destroy") != nil
	}
	var ok bool
	if r.From, ok = d.target(f, "from"); !ok {
		return nil
	}
	if r.From.Key != addr.NoKey || r.From.Module != r.From.Module.Module().Unkeyed() {
		d.fail(f.expr("from").Range(), "Invalid address", "A removed block covers every instance. Leave the keys out.")
		return nil
	}
	if r.From.Mode == addr.Data {
		d.fail(f.expr("from").Range(), "Invalid address", "A data source needs no removed block. Delete its data block, and this one.")
		return nil
	}
	for _, p := range r.Provisioners {
		if r.From.IsModule() {
			d.fail(p.Range, "Invalid provisioner", "Only a removed block for a resource can have provisioners.")
		} else if !p.OnDestroy {
			d.fail(p.Range, "Invalid provisioner", "A provisioner in a removed block needs when = destroy.")
		}
	}
	return r
}

func (d *decoder) importBlock(block *hcl.Block) *Import {
	f := d.closed(block, importSchema)
	im := &Import{
		ID: f.expr("id"), Identity: f.expr("identity"), ForEach: f.expr("for_each"),
		Provider: d.providerRef(f.expr("provider")), Range: block.DefRange,
	}
	if (im.ID == nil) == (im.Identity == nil) {
		d.fail(block.DefRange, "Invalid import block", "Set exactly one of id and identity.")
		return nil
	}
	to := d.required(f, "to")
	if to == nil {
		return nil
	}
	native := d.native(to)
	if native == nil {
		return nil
	}
	im.ToRange = to.Range()
	steps := stepsOf(native)
	for len(steps) > 2 && steps[0] == (step{name: "module"}) {
		im.To.Module, im.Keys = im.To.Module.Child(steps[1].name), append(im.Keys, steps[1].key)
		steps = steps[2:]
	}
	if len(steps) == 3 && steps[0] == (step{name: "resource"}) {
		steps = steps[1:]
	}
	if !isAddress(steps, 2) || slices.Contains([]string{"module", "data", "ephemeral"}, steps[0].name) {
		d.fail(im.ToRange, "Invalid import address", "The value of to must be the address of a managed resource, such as TYPE.NAME or module.NAME.TYPE.NAME[KEY].")
		return nil
	}
	im.To.Resource, im.Keys = addr.Resource{Type: steps[0].name, Name: steps[1].name}, append(im.Keys, steps[1].key)
	for _, key := range im.Keys {
		if literal, ok := key.(*hclsyntax.LiteralValueExpr); ok {
			if _, ok := addr.KeyOf(literal.Val); !ok {
				d.fail(im.ToRange, "Invalid import address", "A key is a string or a whole number.")
				return nil
			}
		}
	}
	return im
}

// fixedTarget is the instance that is imported into, if every key is a constant.
func (im *Import) fixedTarget() (addr.Instance, bool) {
	keys := make([]addr.Key, len(im.Keys))
	for i, expr := range im.Keys {
		if expr == nil {
			continue
		}
		v, diags := expr.Value(nil)
		if diags.HasErrors() || !v.IsKnown() || v.IsNull() {
			return addr.Instance{}, false
		}
		var ok bool
		if keys[i], ok = addr.KeyOf(v); !ok {
			return addr.Instance{}, false
		}
	}
	in := addr.Instance{Resource: im.To.Resource, Key: keys[len(keys)-1]}
	for i, name := range im.To.Module.Names() {
		in.Module = in.Module.Child(name, keys[i])
	}
	return in, true
}

func (d *decoder) checkImports(m *Module) {
	seen := map[addr.Instance]*Import{}
	for _, im := range m.Imports {
		if in, ok := im.fixedTarget(); ok && seen[in] != nil {
			d.fail(im.Range, "Duplicate import block", "%s is imported already at %s. Remove one of the two.", in, place(seen[in].Range))
		} else if ok {
			seen[in] = im
		}
		if im.Provider == nil {
			continue
		}
		if im.To.Module != "" {
			d.fail(im.Provider.Range, "Invalid provider for import", "A resource in a module takes its provider from the module call. Remove this argument.")
		} else if r := m.Resources[im.To.Resource]; r != nil && (r.Provider.ProviderName != im.Provider.ProviderName || r.Provider.Range == r.Range) {
			d.fail(im.Provider.Range, "Invalid provider for import", "The block of %s decides its provider. Remove this argument, or write the same one there.", r.Addr)
		}
	}
}
