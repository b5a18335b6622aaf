package spec

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/secretstore"
)

// The keys of a context that name the cluster.
const (
	KubeConfigContent = "KUBECONFIG_CONTENT"
	KubeConfigPath    = "KUBECONFIG_PATH"
)

// Context is what a document says of the way to its cluster and its clouds.
type Context struct {
	// Values has the keys that mean something. Where Secret says so, a value may be a ref://.
	Values map[string]string  `json:"context,omitempty"`
	Store  secretstore.Config `json:"secretStore,omitzero"`
	// KubeConfig is the path in the kubeConfig extension.
	KubeConfig string `json:"kubeConfig,omitempty"`
}

var (
	secretKeys = []string{KubeConfigContent, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "ALICLOUD_ACCESS_KEY", "ALICLOUD_SECRET_KEY", "VIETTEL_CLOUD_USER_TOKEN"}
	plainKeys  = []string{KubeConfigPath, "AWS_REGION", "ALICLOUD_REGION", "VIETTEL_CLOUD_CMP_URL", "VIETTEL_CLOUD_PROJECT_ID"}
)

// Secret reports whether the value of a key is to be read from the store.
func (c Context) Secret(key string) bool {
	return slices.Contains(secretKeys, key) && strings.HasPrefix(c.Values[key], secretstore.Prefix)
}

// part is what either the cluster or the Terraform providers need.
func (c Context) part(cluster bool) Context {
	part := Context{Values: map[string]string{}}
	for key, text := range c.Values {
		if (key == KubeConfigContent || key == KubeConfigPath) == cluster {
			if part.Values[key] = text; c.Secret(key) {
				part.Store = c.Store
			}
		}
	}
	if cluster {
		part.KubeConfig = c.KubeConfig
	}
	return part
}

// context leaves other keys alone: they are for the generators that wrote the document.
func (r *reader) context(top *node) Context {
	c := Context{Values: map[string]string{}, Store: r.secretStore(r.optional(top.get("secretStore"), mapping, "secretStore"))}
	values := r.optional(top.get("context"), mapping, "context")
	storeIsSound := !r.failed()
	for _, key := range slices.Concat(secretKeys, plainKeys) {
		if text := r.text(values, key); text != "" {
			c.Values[key] = text
		}
		if c.Secret(key) && storeIsSound {
			r.checkSecretRef(values.get(key), c.Values[key], c.Store)
		}
	}
	if c.Store.AWS != nil {
		c.Store.AWS.Region = cmp.Or(c.Store.AWS.Region, c.Values["AWS_REGION"])
	}
	return c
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
