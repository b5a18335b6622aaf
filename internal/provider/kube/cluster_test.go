package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/provider"
)

// A real server cannot be made to retire a built-in version in the middle of a test.
func TestObjectOutlivesItsVersion(t *testing.T) {
	const path = "/apis/policy/v1/namespaces/default/budgets/b"
	var deleted atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := map[string]string{
			"/api/v1":         `{"groupVersion": "v1"}`,
			"/apis/policy":    `{"versions": [{"groupVersion": "policy/v1"}]}`,
			"/apis/policy/v1": `{"groupVersion": "policy/v1", "resources": [{"name": "budgets", "kind": "Budget", "namespaced": true}]}`,
			path:              `{"apiVersion": "policy/v1", "kind": "Budget", "metadata": {"name": "b", "uid": "u"}}`,
		}[r.URL.Path]
		if !found || r.URL.Path == path && deleted.Swap(deleted.Load() || r.Method == http.MethodDelete) {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	p := New(Options{}).(provider.InProcess).New()
	if diags := p.Configure(t.Context(), cty.ObjectVal(map[string]cty.Value{"host": cty.StringVal(server.URL)})); diags.HasErrors() {
		t.Fatal(diags)
	}
	stored, _ := Recorded(fromJSON(fields{"apiVersion": "policy/v1beta1", "kind": "Budget", "metadata": fields{"name": "b"}}))

	read, diags := p.Read(t.Context(), provider.ReadRequest{Prior: provider.Object{Value: stored}})
	if read.Value.IsNull() || len(diags) != 1 || diags.HasErrors() {
		t.Errorf("got %#v, %v; want the object and a warning", read.Value, diags)
	}
	if _, diags := p.Apply(t.Context(), provider.ApplyRequest{Prior: stored}); diags != nil || !deleted.Load() {
		t.Errorf("it was not deleted: %v", diags)
	}
}
