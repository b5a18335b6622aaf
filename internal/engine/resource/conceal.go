package resource

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// shortestSecret spares ordinary words: masking each "a" in a message would garble it, and tell the secret as well.
const shortestSecret = 4

// conceal masks the secrets of the arguments, and of any objects sent with them, in what their provider says.
// A provider gets no marks, and many quote what they refuse.
func (c Config) conceal(sch *schema.Resource, diags hcl.Diagnostics, beside ...Object) hcl.Diagnostics {
	if len(diags) == 0 {
		return diags
	}
	marked := slices.Concat(c.Sensitive, c.Ephemeral, sch.Block.WriteOnlyPaths(c.Value))
	return conceal(diags, append(beside, WithSecrets(sch, provider.Snapshot{Value: c.Value}, marked))...)
}

// concealStored is for a record whose schema is not at hand, so it masks each attribute that has a secret in it.
func concealStored(diags hcl.Diagnostics, record *state.Record) hcl.Diagnostics {
	var untyped ctyjson.SimpleJSONValue
	if len(diags) == 0 || untyped.UnmarshalJSON(record.Attrs) != nil {
		return diags
	}
	o := Object{Snapshot: provider.Snapshot{Value: untyped.Value}}
	for _, path := range record.Sensitive {
		o.Sensitive = append(o.Sensitive, path[:min(len(path), 1)])
	}
	return conceal(diags, o)
}

// Conceal masks the secrets on either side of a change in what a provider says of it.
func Conceal(c *plan.Change, diags hcl.Diagnostics) hcl.Diagnostics {
	return conceal(diags, Unmarked(c.Before, cty.NilVal, nil), Unmarked(c.After, cty.NilVal, nil))
}

func conceal(diags hcl.Diagnostics, objects ...Object) hcl.Diagnostics {
	if len(diags) == 0 {
		return diags
	}
	var secrets []string
	for _, o := range objects {
		secrets = append(secrets, o.secretTexts()...)
	}
	if secrets == nil {
		return diags
	}
	// The longest go first, or one that starts with another would be masked only in part.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "(sensitive value)")
	}
	masks := strings.NewReplacer(pairs...)
	return diag.Map(diags, func(d *hcl.Diagnostic) { d.Summary, d.Detail = masks.Replace(d.Summary), masks.Replace(d.Detail) })
}

// secretTexts spells the sensitive strings and numbers as a message might.
func (o Object) secretTexts() (texts []string) {
	for _, path := range o.Sensitive {
		secret, found := at(o.Value, path)
		if !found {
			continue
		}
		for _, v := range cty.DeepValues(secret) {
			switch {
			case !v.IsKnown() || v.IsNull():
			case v.Type() == cty.String:
				texts = append(texts, spellings(v.AsString())...)
				texts = append(texts, partsOfURL(v.AsString())...)
			case v.Type() == cty.Number:
				texts = append(texts, v.AsBigFloat().Text('f', -1))
			}
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < shortestSecret })
}

// spellings are a text as it is, in a URL or base64, and between quotes: Go's, and JSON's with and without its escapes for HTML.
func spellings(text string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	texts := []string{strings.TrimSpace(text), inner(strconv.Quote(text)), url.QueryEscape(text)}
	if len(text) >= shortestSecret {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(text)))
	}
	for _, html := range []bool{true, false} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(html)
		_ = encoder.Encode(text) // every string can be encoded
		texts = append(texts, inner(strings.TrimSpace(quoted.String())))
	}
	return texts
}

// partsOfURL are what a message may quote of a text that is an address, having left out or reordered the rest.
func partsOfURL(text string) []string {
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" || u.Host == "" {
		return nil
	}
	password, _ := u.User.Password()
	return []string{u.User.Username(), password, u.Hostname(), u.Path, u.EscapedPath(), u.RawQuery}
}
