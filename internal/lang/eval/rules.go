package eval

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/program"
)

// Check evaluates conditions and records how they came out. It reports false if one of them stops the scope.
func (s *Scope) Check(kind check.Kind, summary string, rules []*config.Rule, ctx *hcl.EvalContext) bool {
	if len(rules) == 0 || !s.Evaluable() {
		return true
	}
	ev := s.task.ev
	outcome := check.Instance{Status: check.Pass}
	ok := true
	for _, rule := range rules {
		status, message, diags := Judge(rule, ctx)
		outcome.Status = outcome.Status.Worse(status)
		if status == check.Fail && ev.Reader.enforces(kind) {
			outcome.Messages = append(outcome.Messages, message)
			diags = append(diags, s.failure(kind, summary, message, rule, ctx))
		}
		if ev.Reader.softens(kind) || kind == check.Block && status == check.Fail {
			diags = diag.Soften(diags)
		}
		ok = s.Report(diags) && ok
	}
	s.record(kind, outcome)
	return ok
}

// Unchecked records that the scope's conditions cannot be judged yet.
func (s *Scope) Unchecked(kind check.Kind) { s.record(kind, check.Instance{Status: check.Unknown}) }

func (s *Scope) record(kind check.Kind, outcome check.Instance) {
	outcome.Addr = s.cell.String()
	s.task.ev.Checks.Record(check.Subject{Kind: kind, Addr: s.cell.decl.String()}, outcome)
}

func (s *Scope) failure(kind check.Kind, summary, message string, rule *config.Rule, ctx *hcl.EvalContext) *hcl.Diagnostic {
	d := &hcl.Diagnostic{
		Severity: hcl.DiagError, Summary: summary, Detail: message,
		Subject: rule.Condition.Range().Ptr(), Expression: rule.Condition, EvalContext: ctx,
		Extra: diag.Label{Address: s.cell.String(), Condition: true},
	}
	if kind == check.Variable {
		declared := s.cell.decl.At
		d.Detail += fmt.Sprintf("\n\nThe rule is at %s:%d, in the variable at %s:%d.", rule.Range.Filename,
			rule.Range.Start.Line, declared.Filename, declared.Start.Line)
		d.Subject = s.task.ev.givenAt(s.cell.decl).Ptr()
	}
	return d
}

// givenAt is where a variable got its value, or else its declaration.
func (ev *Evaluator) givenAt(d *program.Decl) hcl.Range {
	if d.Expr != nil {
		return d.Expr.Range()
	}
	if d.Module.Call == nil && ev.Inputs != nil {
		if input, given := ev.Inputs(d.Variable); given && input.Range != nil {
			return *input.Range
		}
	}
	return d.At
}

// Judge evaluates a condition, and gives its message if it fails.
func Judge(rule *config.Rule, ctx *hcl.EvalContext) (check.Status, string, hcl.Diagnostics) {
	result, diags := bound.Value(rule.Condition, ctx)
	if diags.HasErrors() {
		return check.Errored, "", diags
	}
	result, _ = result.Unmark()
	result, err := value.Convert(result, cty.Bool)
	if err != nil || result.IsNull() {
		return check.Errored, "", append(diags,
			diag.Error(rule.Condition.Range().Ptr(), "Invalid condition", "A condition must be true or false.")...)
	}
	// As in the peers, a message is evaluated even if its condition holds, so that a fault in it shows early.
	failed := result.IsKnown() && result.False()
	message, more := messageOf(rule, ctx, failed)
	diags = append(diags, more...)
	switch {
	case failed:
		return check.Fail, message, diags
	case !result.IsKnown():
		return check.Unknown, "", diags
	}
	return check.Pass, "", diags
}

func messageOf(rule *config.Rule, ctx *hcl.EvalContext, needed bool) (string, hcl.Diagnostics) {
	const fallback = "The condition does not hold, and its message cannot be shown."
	at := rule.Message.Range().Ptr()
	v, diags := bound.Value(rule.Message, ctx)
	if diags.HasErrors() || !needed {
		return fallback, diags
	}
	v, err := value.Convert(v, cty.String)
	switch {
	case err != nil:
		return fallback, diag.Error(at, "Invalid error message", "error_message must be a string.")
	case value.Marked(v):
		return fallback, diag.Warning(at, "Error message holds a secret",
			"The message depends on a sensitive or ephemeral value, so it is left out.")
	case !v.IsKnown() || v.IsNull():
		return fallback, diags
	}
	return strings.TrimSpace(v.AsString()), diags
}

func (s *Scope) checkBlock() {
	c := s.cell
	s.passGate()
	s.read(c.module, c.decl.Reads, nil)
	if c.hold != nil && s.task.ev.Reader.enforces(check.Block) {
		s.Unchecked(check.Block)
		return
	}
	s.Check(check.Block, "Check block assertion failed", c.decl.Conditions, s.ctx)
}

// FailCheck is for a data source in a check block, whose errors fail that check and stop nothing else.
func (in *Instance) FailCheck(diags hcl.Diagnostics) {
	in.Report(diag.Soften(diags))
	in.Exclude()
	name := "check." + in.Config.Check
	outcome := check.Instance{Addr: program.Within(in.Addr.Module.String(), name), Status: check.Fail}
	for _, d := range diag.Errors(diags) {
		outcome.Messages = append(outcome.Messages, d.Summary+": "+d.Detail)
	}
	in.task.ev.Checks.Record(check.Subject{Kind: check.Block, Addr: program.Within(string(in.Addr.Module.Module()), name)}, outcome)
}
