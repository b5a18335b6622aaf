package kube

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/provider"
)

// Wait is the block that holds back an object's dependents until it is ready.
const Wait = "wait"

// DefaultTimeout bounds a wait or a watch that is given no limit.
const DefaultTimeout = "10m"

// WaitArguments are those of the block. Each is a string.
func WaitArguments() []string { return []string{"timeout", "condition", "field", "value"} }

var waitType = cty.Object(map[string]cty.Type{"timeout": cty.String, "condition": cty.String, "field": cty.String, "value": cty.String})

// ParseTimeout reads seconds or a duration. Zero stands for no limit.
func ParseTimeout(text string) (time.Duration, error) {
	_, err := strconv.Atoi(text)
	if err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("write a number of seconds, or a duration such as 5m")
	}
	return d, nil
}

// rule is what a wait block says. With no condition and no field, as in its zero value, the object's kind decides.
type rule struct {
	timeout time.Duration
	// condition is a type, and status the one that it must have.
	condition, status string
	// field is as it was written, and path its steps. If exact, it must equal value.
	field string
	path  []addr.Key
	exact bool
	value string
}

// ruleOf reads a wait block as far as it is known.
func ruleOf(wait cty.Value) (r rule, diags hcl.Diagnostics) {
	if wait.IsNull() {
		return r, nil
	}
	refuse := func(name, format string, args ...any) {
		diags = append(diags, provider.ErrorAt(cty.GetAttrPath(Wait).GetAttr(name), "Invalid wait", format, args...)...)
	}
	given := func(name string) bool { return attribute(wait, name).IsKnown() && !attribute(wait, name).IsNull() }
	timeout := DefaultTimeout
	if given("timeout") {
		timeout = text(wait, "timeout")
	}
	var err error
	r.timeout, err = ParseTimeout(timeout)
	if err != nil {
		refuse("timeout", "For the timeout, %s.", err)
	}
	if given("condition") {
		name, status, explicit := strings.Cut(text(wait, "condition"), "=")
		r.condition = strings.TrimSpace(name)
		r.status = cmp.Or(strings.TrimSpace(status), "True")
		if r.condition == "" || explicit && !isConditionStatus(strings.TrimSpace(status)) {
			refuse("condition", `Write the type of a condition, as in "Available", or one with its status, as in "Degraded=False".`)
		}
	}
	if given("field") {
		r.field = text(wait, "field")
		r.path = fieldPath(r.field)
		if r.path == nil {
			refuse("field", `Write the path of a field in the object, as in status.phase, status.addresses[0].value or data["tls.crt"].`)
		}
	}
	r.exact = given("value")
	r.value = text(wait, "value")
	if r.exact && attribute(wait, "field").IsNull() {
		refuse("value", "A value needs the field that is to have it.")
	}
	return r, diags
}

func isConditionStatus(s string) bool {
	return strings.EqualFold(s, "True") || strings.EqualFold(s, "False") || strings.EqualFold(s, "Unknown")
}

// fieldPath is nil for text that is no path.
func fieldPath(field string) (path []addr.Key) {
	expr, diags := hclsyntax.ParseExpression([]byte("object."+strings.TrimPrefix(field, ".")), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	steps, diags := hcl.AbsTraversalForExpr(expr)
	if diags.HasErrors() {
		return nil
	}
	for _, step := range steps[1:] {
		var key addr.Key
		var ok bool
		switch step := step.(type) {
		case hcl.TraverseAttr:
			key, ok = addr.StringKey(step.Name), true
		case hcl.TraverseIndex:
			key, ok = addr.StepKey(cty.IndexStep{Key: step.Key})
		}
		if !ok {
			return nil
		}
		path = append(path, key)
	}
	return path
}

// lacks says what an object does not have of the named condition and field, or is empty.
func (r rule) lacks(object fields) string {
	if r.condition != "" && !hasCondition(object, r.condition, r.status) {
		return fmt.Sprintf("its condition %s is not %s", r.condition, r.status)
	}
	switch v := fieldAt(object, r.path); {
	case r.path == nil:
	case r.exact && (v == nil || spelled(v) != r.value):
		return fmt.Sprintf("its %s is not %q", r.field, r.value)
	case !r.exact && isEmpty(v):
		return fmt.Sprintf("its %s is not set", r.field)
	}
	return ""
}

func fieldAt(v any, path []addr.Key) any {
	for _, key := range path {
		object, _ := v.(fields)
		list, _ := v.([]any)
		switch {
		case key.Kind == addr.StringKind:
			v = object[key.Str]
		case key.Int >= 0 && int(key.Int) < len(list):
			v = list[key.Int]
		default:
			return nil
		}
	}
	return v
}

func spelled(v any) string {
	if f, isFloat := v.(float64); isFloat {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return fmt.Sprint(v)
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case fields:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil || v == "" || v == false || v == int64(0)
}
