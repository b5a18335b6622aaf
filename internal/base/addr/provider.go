package addr

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"golang.org/x/net/idna"
)

// The public registries. Each peer gives its own to a source address that names no host.
const (
	DefaultHost   = "registry.opentofu.org"
	TerraformHost = "registry.terraform.io"
)

// Provider is a provider's source address. Host is empty between reading a source that names none and choosing one for it.
type Provider struct {
	Host, Namespace, Type string
}

// The providers that are part of loam.
var (
	BuiltinTerraform = Provider{"terraform.io", "builtin", "terraform"}
	BuiltinKube      = Provider{"terraform.io", "builtin", "kube"}
)

// IsBuiltin reports whether the provider needs no installing.
func (p Provider) IsBuiltin() bool { return p.Host == "terraform.io" && p.Namespace == "builtin" }

func (p Provider) String() string {
	if p.Host == "" {
		return p.Short()
	}
	host := p.Host
	if name, _, _ := strings.Cut(host, ":"); strings.Contains(name, "xn--") { // an address may not spell its host in Punycode
		if spelled, err := idna.Lookup.ToUnicode(name); err == nil {
			host = spelled + host[len(name):]
		}
	}
	return host + "/" + p.Short()
}

// Short is the address without its host.
func (p Provider) Short() string { return p.Namespace + "/" + p.Type }

// Compare orders providers by their text.
func (p Provider) Compare(o Provider) int { return strings.Compare(p.String(), o.String()) }

// ParseProvider reads [[HOST/]NAMESPACE/]TYPE. The namespace defaults to hashicorp, and an absent host stays empty.
func ParseProvider(s string) (Provider, error) {
	parsed, err := parseSource(s)
	if err != nil || !utf8.ValidString(s) {
		return Provider{}, fmt.Errorf("%q is not a provider address: write [HOST/]NAMESPACE/TYPE in letters, digits and inner dashes. "+
			"A namespace may have inner underscores too", s)
	}
	p := Provider{Namespace: parsed.Namespace, Type: parsed.Type}
	switch strings.Count(s, "/") {
	case 0:
		p.Namespace = "hashicorp"
	case 2:
		p.Host = parsed.Hostname.String()
	}
	return p, nil
}

// parseSource lets a namespace have inner underscores, which the library refuses. It judges what lies between them.
func parseSource(s string) (tfaddr.Provider, error) {
	parts := strings.Split(s, "/")
	at := len(parts) - 2
	if at < 0 || !strings.Contains(parts[at], "_") {
		return tfaddr.ParseProviderSource(s)
	}
	words := strings.Split(parts[at], "_")
	for i, word := range words {
		if word == "" && i > 0 && i < len(words)-1 {
			continue
		}
		normal, err := tfaddr.ParseProviderPart(word)
		if err != nil {
			return tfaddr.Provider{}, err
		}
		words[i] = normal
	}
	parts[at] = words[0]
	parsed, err := tfaddr.ParseProviderSource(strings.Join(parts, "/"))
	parsed.Namespace = strings.Join(words, "_")
	return parsed, err
}

// ProviderConfig names a provider block, or the empty one that stands in for a missing default.
type ProviderConfig struct {
	Module   Module
	Provider Provider
	Alias    string
}

// String is the address as state spells it.
func (c ProviderConfig) String() string {
	s := join(string(c.Module), "provider["+strconv.Quote(c.Provider.String())+"]")
	if c.Alias != "" {
		s += "." + c.Alias
	}
	return s
}

// ProviderInstance names one instance of a provider block; only for_each gives it a key.
type ProviderInstance struct {
	ProviderConfig
	Key Key
}

func (p ProviderInstance) String() string { return p.ProviderConfig.String() + p.Key.String() }

// ParseProviderInstance reads an address in the form that String writes.
func ParseProviderInstance(s string) (ProviderInstance, error) {
	bad := fmt.Errorf("%q is not the address of a provider configuration", s)
	r, err := readerOf(s)
	if err != nil {
		return ProviderInstance{}, bad
	}
	module := r.modules()
	name := r.name()
	source := r.key()
	if name != "provider" || source.Kind != StringKind || module != module.Module().Unkeyed() {
		return ProviderInstance{}, bad
	}
	provider, err := ParseProvider(source.Str)
	if err != nil {
		return ProviderInstance{}, err
	}
	p := ProviderInstance{ProviderConfig{module.Module(), provider, r.name()}, r.key()}
	if !r.done() {
		return ProviderInstance{}, bad
	}
	return p, nil
}
