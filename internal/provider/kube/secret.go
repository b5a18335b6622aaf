package kube

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/cloud/secretstore"
	"github.com/loam-iac/loam/internal/provider"
)

const (
	dataField       = "data"
	stringDataField = "stringData"
	// changedRef stands in state for a value that is no longer the store's, so that neither of the two is kept there.
	changedRef = secretstore.Prefix + "(changed)"
)

func encode(plain string) string { return base64.StdEncoding.EncodeToString([]byte(plain)) }

func decode(v any) string {
	encoded, _ := v.(string)
	plain, _ := base64.StdEncoding.DecodeString(encoded) // what is not base64 was refused by Validate
	return string(plain)
}

// secretPaths are the values of a Secret. Its keys stay readable.
func secretPaths(object cty.Value) (paths []cty.Path) {
	manifest := attribute(object, Manifest)
	if id, _ := identify(manifest); !id.isSecret() {
		return nil
	}
	for _, field := range []string{dataField, stringDataField} {
		data := attribute(manifest, field)
		if !data.IsKnown() {
			paths = append(paths, manifestPath(field))
		}
		for _, e := range value.AppendEntries(nil, data) {
			if data.Type().IsMapType() {
				paths = append(paths, manifestPath(field).IndexString(e.Key))
			} else {
				paths = append(paths, manifestPath(field, e.Key))
			}
		}
	}
	return paths
}

// validateSecret refuses what the server would refuse with a message that quotes the value.
func validateSecret(manifest cty.Value) (diags hcl.Diagnostics) {
	const summary = "Invalid Secret"
	for _, field := range []string{dataField, stringDataField} {
		data := attribute(manifest, field)
		if data.IsKnown() && !data.IsNull() && !value.Keyed(data.Type()) {
			return provider.ErrorAt(manifestPath(field), summary, "%s must be a map of strings.", field)
		}
		for _, e := range value.AppendEntries(nil, data) {
			if !e.Value.IsKnown() || e.Value.IsNull() {
				continue
			}
			if e.Value.Type() != cty.String {
				diags = append(diags, provider.ErrorAt(manifestPath(field, e.Key), summary,
					"The value of %q in %s must be a string. Put it in quotes.", e.Key, field)...)
			} else if _, err := base64.StdEncoding.DecodeString(e.Value.AsString()); err != nil && field == dataField {
				diags = append(diags, provider.ErrorAt(manifestPath(field, e.Key), summary,
					"The value of %q in data is not base64. Encode it, or move it to stringData.", e.Key)...)
			}
		}
	}
	return diags
}

// refs gives the references in a Secret, by key. As on the server, stringData has the last word.
func (p *instance) refs(manifest cty.Value) map[string]string {
	plain := map[string]string{}
	for _, e := range value.AppendEntries(nil, attribute(manifest, dataField)) {
		plain[e.Key] = decode(text(e.Value))
	}
	for _, e := range value.AppendEntries(nil, attribute(manifest, stringDataField)) {
		if !e.Value.IsNull() {
			plain[e.Key] = text(e.Value)
		}
	}
	maps.DeleteFunc(plain, func(_, v string) bool { return p.Secret == nil || !strings.HasPrefix(v, secretstore.Prefix) })
	return plain
}

// body is what is sent for a known manifest. A Secret's stringData goes into its data, since server-side apply cannot
// track a field that is never stored. After an error, the body holds the references that could not be read.
func (p *instance) body(ctx context.Context, id identity, manifest cty.Value) (body fields, failed error) {
	body, _ = toJSON(manifest).(fields)
	body = withoutServerFields(body)
	if !id.isSecret() {
		return body, nil
	}
	data := fields{}
	maps.Copy(data, member(body, dataField))
	for key, plain := range member(body, stringDataField) {
		data[key] = encode(fmt.Sprint(plain))
	}
	for key, ref := range p.refs(manifest) {
		if ref == changedRef {
			continue
		}
		if plain, err := p.Secret(ctx, ref); err != nil {
			failed = fmt.Errorf("the value of %q cannot be read: %w", key, err)
		} else {
			data[key] = encode(string(plain))
		}
	}
	p.secrets.add(data)
	delete(body, stringDataField)
	if len(data) > 0 {
		body[dataField] = data
	}
	return body, failed
}

// asWritten puts the values of a Secret from the server where its manifest has them, and leaves out the others.
// In place of a value that comes from a store, it says only whether that is still the wanted one.
func (p *instance) asWritten(manifest cty.Value, want, object fields) fields {
	stored := member(object, dataField)
	refs := p.refs(manifest)
	data := fields{}
	stringData := fields{}
	for key, wanted := range member(want, dataField) {
		v := stored[key]
		switch {
		case v == nil:
			continue
		case refs[key] != "" && v == wanted:
			v = encode(refs[key])
		case refs[key] != "":
			v = encode(changedRef)
		}
		// As text, other bytes would be normalised, and so might pass for the wanted ones.
		plain := decode(v)
		if !attribute(manifest, stringDataField, key).IsNull() && utf8.ValidString(plain) && cty.NormalizeString(plain) == plain {
			stringData[key] = plain
		} else {
			data[key] = v
		}
	}
	object = maps.Clone(object)
	object[dataField] = data
	object[stringDataField] = stringData
	return object
}
