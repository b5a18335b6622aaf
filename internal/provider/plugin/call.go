package plugin

import (
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/plugin/wire"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// call gathers the diagnostics of one exchange about one type, so that its steps need no checks between them.
type call struct {
	*client
	*schema.Resource
	typeName string
	diags    hcl.Diagnostics
	// unanswered is set if a request went out and no reply came, so that nobody knows what the provider did.
	unanswered bool
}

func (c *client) about(mode addr.Mode, typeName string) *call {
	k := &call{client: c, Resource: c.catalog.Resource(mode, typeName), typeName: typeName}
	if k.Resource == nil {
		k.Resource = &schema.Resource{Block: &schema.Block{}}
		k.fail("Unknown type", "The provider %s has no %s type %q.", c.provider, mode, typeName)
	}
	return k
}

func (c *client) aboutProvider() *call {
	return &call{client: c, Resource: &schema.Resource{Block: c.catalog.config}, typeName: "the provider block"}
}

func (k *call) fail(summary, format string, args ...any) {
	k.diags = append(k.diags, diag.Error(nil, summary, format, args...)...)
}

func (k *call) invalid(format string, args ...any) {
	k.fail("Invalid answer from provider", "For %s, the provider %s %s. Report this to its maintainers.", k.typeName,
		k.provider, fmt.Sprintf(format, args...))
}

type response interface {
	proto.Message
	GetDiagnostics() []*wire.Diagnostic
}

// send makes the call, unless something has failed already, and says whether all is well.
func (k *call) send(ctx context.Context, name string, request proto.Message, answer response) bool {
	if k.diags.HasErrors() {
		return false
	}
	err := k.grpc.Invoke(ctx, k.method(name), request, answer)
	// gRPC gives the code Unknown to an error that the provider's own handler returned.
	k.unanswered = err != nil && status.Code(err) != codes.Unknown
	k.diags = append(k.diags, k.explain(ctx, name, err)...)
	k.diags = append(k.diags, diagnostics(answer.GetDiagnostics())...)
	if d, ok := answer.(interface{ GetDeferred() *wire.Deferred }); ok && d.GetDeferred() != nil {
		if provider.MayDefer(ctx) {
			k.diags = append(k.diags, provider.Deferral()...)
		} else {
			k.invalid("deferred its work, which loam had not allowed")
		}
	}
	return !k.diags.HasErrors()
}

func (c *connection) capabilities(ctx context.Context) *wire.ClientCapabilities {
	// Protocol 5 has neither computed blocks nor a place for planned private data.
	latest := c.protocol == 6
	return &wire.ClientCapabilities{
		WriteOnlyAttributesAllowed: true, DeferralAllowed: provider.MayDefer(ctx),
		StorePlannedPrivate: latest, ComputedBlocksAllowed: latest,
	}
}

func encode(v cty.Value, ty cty.Type) (*wire.DynamicValue, error) {
	if v.Type() == cty.NilType {
		v = cty.NullVal(ty)
	}
	data, err := msgpack.Marshal(value.SetsAsLists(v, ty))
	return &wire.DynamicValue{Msgpack: data}, err
}

// decode takes an absent value for null.
func decode(w *wire.DynamicValue, ty cty.Type) (v cty.Value, err error) {
	defer func() {
		// cty panics on a collection whose dynamic elements differ in type.
		if recover() != nil {
			v, err = cty.NilVal, fmt.Errorf("it is not a valid %s", ty.FriendlyName())
		}
	}()
	switch {
	case len(w.GetMsgpack()) > 0:
		v, err = msgpack.Unmarshal(w.Msgpack, ty)
	case len(w.GetJson()) > 0:
		v, err = value.FromJSON(w.Json, ty)
	default:
		return cty.NullVal(ty), nil
	}
	if err != nil {
		return cty.NilVal, err
	}
	if errs := v.Type().TestConformance(ty); len(errs) > 0 {
		return cty.NilVal, errs[0]
	}
	return v, nil
}

func (k *call) encodeAs(v cty.Value, b *schema.Block) *wire.DynamicValue {
	if k.diags.HasErrors() {
		return nil
	}
	w, err := encode(v, b.ImpliedType())
	if err != nil {
		k.fail("Cannot send a value to the provider", "A value for %s does not fit its schema: %s.", k.typeName, value.ErrorText(err))
	}
	return w
}

func (k *call) encode(v cty.Value) *wire.DynamicValue { return k.encodeAs(v, k.Block) }

func (k *call) encodeMeta(v cty.Value) *wire.DynamicValue {
	if k.catalog.meta == nil {
		return nil
	}
	return k.encodeAs(v, k.catalog.meta)
}

func (k *call) encodeIdentity(v cty.Value) *wire.ResourceIdentityData {
	if k.Identity == nil || v.IsNull() {
		return nil
	}
	return &wire.ResourceIdentityData{IdentityData: k.encodeAs(v, k.Identity)}
}

// decode gives cty.NilVal for a value of the wrong type.
func (k *call) decode(w *wire.DynamicValue, b *schema.Block) cty.Value {
	v, err := decode(w, b.ImpliedType())
	if err != nil {
		k.invalid("returned a value that does not fit its schema (%s)", value.ErrorText(err))
	}
	return v
}

func (k *call) decodeIdentity(w *wire.ResourceIdentityData) cty.Value {
	if k.Identity != nil && w.GetIdentityData() != nil {
		if v := k.decode(w.IdentityData, k.Identity); !v.IsNull() {
			return v
		}
	}
	return cty.NilVal
}

// object decodes a managed object. A write-only value in it is an error, and is dropped so that it cannot be stored.
func (k *call) object(w *wire.DynamicValue, private []byte, identity *wire.ResourceIdentityData) provider.Snapshot {
	v := k.decode(w, k.Block)
	if paths := k.Block.WriteOnlyPaths(v); len(paths) > 0 {
		k.invalid("returned a value for the write-only attribute %s", value.PathString(paths[0]))
		v = k.Block.NullWriteOnly(v)
	}
	return provider.Snapshot{Value: v, Private: private, Identity: k.decodeIdentity(identity)}
}

// settled is object for the calls that may not leave anything unknown.
func (k *call) settled(w *wire.DynamicValue, private []byte, identity *wire.ResourceIdentityData) provider.Snapshot {
	obj := k.object(w, private, identity)
	if !obj.Value.IsNull() && !value.Known(obj.Value) || !obj.Identity.IsNull() && !value.Known(obj.Identity) {
		k.invalid("described an existing object with unknown values")
	}
	return obj
}

func diagnostics(all []*wire.Diagnostic) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, w := range all {
		d := &hcl.Diagnostic{Severity: hcl.DiagError, Summary: w.Summary, Detail: w.Detail}
		if w.Severity == wire.Diagnostic_WARNING {
			d.Severity = hcl.DiagWarning
		}
		if path := pathOf(w.Attribute); len(path) > 0 {
			d.Extra = provider.AttributePath(path)
		}
		diags = append(diags, d)
	}
	return diags
}

func pathOf(w *wire.AttributePath) cty.Path {
	var path cty.Path
	for _, step := range w.GetSteps() {
		switch s := step.Selector.(type) {
		case *wire.AttributePath_Step_AttributeName:
			path = path.GetAttr(s.AttributeName)
		case *wire.AttributePath_Step_ElementKeyString:
			path = path.IndexString(s.ElementKeyString)
		case *wire.AttributePath_Step_ElementKeyInt:
			path = path.Index(cty.NumberIntVal(s.ElementKeyInt))
		default:
			return path
		}
	}
	return path
}
