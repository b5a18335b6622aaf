package diag

import (
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/spawn"
)

const framesShown = 6

// Panic reports a fault of loam's own, met while working on something. It leaves out the panic's message
// unless the runtime wrote it, since a library's message may quote a secret.
func Panic(problem any, stack []byte, workingOn string) hcl.Diagnostics {
	if passed, ok := problem.(*spawn.Panic); ok {
		problem, stack = passed.Problem, passed.Stack
	}
	what := fmt.Sprintf("a panic of type %T", problem)
	if err, ok := problem.(runtime.Error); ok {
		what = err.Error()
	}
	_, after, _ := strings.Cut(string(stack), "\npanic(")
	places := regexp.MustCompile(`[\w@.-]+/\w+\.go:\d+`).FindAllString(after, framesShown)
	return Error(nil, "Internal error",
		"loam met %s while working on %s. This is a bug in loam; please report it with these places:\n\n  %s", what,
		workingOn, strings.Join(places, "\n  "))
}

// Guard gives the diagnostics of some work or, if that panics, Panic's.
func Guard(workingOn string, work func() hcl.Diagnostics) (diags hcl.Diagnostics) {
	defer func() {
		if problem := recover(); problem != nil {
			diags = Panic(problem, debug.Stack(), workingOn)
		}
	}()
	return work()
}
