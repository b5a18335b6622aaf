package kube

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
)

// Nothing says which parts of a status a controller is about to change. Addresses seldom do, and their readers, such as DNS records,
// are costly to replace. So a plan counts on them, and the wait checks that it was right.

// namesAddress goes by the last words of a field's name, as in readerEndpoint or externalIPs.
func namesAddress(name string) bool {
	endings := []string{
		"loadbalancer", "address", "addresses", "host", "hostname", "dnsname", "fqdn", "endpoint", "url", "uri", "ip", "port",
	}
	for i, letter := range name {
		rest := strings.ToLower(name[i:])
		beginsWord := i == 0 || unicode.IsUpper(letter) || name[i-1] == '_'
		if beginsWord && (slices.Contains(endings, rest) || slices.Contains(endings, strings.TrimSuffix(rest, "s"))) {
			return true
		}
	}
	return false
}

// onlyAddresses is a status in which all else is unknown. It is unknown as a whole if it has no address.
func onlyAddresses(status cty.Value) cty.Value {
	if !isMapping(status) {
		return cty.DynamicVal
	}
	attrs := attributesOf(status)
	found := false
	for name, v := range attrs {
		if !isAddressField(name, v) {
			attrs[name] = onlyAddresses(v)
		}
		found = found || attrs[name].IsKnown()
	}
	if !found {
		return cty.DynamicVal
	}
	return cty.ObjectVal(attrs)
}

// isAddressField tells an address from its absence, and from a count or a flag such as readyEndpoints.
func isAddressField(name string, v cty.Value) bool {
	if !namesAddress(name) || !value.Known(v) {
		return false
	}
	return hasText(v) || v.Type() == cty.Number && strings.HasSuffix(strings.ToLower(name), "port") && !v.RawEquals(cty.Zero)
}

func hasText(v cty.Value) bool {
	return text(v) != "" || slices.ContainsFunc(value.AppendEntries(nil, v), func(e value.Entry) bool { return hasText(e.Value) })
}

func isMapping(v cty.Value) bool { return v.IsKnown() && !v.IsNull() && value.Keyed(v.Type()) }

// moved names the known parts of a planned value that have turned out otherwise.
func moved(path string, planned, live cty.Value) (paths []string) {
	switch {
	case value.Known(planned) && !planned.IsNull() && !isMapping(planned):
		if !value.Equal(planned, live) {
			return []string{path}
		}
	case isMapping(planned):
		attrs := attributesOf(planned)
		for _, name := range slices.Sorted(maps.Keys(attrs)) {
			paths = append(paths, moved(path+"."+name, attrs[name], attribute(live, name))...)
		}
	}
	return paths
}
