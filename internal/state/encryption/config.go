// Package encryption seals state, journals and plan files as an `encryption` block says, in OpenTofu's format.
package encryption

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/sys"
)

// EnvVar holds the body of an encryption block, in HCL or JSON, which overrides the configuration's.
const EnvVar = "TF_ENCRYPTION"

// Config is the ciphers of one configuration. A nil Config, like a nil Cipher, encrypts nothing.
type Config struct {
	state, plan, remoteDefault *Cipher
	remotes                    map[string]*Cipher
}

// Load reads the block's body, which may be nil, and the text of EnvVar. evaluate gives the values of expressions
// that use variables and locals. No key is derived or fetched until it is needed. The end of ctx stops that only until the
// first Seal, since from then on there may be results to save.
func Load(ctx context.Context, env sys.Env, body hcl.Body, evaluate settings.Evaluate) (*Config, hcl.Diagnostics) {
	text := envText(env)
	if body == nil && text == "" {
		return nil, nil
	}
	r := &reader{evaluate: evaluate, blocks: map[string]*block{}, targets: map[string]*target{}}
	if body != nil {
		r.read(body)
	}
	if text != "" {
		file, diags := parseEnv([]byte(text))
		r.diags = append(r.diags, diags...)
		if !diags.HasErrors() {
			r.read(file.Body)
		}
	}
	if r.diags.HasErrors() {
		return nil, r.diags
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	b := &builder{ctx: life, persevere: context.AfterFunc(ctx, stop), env: env, blocks: r.blocks, keys: map[string]*key{}}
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

// Plan is the cipher of plan files. They hold the state, so its cipher stands in where they have none.
func (c *Config) Plan() *Cipher { return cmp.Or(cmp.Or(c, &Config{}).plan, c.State()) }

// CheckPlainPlan refuses a plan file that is not encrypted, if a plan block calls for that.
func (c *Config) CheckPlainPlan() error { return cmp.Or(c, &Config{}).plan.CheckPlain() }

// Remote is the cipher for a terraform_remote_state instance, which a remote_state_data_source block names as NAME or
// MODULE.NAME, with or without keys.
func (c *Config) Remote(in addr.Instance) *Cipher {
	if c == nil {
		return nil
	}
	var keyed, unkeyed string
	for _, step := range in.Module.Steps() {
		keyed = keyed + step.Name + step.Key.String() + "."
		unkeyed = unkeyed + step.Name + "."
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
