// Package validate checks a configuration against its providers' schemas and validators, whatever its inputs and state.
package validate

import (
	"context"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
	"github.com/loam-iac/loam/internal/provider/provisioner"
	"github.com/loam-iac/loam/internal/provider/schema"
)

type validator struct {
	*session.Session
}

// Run evaluates every block once, with variables, resources and modules unknown. The program must have compiled.
func Run(ctx context.Context, in session.Input) hcl.Diagnostics {
	var v validator
	var ev *eval.Evaluator
	v.Session, ev = session.Start(ctx, in, session.Validating, eval.Options{Reader: eval.Validation{}}, v.resource)
	ev.Walk()
	for tree := range in.Program.Tree.All() {
		ev.Report(checkProviderKeys(tree))
	}
	return v.Close()
}

func (v *validator) resource(in *eval.Instance) eval.Result {
	in.Demand()
	served := eval.Served{Addr: addr.ProviderInstance{ProviderConfig: addr.ProviderConfig{Provider: in.Source}}}
	subject, ok := v.Subject(in.Scope, in.Addr, served, in.Config.Range)
	if !ok || !in.Evaluable() {
		return eval.Result{}
	}
	if in.Config.Borrowed {
		return eval.Result{Value: in.Unknown()}
	}
	if arguments, ok := session.Decode(in, subject.Schema); ok {
		v.ask(in, session.Prepared{Subject: subject, Config: arguments})
	}
	self := in.Unknown()
	session.Preconditions(in)
	session.Postconditions(in, self)
	for _, p := range in.Config.Provisioners {
		arguments, _, diags := session.DecodeProvisioner(p, in.WithSelf(self))
		if !in.Report(diags) {
			continue
		}
		arguments, _, _ = value.Unmark(arguments)
		if err := provisioner.Check(p.Type, arguments); err != nil {
			in.Report(diag.Error(&p.Range, "Invalid provisioner", "%s.", err))
		}
	}
	v.lifecycle(in, subject.Schema.Block)
	return eval.Result{Value: self}
}

func (v *validator) ask(in *eval.Instance, p session.Prepared) {
	var err error
	p.Provider, err = v.Providers.Shared(v.Ctx, in.Source)
	if !v.Available(in.Scope, in.Source, err) {
		return
	}
	if in.Addr.Mode != addr.List {
		v.TellOf(in, p.Validate(p.Config))
	} else if search, ok := session.Search(in, p.Config); ok {
		v.TellOf(in, p.ValidateList(search))
	}
}

func (v *validator) lifecycle(in *eval.Instance, block *schema.Block) {
	r := in.Config
	session.Flag(in.Scope, "create_before_destroy", r.CreateBeforeDestroy, false)
	session.Flag(in.Scope, "prevent_destroy", r.PreventDestroy, false)
	session.Flag(in.Scope, "destroy", r.Destroy, true)
	for _, trigger := range r.Triggers {
		session.Flag(in.Scope, "condition", trigger.Condition, true)
	}
	for _, expr := range r.ReplaceTriggeredBy {
		// The peers take an attribute that is not there for one that does not change.
		_, diags := bound.Value(expr, in.Context())
		in.Report(diag.Soften(diags))
	}
	for _, t := range r.IgnoreChanges {
		if !in.Report(diag.Errors(block.CheckTraversal(t))) {
			continue
		}
		if attr := block.Attributes[ref.StepName(t[0])]; attr != nil && !attr.Optional && !attr.Required {
			in.Report(diag.Warning(t.SourceRange().Ptr(), "ignore_changes has no effect here",
				"Only the provider sets %s, so the configuration has no change to it that could be ignored.", ref.StepName(t[0])))
		}
	}
}

// checkProviderKeys holds each use of a provider configuration to having a key if, and only if, that has for_each.
func checkProviderKeys(tree *config.Tree) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for _, r := range tree.Resources {
		if r.Members != nil {
			continue
		}
		binding, problem := tree.Bind(r.Provider)
		repeated := binding.Block != nil && binding.Block.ForEach != nil
		if problem == nil && repeated != (binding.Key != nil) {
			diags = append(diags, diag.Error(&r.Provider.Range, "Invalid provider reference",
				"A provider configuration takes a key in brackets if it has for_each, and only then.")...)
		}
	}
	return diags
}
