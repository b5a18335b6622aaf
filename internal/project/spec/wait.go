package spec

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/provider/kube"
)

// wait reads the extension that stands for a kube_object's block. The provider checks its values.
func (r *reader) wait(res *resource) *node {
	const summary = "Invalid wait"
	for key := range res.extensions.pairs {
		if key.text != kube.Wait && strings.EqualFold(key.text, kube.Wait) {
			r.fail(key, summary, "The extension %s of %s has no effect. Write wait, in small letters.", key.text, res.id)
		}
	}
	n := res.extensions.get(kube.Wait)
	switch {
	case n == nil, n.is(scalar) && n.value.RawEquals(cty.False):
		return nil
	case !res.isKube():
		r.fail(n, summary, "The extension wait is for Kubernetes resources. Take it out of %s.", res.id)
		return nil
	case n.null(), n.is(scalar) && n.value.RawEquals(cty.True):
		return &node{kind: mapping, line: n.line, column: n.column}
	}
	n = r.optional(n, mapping, kube.Wait)
	r.only(n, "The extension wait", kube.WaitArguments()...)
	for key, v := range n.pairs {
		if isReference(r.optional(v, scalar, key.text)) {
			r.fail(v, summary, "A reference is read only in attributes. Write the %s itself.", key.text)
		}
	}
	return n
}
