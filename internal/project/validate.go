package project

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/spec"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
)

// Validate checks a folder, with no state. It may be a module's. The document and the further check may be nil.
func Validate(ctx context.Context, dir *workdir.Dir, document *spec.Document, also func(*Run) hcl.Diagnostics) (diags hcl.Diagnostics) {
	root, _ := dir.Parser.Module(dir.Root) // the run gets the same module, and reports its faults
	root.AssumeAliases()
	run, diags := Open(ctx, dir, Options{Empty: true, Spec: document})
	if run == nil {
		return diags
	}
	defer func() { diags = append(diags, run.Close()...) }()
	diags = append(diags, checkBackendType(root.Backend)...)
	diags = append(diags, run.Validate(ctx)...)
	if also != nil {
		diags = append(diags, also(run)...)
	}
	return diags
}

// checkBackendType leaves the arguments alone, since -backend-config may give them.
func checkBackendType(b *config.Backend) hcl.Diagnostics {
	if b == nil {
		return nil
	}
	if err := catalog.CheckName(b.Type); err != nil {
		return diag.Error(&b.Range, "Unsupported backend type", "%s.", err)
	}
	return nil
}
