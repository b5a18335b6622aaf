// Package loam plans and applies Terraform and OpenTofu configurations inside a Go program.
//
// [Open] gives a [Root]: one folder of configuration, with its own environment, variables and, if the program wishes, its own
// [Store] for the state. [Root.Plan] says what would change, and [Root.Apply] makes just those changes. [OpenEstate] does the
// same for many roots that read each other's outputs. Each call does what the loam command of that name does, with the same
// locks, journal and refusals. Plans, states and schemas are the types of github.com/hashicorp/terraform-json, and values are
// those of github.com/zclconf/go-cty.
//
// # Concurrency
//
// Any number of roots may be at work at once. One Root takes one call at a time, and answers another with [ErrBusy].
// No lock is held, and no provider runs, between calls.
//
// # Cancellation
//
// Cancelling a call's context is the command's first interrupt: nothing new is begun, providers are asked to stop, and the
// call returns once what was under way has ended and the state is stored and unlocked.
//
// # Errors
//
// A call that fails gives an [*Error], which has each [Diagnostic]. [errors.As] finds a [*LockedError], [*StaleError] or
// [*PanicError] in it, and [errors.Is] the error of the context or of the Store. Neither errors nor events hold sensitive values.
//
// # The process
//
// The package prints nothing, handles no signal, never exits, and leaves the working directory, the environment, the default
// logger and the garbage collector as they are. A panic in a run comes back as an error.
package loam
