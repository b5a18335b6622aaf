package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/plugin/wire"
	"github.com/loam-iac/loam/internal/value"
)

// Functions borrow a process only when they are called, and do so for as long as ctx lasts.
func (p *pkg) Functions(ctx context.Context, borrow provider.Borrow) (map[string]function.Function, error) {
	c, err := p.load(ctx, borrow)
	if err != nil {
		return nil, err
	}
	all := make(map[string]function.Function, len(c.functions))
	for name, w := range c.functions {
		var r schemaReader
		spec, result := r.signature(w)
		if r.err != nil {
			return nil, fmt.Errorf("the function %s of the provider %s: %w", name, p.Provider, r.err)
		}
		spec.Impl = func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			request := &wire.CallFunction_Request{Name: name}
			for i, arg := range args {
				param := spec.VarParam
				if i < len(spec.Params) {
					param = &spec.Params[i]
				}
				if !param.AllowUnknown && !value.Known(arg) {
					return cty.UnknownVal(result), nil
				}
				encoded, err := encode(arg, param.Type)
				if err != nil {
					return cty.NilVal, function.NewArgError(i, err)
				}
				request.Arguments = append(request.Arguments, encoded)
			}
			instance, release, err := borrow(ctx)
			if err != nil {
				return cty.NilVal, err
			}
			defer release()
			return instance.(*client).callFunction(ctx, request, result)
		}
		all[name] = function.New(spec)
	}
	return all, nil
}

func (r *schemaReader) signature(w *wire.Function) (*function.Spec, cty.Type) {
	parameter := func(p *wire.Function_Parameter) function.Parameter {
		return function.Parameter{
			Name: p.Name, Description: p.Description, Type: r.typeOf(p.Type),
			AllowNull: p.AllowNullValue, AllowUnknown: p.AllowUnknownValues, AllowDynamicType: true,
		}
	}
	result := r.typeOf(w.GetReturn().GetType())
	spec := &function.Spec{Description: cmp.Or(w.GetDescription(), w.GetSummary()), Type: function.StaticReturnType(result)}
	for _, p := range w.GetParameters() {
		spec.Params = append(spec.Params, parameter(p))
	}
	if p := w.GetVariadicParameter(); p != nil {
		spec.VarParam = new(parameter(p))
	}
	return spec, result
}

func (c *client) callFunction(ctx context.Context, request *wire.CallFunction_Request, result cty.Type) (cty.Value, error) {
	var answer wire.CallFunction_Response
	if diags := c.invoke(ctx, "CallFunction", request, &answer); diags != nil {
		return cty.NilVal, plainError(diags)
	}
	if failure := answer.Error; failure != nil {
		err := errors.New(failure.Text)
		if i := failure.FunctionArgument; i != nil && *i >= 0 && *i < int64(len(request.Arguments)) {
			err = function.NewArgError(int(*i), err)
		}
		return cty.NilVal, err
	}
	v, err := decode(answer.Result, result)
	if err != nil {
		return cty.NilVal, fmt.Errorf("the provider's result does not have the declared type: %s", value.ErrorText(err))
	}
	return v, nil
}
