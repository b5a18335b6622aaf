package workdir

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/state/backend"
)

// checkDeclaredBackend refuses a folder that is set up for another state than loam.hcl gives it, as a copy of a root is.
func (d *Dir) checkDeclaredBackend(m *config.Module, t *backend.Type, saved Backend) hcl.Diagnostics {
	then, err := t.FromJSON(saved.Config)
	if err != nil || len(d.Declared.BackendConfig) == 0 {
		return nil // connecting reports settings that cannot be read
	}
	now, diags := d.Overlay(m, t, then, d.Declared.BackendConfig)
	if diags.HasErrors() {
		return diags
	}
	was, _ := t.Locate(d.Env, then, d.Workspace) // both have been converted
	is, _ := t.Locate(d.Env, now, d.Workspace)
	if was == is {
		return nil
	}
	return diag.Error(&m.Backend.Range, "Backend initialization required",
		`The backend_config in %s leads to another state than this folder was set up for. Run "loam init" with -migrate-state `+
			`to take the state along, or with -reconfigure to leave it where it is.`, loamfile.Name)
}

// Overlay gives a backend's settings with some values of -backend-config laid over them.
func (d *Dir) Overlay(m *config.Module, t *backend.Type, settings cty.Value, overrides []string) (cty.Value, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	for _, text := range overrides {
		layer, more := d.override(m, t, text)
		diags = append(diags, more...)
		if diags.HasErrors() {
			return cty.NilVal, diags
		}
		var err error
		settings, err = t.Convert(settings, layer)
		if err != nil {
			return cty.NilVal, append(diags, diag.Failure("Invalid -backend-config option", err)...)
		}
	}
	return settings, diags
}

// override reads one -backend-config. An empty one sets nothing, and so drops what an earlier init was given.
func (d *Dir) override(m *config.Module, t *backend.Type, text string) (cty.Value, hcl.Diagnostics) {
	key, given, pair := strings.Cut(text, "=")
	key = strings.TrimSpace(key)
	switch ty, known := t.Args[key]; {
	case text == "":
		return cty.EmptyObjectVal, nil
	case strings.Contains(key, "://"): // which is not quoted, as it may have a password
		return cty.NilVal, diag.Error(nil, "Invalid -backend-config option",
			"-backend-config takes KEY=VALUE or a file, and was given a URL. Put the name of its argument before it.")
	case !pair:
		if _, err := d.Env.Stat(text); err != nil {
			return cty.NilVal, diag.Error(nil, "Invalid -backend-config option",
				"-backend-config takes KEY=VALUE or a file, and there is no file %s.", text)
		}
		file, diags := d.Parser.File(text)
		if diags.HasErrors() {
			return cty.NilVal, diags
		}
		return t.Decode(file.Body, d.Evaluator(m))
	case !known || ty.IsPrimitiveType():
		return cty.ObjectVal(map[string]cty.Value{key: cty.StringVal(given)}), nil
	}
	expr, diags := config.ParseExpression([]byte(given), "-backend-config", hcl.InitialPos)
	if !diags.HasErrors() {
		if v, diags := bound.Constant(expr); !diags.HasErrors() {
			return cty.ObjectVal(map[string]cty.Value{key: v}), nil
		}
	}
	// The parser's own message could quote a credential.
	return cty.NilVal, diag.Error(nil, "Invalid -backend-config option",
		`The value of %s must be a constant expression, such as ["a"] or {k = "v"}.`, key)
}
