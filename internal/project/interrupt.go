package project

import (
	"runtime/debug"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/session"
)

// interruptible runs a phase that changes nothing. If an interrupt finds it in a long evaluation, waiting for that is a chore.
func interruptible[T any](in session.Input, name string, phase func(session.Input) (T, hcl.Diagnostics)) (T, hcl.Diagnostics) {
	type outcome struct {
		result T
		diags  hcl.Diagnostics
	}
	ended := make(chan outcome, 2)
	in.Stuck = func(closing hcl.Diagnostics) {
		ended <- outcome{diags: append(closing, diag.Error(nil, name+" was interrupted", "Nothing has been changed.")...)}
	}
	var running sync.WaitGroup
	in.Env.System.Chores.Add(running.Wait)
	running.Go(func() {
		defer func() {
			if problem := recover(); problem != nil {
				ended <- outcome{diags: diag.Panic(problem, debug.Stack(), "the configuration")}
			}
		}()
		result, diags := phase(in)
		ended <- outcome{result, diags}
	})
	o := <-ended
	return o.result, o.diags
}
