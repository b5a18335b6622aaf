// Package encryption seals state, journals and plan files as an `encryption` block says, in OpenTofu's format.
package encryption

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/diag"
	"github.com/loam-iac/loam/internal/settings"
)

// EnvVar holds the body of an encryption block, in HCL or JSON, which overrides the configuration's.
const EnvVar = "TF_ENCRYPTION"

// Config is the ciphers of one configuration. A nil Config, like a nil Cipher, encrypts nothing.
type Config struct {
	state, plan, remoteDefault *Cipher
	remotes                    map[string]*Cipher
}

// Load reads the block's body, which may be nil, and the text of EnvVar. evaluate gives the values of expressions
// that use variables and locals. No key is derived or fetched until it is needed, and then under ctx, less its cancellation.
func Load(ctx context.Context, body hcl.Body, env string, evaluate settings.Evaluate) (*Config, hcl.Diagnostics) {
	env = strings.TrimSpace(strings.TrimPrefix(env, "\ufeff"))
	if body == nil && env == "" {
		return nil, nil
	}
	r := &reader{evaluate: evaluate, blocks: map[string]*block{}, targets: map[string]*target{}}
	if body != nil {
		r.read(body)
	}
	if env != "" {
		file, diags := parseEnv([]byte(env))
		if r.diags = append(r.diags, diags...); !diags.HasErrors() {
			r.read(file.Body)
		}
	}
	if r.diags.HasErrors() {
		return nil, r.diags
	}
	b := &builder{ctx: context.WithoutCancel(ctx), blocks: r.blocks, keys: map[string]*key{}}
	c := &Config{remotes: map[string]*Cipher{}}
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		cipher, diags := b.cipher(r.targets[name])
		r.diags = append(r.diags, diags...)
		switch name {
		case "state":
			c.state = cipher
		case "plan":
			c.plan = cipher
		case "default":
			c.remoteDefault = cipher
		default:
			c.remotes[strings.TrimPrefix(name, remoteBlock+".")] = cipher
		}
	}
	if r.diags.HasErrors() {
		return nil, diag.Tidy(r.diags)
	}
	return c, r.diags
}

func parseEnv(text []byte) (*hcl.File, hcl.Diagnostics) {
	if text[0] == '{' {
		return hcljson.Parse(text, EnvVar)
	}
	return hclsyntax.ParseConfig(text, EnvVar, hcl.InitialPos)
}

// State is the cipher of state, its backup and its journal.
func (c *Config) State() *Cipher { return cmp.Or(c, &Config{}).state }

// Plan is the cipher of plan files.
func (c *Config) Plan() *Cipher { return cmp.Or(c, &Config{}).plan }

// Remote is the cipher for a terraform_remote_state instance, which a remote_state_data_source block names as NAME or
// MODULE.NAME, with or without keys.
func (c *Config) Remote(in addr.Instance) *Cipher {
	if c == nil {
		return nil
	}
	var keyed, unkeyed string
	for _, step := range in.Module.Steps() {
		keyed, unkeyed = keyed+step.Name+step.Key.String()+".", unkeyed+step.Name+"."
	}
	long := strings.TrimPrefix(in.Module.String()+".", ".")
	for _, suffix := range []string{in.Key.String(), ""} {
		for _, prefix := range []string{keyed, long, strings.TrimPrefix(long, "module."), unkeyed} {
			if cipher, ok := c.remotes[prefix+in.Name+suffix]; ok {
				return cipher
			}
		}
	}
	return c.remoteDefault
}

// builder resolves the references between blocks.
type builder struct {
	ctx    context.Context
	blocks map[string]*block
	// keys has a nil entry while that key's chain is being followed.
	keys map[string]*key
}

func invalid(at hcl.Range, detail string, args ...any) hcl.Diagnostics {
	return diag.Error(&at, "Invalid encryption settings", detail, args...)
}

func (b *builder) find(family, name string, from hcl.Range) (*block, hcl.Diagnostics) {
	found := b.blocks[name]
	switch {
	case !strings.HasPrefix(name, family+"."):
		return nil, invalid(from, "This block needs a reference of the form %s.TYPE.NAME.", family)
	case found == nil:
		return nil, invalid(from, "Neither the encryption block nor %s declares %s.", EnvVar, name)
	}
	return found, nil
}

func (b *builder) cipher(t *target) (*Cipher, hcl.Diagnostics) {
	if t.method == "" && len(t.fallbacks) == 0 && !t.enforced {
		return nil, nil
	}
	if t.method == "" {
		return nil, invalid(t.at, "Encryption is called for here, but no method is set. Set one in this block or in %s.", EnvVar)
	}
	c := &Cipher{}
	for _, name := range append([]string{t.method}, t.fallbacks...) {
		m, diags := b.method(name, t.at)
		if diags.HasErrors() {
			return nil, diags
		}
		if m.key == nil && t.enforced {
			return nil, invalid(t.at, "Encryption is enforced, so %s cannot be used, even as a fallback.", name)
		}
		c.methods = append(c.methods, m)
	}
	return c, nil
}

func (b *builder) method(name string, from hcl.Range) (m method, diags hcl.Diagnostics) {
	m.name = name
	found, diags := b.find("method", name, from)
	if diags.HasErrors() || found.kind == "unencrypted" {
		return m, diags
	}
	for _, text := range found.args.Strings("aad") {
		var octet byte
		if _, err := fmt.Sscan(text, &octet); err != nil {
			return m, invalid(found.at, "aad must be a list of numbers from 0 to 255.")
		}
		m.aad = append(m.aad, octet)
	}
	if m.key, diags = b.key(found.args.String("keys"), found.at); diags.HasErrors() {
		return m, diags
	}
	if n := m.key.source.length(); n != 16 && n != 24 && n != 32 {
		return m, invalid(found.at, "aes_gcm needs a key of 16, 24 or 32 bytes, and this one has %d.", n)
	}
	return m, nil
}

func (b *builder) key(name string, from hcl.Range) (*key, hcl.Diagnostics) {
	found, diags := b.find("key_provider", name, from)
	if diags.HasErrors() {
		return nil, diags
	}
	if k, seen := b.keys[name]; k != nil {
		return k, nil
	} else if seen {
		return nil, invalid(found.at, "The chain of %s leads back to itself.", name)
	}
	b.keys[name] = nil
	k := &key{label: cmp.Or(found.args.String("encrypted_metadata_alias"), name), opened: map[string][]byte{}}
	if chain := found.args.String("chain"); chain != "" {
		k.parent, diags = b.key(chain, found.at)
	}
	var err error
	if found.kind == "pbkdf2" {
		k.source, err = newPBKDF2(found.args)
	} else {
		k.source, err = newKMS(b.ctx, found.args)
	}
	if err != nil {
		diags = append(diags, invalid(found.at, "In %s, %s.", name, err)...)
	}
	if diags.HasErrors() {
		delete(b.keys, name)
		return nil, diags
	}
	for parent := k.parent; parent != nil; parent = parent.parent {
		if parent.label == k.label {
			diags = invalid(found.at, "Two key providers in this chain have the same encrypted_metadata_alias.")
		}
	}
	b.keys[name] = k
	return k, diags
}
