package resource

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
)

// Unprovisioned is the warning for an object that was made, and whose provisioners never began.
func Unprovisioned(at addr.Object) hcl.Diagnostics {
	return diag.Warning(nil, "Object is tainted",
		"The provisioners of %s have not run, so the next apply replaces it. To keep it, do their work by hand, and use `loam untaint`.",
		at)
}
