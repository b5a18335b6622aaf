package spec

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/loam-iac/loam/internal/secretstore"
)

func (res *resource) isSecret() bool { return res.isKind("v1", "Secret") }

// secretRef is the ref:// that a value of a Secret's data stands for, or empty.
func secretRef(n *node) string {
	if plain, err := base64.StdEncoding.DecodeString(n.String()); err == nil && strings.HasPrefix(string(plain), secretstore.Prefix) {
		return string(plain)
	}
	return ""
}

func (r *reader) secretRefs(d *Document, res *resource) {
	for _, v := range res.attributes.get("data").pairs {
		if ref := secretRef(v); ref != "" {
			r.checkSecretRef(v, ref, d.context.Store)
		} else if strings.HasPrefix(v.String(), secretstore.Prefix) {
			r.fail(v, "Invalid secret reference", "Like any value in a Secret's data, a ref:// is written in base64.")
		}
	}
	for _, v := range res.attributes.get("stringData").pairs {
		if strings.HasPrefix(v.String(), secretstore.Prefix) {
			r.warn(v, "ref:// is plain text here", "%s gets this text itself. To read the secret store, put it in data, in base64.", res.id)
		}
	}
}

func (r *reader) checkSecretRef(at *node, ref string, store secretstore.Config) {
	if _, err := secretstore.Parse(ref); err != nil {
		r.fail(at, "Invalid secret reference", "This is not a reference to a secret: %s.", err)
	} else if store.Empty() {
		r.fail(at, "No secret store", "%s needs a store to be read from. Name one in secretStore.", strings.TrimSpace(ref))
	}
}

func (r *reader) secretStore(n *node) (c secretstore.Config) {
	const summary = "Invalid secretStore"
	r.only(n, "secretStore", "provider")
	var chosen *node
	for name, settings := range r.optional(n.get("provider"), mapping, "provider").pairs {
		if settings.null() {
			continue
		}
		if chosen != nil {
			r.fail(name, summary, "A Spec has one secret store, and this one has both %s and %s.", chosen.text, name.text)
		}
		switch chosen, settings = name, r.optional(settings, mapping, name.text); name.text {
		case "vault":
			c.Vault = r.vault(name, settings)
		case "aws":
			r.only(settings, "aws", "region", "profile")
			c.AWS = &secretstore.AWS{Region: r.text(settings, "region"), Profile: r.text(settings, "profile")}
		case "fake":
			c.Fake = r.fake(settings)
		default:
			r.fail(name, "Unsupported secret store", "loam cannot read the store %q. It reads aws, vault and fake.", name.text)
		}
	}
	return c
}

func (r *reader) vault(name, n *node) *secretstore.Vault {
	r.only(n, "vault", "server", "path", "version")
	v := &secretstore.Vault{Server: r.text(n, "server"), Path: r.text(n, "path"), Version: r.text(n, "version")}
	if u, err := url.Parse(v.Server); err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" {
		r.fail(cmp.Or(n.get("server"), name), "Invalid secretStore", "vault needs a server, such as https://vault.example.com:8200.")
	}
	if v.Version != "" && v.Version != "v1" && v.Version != "v2" {
		r.fail(n.get("version"), "Invalid secretStore", "The version of vault's engine is v1 or v2.")
	}
	return v
}

func (r *reader) fake(n *node) *secretstore.Fake {
	r.only(n, "fake", "data")
	fake := &secretstore.Fake{Secrets: map[secretstore.Secret]string{}}
	for _, entry := range cmp.Or(r.optional(n.get("data"), list, "data"), &node{}).items {
		r.only(entry, "An entry of the fake store", "key", "value", "version")
		secret := secretstore.Secret{Name: r.text(entry, "key"), Version: r.text(entry, "version")}
		if fake.Secrets[secret] = r.text(entry, "value"); secret.Name == "" {
			r.fail(entry, "Invalid secretStore", "An entry of the fake store is a mapping with a key and a value.")
		}
	}
	return fake
}
