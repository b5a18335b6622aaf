package kube

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"k8s.io/client-go/rest"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
)

// validName keeps a name from changing the path of a request. The server has the last word on the rest.
func validName(s string) bool { return len(rest.IsValidPathSegmentName(s)) == 0 }

func validAPIVersion(s string) bool {
	parts := strings.Split(s, "/")
	return len(parts) <= 2 && !slices.ContainsFunc(parts, func(part string) bool { return part == "" || !validName(part) })
}

func (p *instance) Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) hcl.Diagnostics {
	if mode != addr.Managed || typeName != Type {
		return p.Unsupported.Validate(ctx, mode, typeName, config)
	}
	const summary = "Invalid manifest"
	manifest := config.GetAttr(Manifest)
	if manifest.IsKnown() && (manifest.IsNull() || !value.Keyed(manifest.Type())) {
		return provider.ErrorAt(manifestPath(), summary,
			"A manifest is an object with apiVersion, kind and metadata. To read one from YAML text, use yamldecode.")
	}
	_, diags := ruleOf(attribute(config, Wait))
	for _, field := range []struct {
		names    []string
		valid    func(string) bool
		optional bool
	}{
		{[]string{"apiVersion"}, validAPIVersion, false}, {[]string{"kind"}, validName, false},
		{[]string{"metadata", "name"}, validName, false}, {[]string{"metadata", "namespace"}, validName, true},
	} {
		v := attribute(manifest, field.names...)
		path := manifestPath(field.names...)
		name := strings.Join(field.names, ".")
		switch {
		case !v.IsKnown():
		case !v.IsNull() && v.Type() != cty.String:
			diags = append(diags, provider.ErrorAt(path, summary, "%s must be a string. Put it in quotes.", name)...)
		case text(v) == "" && !field.optional:
			diags = append(diags, provider.ErrorAt(path, summary, "The manifest has no %s, which is needed to find the object.", name)...)
		case !field.valid(text(v)):
			diags = append(diags, provider.ErrorAt(path, summary, "Kubernetes has no %s of this form. Check its spelling.", name)...)
		}
	}
	if id, _ := identify(manifest); id.isSecret() {
		diags = append(diags, validateSecret(manifest)...)
	}
	return diags
}
