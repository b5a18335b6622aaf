package session

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/pace"
	"github.com/loam-iac/loam/internal/engine/residence"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/provider"
	"github.com/loam-iac/loam/internal/provider/schema"
)

// WaitsForProvider is the cause of a deferral that a provider has asked for.
const WaitsForProvider = "a provider needs other changes to be applied first"

// Tell reports a provider's diagnostics at the arguments that they concern, or else at a block's header.
// The body may be nil. It reports whether they were free of errors.
func (s *Session) Tell(scope *eval.Scope, body hcl.Body, header hcl.Range, diags hcl.Diagnostics) bool {
	if len(diags) == 0 {
		return true
	}
	if provider.Defers(diags) {
		scope.Defer(WaitsForProvider)
		return false
	}
	failed := diags.HasErrors()
	scope.Report(s.Locate(body, header, diags))
	if failed {
		scope.Abandon()
	}
	return !failed
}

// Locate gives a provider's diagnostics their places. It leaves out a crash that has been reported before:
// every call that was under way brings the very same diagnostic.
func (s *Session) Locate(body hcl.Body, header hcl.Range, diags hcl.Diagnostics) hcl.Diagnostics {
	diags = slices.DeleteFunc(slices.Clone(diags), func(d *hcl.Diagnostic) bool {
		if d.Severity != hcl.DiagError {
			return false
		}
		_, told := s.told.LoadOrStore(d, true)
		return told
	})
	return diag.Map(diags, func(d *hcl.Diagnostic) {
		if path, ok := d.Extra.(provider.AttributePath); ok && body != nil {
			d.Subject = schema.Locate(body, cty.Path(path))
			d.Detail += owner(body, header, cty.Path(path))
		}
		if d.Subject == nil && header.Filename != "" {
			d.Subject = &header
		}
		if _, labelled := d.Extra.(diag.Label); !labelled && d.Severity == hcl.DiagError && s.phase.changes {
			d.Extra = diag.PerInstance{}
		}
	})
}

// owner names the block for a fault inside a dynamic block, which is the place that the peers give.
func owner(body hcl.Body, header hcl.Range, path cty.Path) string {
	if !schema.Generated(body, path) {
		return ""
	}
	return fmt.Sprintf("\n\nThis is in a dynamic block of the block at %s:%d.", header.Filename, header.Start.Line)
}

// TellOf is Tell for an instance of the configuration.
func (s *Session) TellOf(in *eval.Instance, diags hcl.Diagnostics) bool {
	return s.Tell(in.Scope, in.Config.Body, in.Config.Range, diags)
}

// Subject finds the schema of an object, and its module's provider_meta. The header is where to report a fault.
func (s *Session) Subject(scope *eval.Scope, a addr.Instance, served eval.Served, header hcl.Range) (resource.Subject, bool) {
	source := served.Addr.Provider
	subject := resource.Subject{Door: s.door, Addr: a, Provider: served.Provider, Server: served.Addr}
	schemas, err := s.Schemas(source)
	if !s.Available(scope, source, err) {
		return subject, false
	}
	subject.Schema, subject.Traits = schemas.Resource(a.Mode, a.Type), schemas.Traits()
	if subject.Schema == nil {
		return subject, scope.Report(unknownType(schemas, source, a.Resource, header))
	}
	if window, paced := s.windows.Load(served.Addr); paced {
		subject.Window = window.(*pace.Window)
	}
	subject.Resident, _ = served.Provider.(*residence.Resident)
	if a.Mode == addr.Data {
		subject.Traits.StateOnly = false // terraform_remote_state does wait
	}
	if schemas.Meta() != nil {
		subject.Meta = s.meta(a.Module.Module(), source, schemas.Meta())
	}
	if s.Doubles != nil && subject.Provider != nil {
		subject.Provider = s.Doubles.StandIn(subject)
	}
	return subject, true
}

func unknownType(schemas provider.Schemas, source addr.Provider, r addr.Resource, header hcl.Range) hcl.Diagnostics {
	nouns := [...]string{
		addr.Managed: "resource", addr.Data: "data source", addr.Ephemeral: "ephemeral resource", addr.Action: "action", addr.List: "list",
	}
	hint := diag.Suggest(r.Type, schemas.Types(r.Mode))
	for mode, noun := range nouns {
		if schemas.Resource(addr.Mode(mode), r.Type) != nil {
			hint = " The name does stand for a type of " + noun + "."
			break
		}
	}
	return diag.Error(&header, "Invalid "+nouns[r.Mode]+" type",
		"The provider %s has no %s of the type %q.%s", source, nouns[r.Mode], r.Type, hint)
}

type metaKey struct {
	module   addr.Module
	provider addr.Provider
}

func (s *Session) meta(module addr.Module, source addr.Provider, block *schema.Block) cty.Value {
	key := metaKey{module, source}
	if v, ok := s.metas.Load(key); ok {
		return v.(cty.Value)
	}
	v := cty.NilVal
	if meta := metaFor(s.Program.Tree.Find(module), source); meta != nil {
		decoded, diags := block.Decode(bound.Body(meta.Body), nil)
		s.ev.Report(diags)
		if !diags.HasErrors() {
			v = decoded
		}
	}
	s.metas.Store(key, v)
	return v
}

func metaFor(tree *config.Tree, source addr.Provider) *config.ProviderMeta {
	if tree != nil {
		for name, meta := range tree.ProviderMetas {
			if tree.ProviderNamed(name) == source {
				return meta
			}
		}
	}
	return nil
}

// Decode evaluates an instance's arguments. It refuses ephemeral values where they would be stored.
func Decode(in *eval.Instance, sch *schema.Resource) (resource.Config, bool) {
	if !in.Evaluable() {
		return resource.Config{}, false
	}
	v, diags := sch.Block.Decode(in.Body, in.Context())
	var c resource.Config
	if !diags.HasErrors() && !in.Fits(v, in.Config.Range) {
		return c, false
	}
	c.Value, c.Sensitive, c.Ephemeral = value.Unmark(v)
	for _, path := range c.Ephemeral {
		if in.Addr.Mode != addr.Ephemeral && in.Addr.Mode != addr.List && !sch.Block.IsWriteOnly(path) {
			at := schema.Locate(in.Config.Body, path)
			if at == nil {
				at = &in.Config.Range
			}
			diags = append(diags, diag.Error(at, "Ephemeral value in a stored argument",
				"The argument %s is recorded in the plan or state, so it cannot hold an ephemeral value. Only write-only arguments can.%s",
				value.PathString(path[:min(len(path), 1)]), owner(in.Config.Body, in.Config.Range, path))...)
		}
	}
	return c, in.Report(diags)
}

// Prepare gets an instance ready for its provider: it demands its references and its provider, checks its
// preconditions, and decodes its arguments. It reports false if the instance is now held back.
func (s *Session) Prepare(in *eval.Instance) (Prepared, bool) {
	in.Demand()
	if !in.Evaluable() {
		return Prepared{}, false
	}
	served := in.Provider()
	subject, ok := s.Subject(in.Scope, in.Addr, served, in.Config.Range)
	if !ok || !Preconditions(in) {
		return Prepared{}, false
	}
	c, ok := Decode(in, subject.Schema)
	return Prepared{subject, c, served.Handle}, ok && in.Hold() == nil
}

// Prepared is an instance that is ready for its provider.
type Prepared struct {
	resource.Subject
	Config resource.Config
	// ServedBy is the cell of the provider instance.
	ServedBy eval.Handle
}

// Preconditions reports false if one fails.
func Preconditions(in *eval.Instance) bool {
	return in.Check(check.Resource, "Resource precondition failed", in.Preconditions(), in.Context())
}

// Postconditions reports false if one fails.
func Postconditions(in *eval.Instance, self cty.Value) bool {
	rules := in.Postconditions()
	return len(rules) == 0 || in.Check(check.Resource, "Resource postcondition failed", rules, in.WithSelf(self))
}

// Flag evaluates a setting that must be true or false, and known when planning. Unwritten, it is the fallback.
func Flag(scope *eval.Scope, name string, expr hcl.Expression, fallback bool) (flag, ok bool) {
	if expr == nil {
		return fallback, true
	}
	v, ok := scope.Eval(expr)
	if !ok {
		return fallback, false
	}
	at := expr.Range().Ptr()
	summary := "Invalid " + name + " argument"
	if v.HasMark(value.Ephemeral) || v.HasMark(value.Sensitive) {
		return fallback, scope.Report(diag.Error(at, summary,
			"The plan shows what %s decides, so it cannot be sensitive or ephemeral.", name))
	}
	v, err := value.Convert(v, cty.Bool)
	switch {
	case err != nil || v.IsNull():
		return fallback, scope.Report(diag.Error(at, summary, "%s must be true or false.", name))
	case !v.IsKnown():
		scope.NotKnown(name, *at)
		return fallback, false
	}
	return v.True(), true
}
