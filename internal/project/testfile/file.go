package testfile

import (
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/lang/config"
)

func (d *decoder) file(name string) *File {
	f := &File{Name: name, Declared: map[string]*config.Variable{}, Providers: map[config.ProviderName]*Provider{}}
	parsed, diags := d.parser.File(name)
	d.src = parsed.Bytes
	if !d.Add(diags) {
		return f
	}
	content := d.open(parsed.Body, "", slices.Concat(overrideBlocks,
		[]string{"test", "variables", "variable name", "provider name", "mock_provider name", "run name"})...)
	d.once(content.Blocks, "test", "variables")
	f.Overrides = d.overrides(content.Blocks)
	parallel := false
	for _, block := range content.Blocks.OfType("test") {
		parallel = d.Flag(d.open(block.Body, "parallel").Attributes["parallel"], false)
	}
	runs := map[string]bool{}
	for _, block := range content.Blocks {
		switch block.Type {
		case "variables":
			f.Variables = d.variables(block)
		case "variable":
			d.declare(f, block)
		case "provider", "mock_provider":
			d.provider(f, block)
		case "run":
			run := d.run(block, parallel)
			if runs[run.Name] {
				d.Fail(run.Range, "Duplicate run block", "This file has a run named %q already.", run.Name)
			}
			runs[run.Name] = true
			f.Runs = append(f.Runs, run)
		}
	}
	for _, run := range f.Runs {
		for _, passed := range run.Providers {
			if f.Providers[passed.InParent.ProviderName] == nil {
				d.Fail(passed.InParent.Range, "Provider configuration is missing",
					"%s has no provider or mock_provider block for %s.", path.Base(name), passed.InParent.ProviderName)
			} else if passed.InParent.Key != nil {
				d.Fail(passed.InParent.Range, "Provider instance in a run is not supported", "Pass the whole block, without a key.")
			}
		}
	}
	return f
}

func (d *decoder) declare(f *File, block *hcl.Block) {
	v, diags := config.DecodeVariable(block)
	d.Add(diags)
	if f.Declared[v.Name] != nil {
		d.Fail(v.Range, "Duplicate variable block", "This file declares %q already.", v.Name)
	}
	if len(v.Validations) > 0 {
		d.Fail(v.Validations[0].Range, "Validation in a test file is not supported", "Move the rule to the module's own variable.")
	}
	f.Declared[v.Name] = v
}

func (d *decoder) provider(f *File, block *hcl.Block) {
	// A provider block may not have a source, so a mock's is taken out first.
	plain := *block
	own := &hcl.BodyContent{}
	if block.Type == "mock_provider" {
		var diags hcl.Diagnostics
		own, plain.Body, diags = block.Body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "source"}}})
		d.Add(diags)
	}
	decoded, diags := config.DecodeProvider(&plain)
	if !d.Add(diags) {
		return
	}
	p := &Provider{Provider: decoded}
	if block.Type == "mock_provider" {
		p.Mock = d.mock(p.Body, own.Attributes["source"])
	} else if p.Version != "" {
		d.Fail(p.Range, "Version in a test's provider block is not supported", "Put the constraint in the module's required_providers.")
	}
	if f.Providers[p.ProviderName] != nil {
		d.Fail(p.Range, "Duplicate provider block", "This file configures or mocks %s already. Give one of the two an alias.",
			p.ProviderName)
	}
	f.Providers[p.ProviderName] = p
}
