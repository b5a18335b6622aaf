package rollout

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/twin"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project"
	"github.com/loam-iac/loam/internal/project/estate"
	"github.com/loam-iac/loam/internal/project/loamfile"
	"github.com/loam-iac/loam/internal/project/outfile"
	"github.com/loam-iac/loam/internal/project/planfile"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/encryption"
)

// Save writes Bytes to a file, unless a root needs that file.
func (p *Plan) Save(e *estate.Estate, path string, mask func(string) string) hcl.Diagnostics {
	guard := outfile.Guard{Env: e.Env}
	for _, r := range e.Roots {
		guard.Dirs = append(guard.Dirs, r.Dir)
		if r.Place.Kind == "local" {
			guard.States = append(guard.States, filepath.Join(r.Place.Container, r.Place.Name))
		}
	}
	if err := guard.Check(path, outfile.Other); err != nil {
		return diag.Failure("Plan cannot be saved", err)
	}
	data, diags := p.Bytes(mask)
	if diags.HasErrors() {
		return diags
	}
	return diag.Failure("Plan cannot be saved", planfile.Write(e.Env, path, data))
}

// Bytes is the plan's file. Each root's part is sealed as that root's own plan would be. Mask hides the secrets in a text.
func (p *Plan) Bytes(mask func(string) string) ([]byte, hcl.Diagnostics) {
	saved := planfile.Estate{LeftOut: p.LeftOut, Unchecked: p.Unchecked, Messages: maskedMessages(p.Messages, mask)}
	for _, part := range p.Parts {
		root := part.Root
		root.Errors = maskedMessages(root.Errors, mask)
		if encrypts(part.Dir) {
			// The list of roots is not sealed, and the details of an error can quote what the root keeps from view.
			root.Errors = maskedMessages(root.Errors, func(string) string { return "" })
		}
		if part.Planned() {
			var diags hcl.Diagnostics
			root.File, diags = part.Saved.Bytes()
			if diags.HasErrors() {
				return nil, diag.Map(diags, func(d *hcl.Diagnostic) { d.Detail = "In the root " + part.Path + ": " + d.Detail })
			}
		}
		saved.Roots = append(saved.Roots, root)
	}
	data, err := planfile.EncodeEstate(saved)
	return data, diag.Failure("Plan cannot be saved", err)
}

func maskedMessages(messages []plan.Message, mask func(string) string) []plan.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Detail = mask(messages[i].Detail)
	}
	return messages
}

// encrypts errs on the side of yes, as it is also asked of a root whose settings cannot be read.
func encrypts(dir *workdir.Dir) bool {
	m, diags := dir.Parser.Settings(".")
	return m.Encryption != nil || dir.Env.Get(encryption.EnvVar) != "" || diags.HasErrors() && dir.Parser.Mentions(".", "encryption")
}

// Read opens a plan's file. Each root's part is opened with the keys of its folder. The diagnostics are the faults of the
// folders, which keep the plan from being applied but not from being shown.
func Read(ctx context.Context, opener *estate.Opener, data []byte) (*Plan, hcl.Diagnostics, error) {
	saved, err := planfile.DecodeEstate(data)
	if err != nil {
		return nil, nil, err
	}
	p := &Plan{LeftOut: saved.LeftOut, Unchecked: saved.Unchecked, Messages: saved.Messages, opener: opener}
	var faults hcl.Diagnostics
	var trees []*config.Tree
	for _, root := range saved.Roots {
		part := &Part{Root: root}
		p.Parts = append(p.Parts, part)
		var diags hcl.Diagnostics
		part.Dir, diags = opener.Open(root.Path)
		if !root.Planned() {
			continue
		}
		part.Saved, err = project.ReadSaved(ctx, part.Dir, root.File)
		if err != nil {
			return nil, nil, fmt.Errorf("the part of the root %s: %w", root.Path, err)
		}
		part.File = nil
		part.Plan().Folder = twin.Folder(part.Dir.Env.Dir)
		trees = append(trees, part.Saved.Tree)
		if _, err := opener.Env.Stat(root.Path); err != nil {
			diags = diag.Error(nil, "Root is not here", "There is no folder %s. Apply the plan in the folder that it was made in.",
				root.Path)
		} else if part.Dir.Declared.Skip {
			diags = diag.Error(nil, "Root is skipped", "The plan has the root %s, which %s now skips. Plan again.", root.Path,
				loamfile.Name)
		}
		faults = append(faults, diag.Errors(diags)...)
	}
	declared := estate.Variables(trees)
	for _, part := range p.Parts {
		part.Dir.Inputs.Elsewhere = declared
	}
	if len(p.LeftOut) == 0 && !p.Errored() {
		faults = append(faults, opener.CheckVariables(declared)...)
	} else {
		maps.Copy(declared, opener.Given()) // a root that has no part may be the one that declares them
	}
	p.orderTakers()
	p.findLateDeletes()
	return p, diag.Tidy(faults), nil
}
