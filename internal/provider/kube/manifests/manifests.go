// Package manifests is the function provider::kube::manifests, which splits a stream of YAML into its objects. It asks no cluster.
package manifests

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/base/value"
)

// Function takes a stream and, optionally, an object of options. A mark on either is on the whole result, keys included.
func Function() function.Function {
	return function.New(&function.Spec{
		Description: "Splits a stream of Kubernetes manifests into a mapping with a key for each object.",
		Params:      []function.Parameter{{Name: "stream", Type: cty.String}},
		VarParam:    &function.Parameter{Name: "options", Type: cty.DynamicPseudoType},
		Type:        function.StaticReturnType(cty.DynamicPseudoType),
		Impl:        call,
	})
}

func call(args []cty.Value, _ cty.Type) (cty.Value, error) {
	if len(args) > 2 {
		return cty.NilVal, function.NewArgErrorf(2, "there is one object of options at most")
	}
	var o options
	if len(args) == 2 {
		if !value.Known(args[1]) {
			return cty.DynamicVal, nil
		}
		err := o.read(args[1])
		if err != nil {
			return cty.NilVal, function.NewArgError(1, err)
		}
	}
	objects, err := split(args[0].AsString(), o)
	if err != nil {
		return cty.NilVal, function.NewArgError(0, err)
	}
	return objects, nil
}

type options struct {
	// namespace is for the objects that name none.
	namespace string
	skipHooks []string
}

func (o *options) read(given cty.Value) error {
	if !value.Keyed(given.Type()) {
		return errors.New(`write an object, such as { namespace = "shop" }`)
	}
	for _, e := range value.AppendEntries(nil, given) {
		switch ty := e.Value.Type(); {
		case e.Key != "namespace" && e.Key != "skip_hooks":
			return errors.New("the only options are namespace and skip_hooks")
		case e.Value.IsNull():
		case e.Key == "namespace" && ty == cty.String:
			o.namespace = e.Value.AsString()
		case e.Key == "skip_hooks" && (value.Listed(ty) || ty.IsSetType()):
			for _, hook := range value.AppendEntries(nil, e.Value) {
				if hook.Value.IsNull() || !isHook(text(hook.Value)) {
					return errors.New(`skip_hooks takes the names of Helm's hooks, such as "pre-delete"`)
				}
				o.skipHooks = append(o.skipHooks, text(hook.Value))
			}
		default:
			return errors.New("namespace is a string, and skip_hooks a list of strings")
		}
	}
	return nil
}

func split(stream string, o options) (cty.Value, error) {
	objects, err := read(stream)
	if err != nil {
		return cty.NilVal, err
	}
	unscoped := clusterKinds(objects)
	byKey := make(map[string]cty.Value, len(objects))
	lines := make(map[string]int, len(objects))
	for _, it := range objects {
		wanted, err := it.installed(o.skipHooks)
		if err != nil {
			return cty.NilVal, err
		}
		if !wanted {
			continue
		}
		manifest := it.manifest
		kind := qualified(text(manifest, "kind"), groupOf(manifest))
		name := text(manifest, "metadata", "name")
		key := kind + "/" + name
		if !unscoped[kind] {
			namespace := text(manifest, "metadata", "namespace")
			if namespace == "" && o.namespace != "" {
				manifest = with(manifest, "metadata", with(member(manifest, "metadata"), "namespace", cty.StringVal(o.namespace)))
			}
			key = fmt.Sprintf("%s/%s/%s", kind, cmp.Or(namespace, o.namespace, "default"), name)
		}
		// The same twice, as from two subcharts, loses nothing.
		first, repeated := byKey[key]
		if repeated && !value.Equal(first, manifest) {
			return cty.NilVal, faultAt(it.line, "this is the same object as on line %d, with other values; keep one", lines[key])
		}
		byKey[key] = manifest
		lines[key] = it.line
	}
	if len(byKey) == 0 {
		return cty.NilVal, errors.New("the stream holds no object, which is what a failed renderer leaves; " +
			"check what wrote it or, to delete all that it held, write for_each = {}")
	}
	return cty.ObjectVal(byKey), nil
}

func groupOf(manifest cty.Value) string {
	group, _, found := strings.Cut(text(manifest, "apiVersion"), "/")
	if !found {
		return ""
	}
	return group
}

// qualified names a kind as kubectl does.
func qualified(kind, group string) string { return strings.TrimSuffix(kind+"."+group, ".") }

// The events for which Helm runs a hook: on the way to a release, on its removal, and only when it is asked to.
const (
	installHooks = "pre-install post-install pre-upgrade post-upgrade crd-install"
	deleteHooks  = "pre-delete post-delete"
	askedHooks   = "test test-success test-failure pre-rollback post-rollback"
)

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

func isHook(name string) bool {
	return among(installHooks, name) || among(deleteHooks, name) || among(askedHooks, name)
}

// installed reports whether Helm would make the object in an install or an upgrade. Made then, a hook for removal
// would clean up the very release that it came with.
func (o object) installed(skipped []string) (bool, error) {
	hooks := strings.FieldsFunc(strings.ToLower(text(o.manifest, "metadata", "annotations", "helm.sh/hook")), func(r rune) bool {
		return r == ',' || r == ' ' || r == '\n'
	})
	if len(hooks) == 0 {
		return true, nil
	}
	hooks = slices.DeleteFunc(hooks, func(hook string) bool { return among(askedHooks, hook) || slices.Contains(skipped, hook) })
	switch {
	case len(hooks) == 0:
		return false, nil
	case slices.ContainsFunc(hooks, func(hook string) bool { return among(installHooks, hook) }):
		return true, nil
	case among(deleteHooks, hooks[0]):
		return false, faultAt(o.line, "this is a %s hook, which loam does not run; to do without it, add the option skip_hooks = [%[1]q]",
			hooks[0])
	}
	return false, faultAt(o.line, "the annotation helm.sh/hook of this object names no hook of Helm's; check its spelling")
}
