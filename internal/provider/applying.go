package provider

import "context"

type applyingKey struct{}

// WhileApplying marks the Plan that comes straight before an Apply, and gives it the object as the plan showed it.
// That lets a provider keep to what it found then, and not look again. A plugin is sent only the private data.
func WhileApplying(ctx context.Context, promised Snapshot) context.Context {
	return context.WithValue(ctx, applyingKey{}, promised)
}

// Applying reports whether the context comes from WhileApplying, and what that was given.
func Applying(ctx context.Context) (promised Snapshot, applying bool) {
	promised, applying = ctx.Value(applyingKey{}).(Snapshot)
	return promised, applying
}
