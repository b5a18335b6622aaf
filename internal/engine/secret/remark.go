package secret

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/state"
)

// Remark marks a value whole if any part of it holds a secret, since the parts that are too short to be known by their
// text may be of the same one. Unlike Mark, it is for a value that expressions are to take apart before it is shown.
func (s *Set) Remark(v cty.Value) cty.Value {
	if v == cty.NilVal || s.Paths(cty.TupleVal([]cty.Value{v}), nil) == nil { // within a tuple, its own keys count too
		return v
	}
	return v.Mark(value.Sensitive)
}

// RemarkObject is Remark for each attribute of an object. Its record may be nil.
func (s *Set) RemarkObject(r addr.Resource, object cty.Value, record *state.Record) cty.Value {
	object = Echoed(r, object, cty.NilVal)
	if record != nil {
		object = value.MarkPaths(object, record.Exposed, value.Sensitive)
	}
	depth := 1
	if ref.IsRemoteState(r) {
		depth = 2 // each output stands by itself
	}
	paths := s.Paths(object, nil)
	for i, path := range paths {
		paths[i] = path[:min(depth, len(path))]
	}
	return value.MarkPaths(object, paths, value.Sensitive)
}

// Echoed marks the output of a terraform_data object, which is a copy of its input, if that holds a secret on either
// side of a change. State and JSON lack this mark, as they do in the peers. The other side may be cty.NilVal.
func Echoed(r addr.Resource, v, other cty.Value) cty.Value {
	if r.Mode != addr.Managed || r.Type != "terraform_data" || !present(v) || v.IsMarked() || !secretInput(v) && !secretInput(other) {
		return v
	}
	if output := v.GetAttr("output"); !present(output) {
		return v
	}
	return value.MarkPaths(v, []cty.Path{cty.GetAttrPath("output")}, value.Sensitive)
}

func secretInput(v cty.Value) bool {
	return present(v) && v.Type().IsObjectType() && v.Type().HasAttribute("input") && value.Has(v.GetAttr("input"), value.Sensitive)
}

func present(v cty.Value) bool { return v != cty.NilVal && v.IsKnown() && !v.IsNull() }
