package workdir

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state"
)

// Locator finds the folder of a module call, and its version if it has one.
type Locator func(call addr.Module, source, constraint, parentDir string) (dir, version string, err error)

// Load reads the configuration, with the modules that are installed. The tree holds what could be loaded.
func (d *Dir) Load() (*config.Tree, hcl.Diagnostics) {
	return d.LoadWith(d.Root, modules.NewInstalled(d.Env, d.DataDir).Find)
}

// Under finds the modules of a configuration that was installed as if a call had named it, as a test's helper is.
func (locate Locator) Under(at addr.Module) Locator {
	return func(call addr.Module, source, constraint, parentDir string) (string, string, error) {
		return locate(at+"."+call, source, constraint, parentDir)
	}
}

// LoadHelper reads the module with which a test has made the objects of a state.
func (d *Dir) LoadHelper(h state.Helper) (*config.Tree, hcl.Diagnostics) {
	installed := Locator(modules.NewInstalled(d.Env, d.DataDir).Find)
	return d.LoadWith(h.Dir, installed.Under(h.Call))
}

// LoadWith reads the configuration whose root is in a folder.
func (d *Dir) LoadWith(dir string, locate Locator) (*config.Tree, hcl.Diagnostics) {
	return d.Parser.Load(dir, func(parent *config.Tree, call *config.Call) (config.Found, hcl.Diagnostics) {
		source, diags := d.earlyString(parent, "source", call.Source)
		constraint, more := d.earlyString(parent, "version", call.Version)
		diags = append(diags, more...)
		if diags.HasErrors() {
			return config.Found{}, diags
		}
		dir, _, err := locate(parent.Path.Child(call.Name), source, constraint, parent.Dir)
		if err != nil {
			diags = append(diags, diag.Map(diag.Failure("Module is not available", err), func(d *hcl.Diagnostic) {
				d.Subject = &call.Range
			})...)
		}
		return config.Found{Dir: dir, Source: source, Version: constraint}, diags
	})
}

func (d *Dir) earlyString(tree *config.Tree, name string, expr hcl.Expression) (string, hcl.Diagnostics) {
	if expr == nil {
		return "", nil
	}
	v, diags := d.Early().Value(tree, expr)
	if diags.HasErrors() {
		return "", diags
	}
	refuse := func(why string) (string, hcl.Diagnostics) {
		return "", append(diags, diag.Error(expr.Range().Ptr(), "Invalid module "+name, "A module's %s %s.", name, why)...)
	}
	v, err := value.Convert(v, cty.String)
	switch {
	case err != nil || v.IsNull() && name == "source":
		return refuse("must be a string")
	case v.IsMarked():
		return refuse("is shown and stored, so it cannot be sensitive or ephemeral")
	case !v.IsKnown():
		return refuse("must be known before planning")
	case v.IsNull():
		return "", diags
	}
	return v.AsString(), diags
}
