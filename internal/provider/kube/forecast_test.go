package kube

import (
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/loam-iac/loam/internal/base/value"
)

func TestOnlyWhatMayChangeIsUnknown(t *testing.T) {
	const (
		service = `{'apiVersion': 'v1', 'kind': 'Service', 'metadata': {'name': 's', 'labels': {'a': 'one'}},
			'spec': {'type': 'LoadBalancer', 'ports': [{'port': 80}]}}`
		liveService = `{'apiVersion': 'v1', 'kind': 'Service', 'metadata': {'name': 's', 'labels': {'a': 'one'}},
			'spec': {'type': 'LoadBalancer', 'clusterIP': 'ip', 'ports': [{'port': 80, 'nodePort': 31000}]},
			'status': {'loadBalancer': {'ingress': [{'hostname': 'h'}]}}}`
		custom     = `{'apiVersion': 'x.io/v1', 'kind': 'X', 'metadata': {'name': 'x'}, 'spec': {'size': 'small'}}`
		liveCustom = `{'apiVersion': 'x.io/v1', 'kind': 'X', 'metadata': {'name': 'x', 'generation': 1}, 'spec': {'size': 'small'},
			'status': {'observedGeneration': 1}}`
		addressed = `{'apiVersion': 'x.io/v1', 'kind': 'X', 'metadata': {'name': 'x', 'generation': 1}, 'spec': {'size': 'small'},
			'status': {'observedGeneration': 1, 'conditions': [], 'addresses': [{'value': 'a'}], 'externalIPs': ['a'], 'url': '',
			'db': {'readerEndpoint': 'e', 'port': 5432, 'version': 'v'}, 'ownership': 'o', 'readyEndpoints': 2}}`
	)
	for _, c := range []struct {
		manifest, live string
		// edits are made in the manifest, and in the live object for the answer of a dry run, if there is one.
		edits         []string
		dryRun, waits bool
		want          string
	}{
		{service, liveService, []string{"one", "two"}, true, true, ""},
		{service, liveService, []string{"one", "two"}, false, true, "metadata.labels.a"},
		{service, liveService, []string{"80", "81", "31000", "32000"}, true, true, "spec.ports[0].nodePort"},
		{service, liveService, []string{"80", "81"}, false, true, "spec.ports[0]"},
		{service, liveService, []string{"LoadBalancer", "NodePort"}, false, false, "spec.ports spec.type status"},
		{custom, liveCustom, []string{"small", "large", "'generation': 1", "'generation': 2"}, true, false, "metadata.generation"},
		{custom, liveCustom, []string{"small", "large", "'generation': 1", "'generation': 2"}, true, true, "metadata.generation status"},
		{custom, liveCustom, []string{"small", "large"}, false, true, "metadata.generation spec.size status"},
		{custom, liveCustom, nil, false, true, ""},
		{
			custom, addressed, []string{"small", "large"}, false, true,
			"metadata.generation spec.size status.conditions status.db.version status.observedGeneration " +
				"status.ownership status.readyEndpoints status.url",
		},
	} {
		edit := strings.NewReplacer(c.edits...).Replace
		was := record{manifest: fromJSON(parsed(t, c.manifest)), object: fromJSON(parsed(t, c.live))}
		next := record{manifest: fromJSON(parsed(t, edit(c.manifest))), wait: cty.NullVal(waitType)}
		if c.waits {
			next.wait = cty.EmptyObjectVal
		}
		var answer *unstructured.Unstructured
		if c.dryRun {
			answer = &unstructured.Unstructured{Object: parsed(t, edit(c.live))}
		}
		planned := new(instance).forecast(was, next, answer, true)
		var unknown []string
		for path, v := range cty.DeepValues(planned) {
			if !v.IsKnown() {
				unknown = append(unknown, strings.TrimPrefix(value.PathString(path), "."))
			}
		}
		if got := strings.Join(unknown, " "); got != c.want {
			t.Errorf("%v, dry run %v, wait %v: %q is unknown", c.edits, c.dryRun, c.waits, got)
		}
		result := fromJSON(parsed(t, edit(c.live)))
		if got := pinned(planned, result); !value.Equal(got, result) {
			t.Errorf("%v: the apply gives %#v", c.edits, got)
		}
	}
}
