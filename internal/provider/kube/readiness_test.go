package kube

import (
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/json"
)

func parsed(t *testing.T, text string) (object fields) {
	t.Helper()
	err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &object)
	if err != nil {
		t.Fatal(text, err)
	}
	return object
}

func TestReadiness(t *testing.T) {
	const (
		job      = `'apiVersion': 'batch/v1', 'kind': 'Job', `
		balancer = `'apiVersion': 'v1', 'kind': 'Service', 'spec': {'type': 'LoadBalancer', 'clusterIP': '10.0.0.1'}, `
		custom   = `'apiVersion': 'x.io/v1', 'kind': 'X', 'metadata': {'generation': 2}, `
		failed   = `'status': {'conditions': [{'type': 'Failed', 'status': 'True'}]}`
	)
	for _, c := range []struct{ wait, object, want string }{
		{``, job + `'status': {'startTime': '2026-01-01T00:00:00Z', 'active': 1}`, "waits"},
		{``, job + `'status': {'conditions': [{'type': 'Complete', 'status': 'True'}]}`, "ready"},
		{``, job + failed, "failed"},
		{`'condition': 'Complete'`, job + failed, "failed"},
		{`'condition': 'Failed'`, job + failed, "ready"},
		{``, balancer + `'status': {'loadBalancer': {'ingress': [{}]}}`, "waits"},
		{``, balancer + `'status': {'loadBalancer': {'ingress': [{'ip': '192.0.2.1'}]}}`, "ready"},
		{``, `'apiVersion': 'v1', 'kind': 'Pod', 'status': {'phase': 'Failed'}`, "failed"},
		{``, custom + `'status': {'observedGeneration': 1}`, "waits"},
		{`'condition': 'Up'`, custom + `'status': {'conditions': [{'type': 'Up', 'status': 'True', 'observedGeneration': 1}]}`, "waits"},
		{`'condition': 'Down=false'`, custom + `'status': {'conditions': [{'type': 'Down', 'status': 'False'}]}`, "ready"},
		{`'condition': 'Down=False'`, custom + `'status': {}`, "waits"},
		{`'field': 'status.up'`, custom + `'status': {'up': true, 'observedGeneration': 1}`, "waits"},
		{`'field': 'status.up'`, custom + `'status': {'up': false}`, "waits"},
		{`'field': '.status.up', 'value': 'false'`, custom + `'status': {'up': false}`, "ready"},
		{`'field': 'status.a[1][\"b.c\"]', 'value': '3'`, custom + `'status': {'a': [{}, {'b.c': 3}]}`, "ready"},
		{`'field': 'status.a[2]'`, custom + `'status': {'a': [1, 2]}`, "waits"},
		{`'field': 'status.up', 'condition': 'Up'`, custom + `'status': {'up': true}`, "waits"},
	} {
		r, diags := ruleOf(fromJSON(parsed(t, "{"+c.wait+"}")))
		s := r.judge(parsed(t, "{"+c.object+"}"))
		if diags != nil || s.ready != (c.want == "ready") || s.failed != (c.want == "failed") {
			t.Errorf("%+v: got %+v, %v", c, s, diags)
		}
	}
}

func TestInvalidWaits(t *testing.T) {
	for _, wait := range []string{
		`'timeout': '-1s'`, `'timeout': ''`, `'condition': ''`, `'condition': 'Up=yes'`, `'value': 'x'`,
		`'field': ''`, `'field': 'a[*].b'`, `'field': '{.status}'`, `'field': 'a[1.5]'`, `'field': 'a[null]'`, `'field': 'a + 1'`,
	} {
		if _, diags := ruleOf(fromJSON(parsed(t, "{"+wait+"}"))); !diags.HasErrors() {
			t.Errorf("%s is taken", wait)
		}
	}
	unknown := cty.UnknownVal(cty.String)
	partial := cty.ObjectVal(map[string]cty.Value{"timeout": unknown, "field": unknown, "value": cty.StringVal("x")})
	if _, diags := ruleOf(partial); diags != nil {
		t.Error(diags)
	}
}
