package provider

import "context"

type applyingKey struct{}

// WhileApplying marks the Plan that comes straight before an Apply. The protocol has no place for that,
// but it spares an in-process provider the remote checks that the Apply itself will make.
func WhileApplying(ctx context.Context) context.Context {
	return context.WithValue(ctx, applyingKey{}, true)
}

// Applying reports whether the context comes from WhileApplying.
func Applying(ctx context.Context) bool { return ctx.Value(applyingKey{}) != nil }
