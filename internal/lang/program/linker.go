package program

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// linker turns references into uses, and reports those that lead nowhere.
type linker struct {
	early  bool
	module *Module
	reader *Decl
	repeat config.Repetition
	// self allows that name; check is the check block whose data source may be read.
	self  bool
	check string
	// caller allows that name.
	caller bool
	// picks is set for the expressions that go through the hoister, which alone can put a Pick in place.
	picks bool

	reads Reads
	found []*Use
}

func (p *Program) linker(m *Module, reader *Decl, repeat config.Repetition) *linker {
	return &linker{early: p.early, module: m, reader: reader, repeat: repeat}
}

func (l *linker) exprs(exprs ...hcl.Expression) {
	var set ref.Set
	set.Expr(exprs...)
	l.add(&set)
}

func (l *linker) body(body hcl.Body) {
	var set ref.Set
	set.Body(body)
	l.add(&set)
}

func (l *linker) rules(rules []*config.Rule) {
	for _, rule := range rules {
		l.exprs(rule.Condition, rule.Message)
	}
}

func (l *linker) fail(at hcl.Range, summary, detail string, args ...any) {
	l.reads.Diags = append(l.reads.Diags, diag.Error(&at, summary, detail, args...)...)
}

func (l *linker) add(set *ref.Set) {
	l.reads.Diags = append(l.reads.Diags, set.Diags...)
	for _, call := range set.Functions {
		l.function(call)
	}
	for i, r := range set.Refs {
		target := l.resolve(r)
		if target == nil {
			continue
		}
		u := &Use{Target: target, Refs: set.Refs[i : i+1 : i+1], Self: l.self && target == l.reader}
		if target.Repeats() {
			u.Key = r.Key
		}
		if target.Kind == CallDecl {
			u.Outputs = outputRead(target, r)
		}
		if l.picks && r.Picker != nil && target.Repeat.Count != nil && target != l.reader {
			u.Key = r.Element
			u.Pick = newPick(u)
		}
		l.warnIfDeprecated(u)
		l.found = append(l.found, u)
	}
}

// outputRead is the output that a reference to a call goes straight to, if it does.
func outputRead(call *Decl, r ref.Ref) []string {
	if name := r.Attribute(); call.Repeats() == (r.Select != ref.Whole) && call.Child.Outputs[name] != nil {
		return []string{name}
	}
	return nil
}

func (l *linker) warnIfDeprecated(u *Use) {
	if u.Outputs == nil {
		return
	}
	if output := u.Target.Child.Outputs[u.Outputs[0]].Output; output.Deprecated != "" {
		l.reads.Diags = append(l.reads.Diags, diag.Deprecated(u.at().Ptr(), "Deprecated output",
			"The output %q of %s is deprecated: %s", output.Name, u.Target.Name, output.Deprecated)...)
	}
}

func (l *linker) dependsOn(traversals []hcl.Traversal) {
	for _, t := range traversals {
		r, diags := ref.Parse(t)
		l.reads.Diags = append(l.reads.Diags, diags...)
		if diags != nil {
			continue
		}
		if target := l.resolve(r); target == nil {
			continue
		} else if len(r.Rest) > 0 && (r.Kind != ref.Module || len(r.Rest) > 1) {
			l.fail(*r.Range, "Invalid depends_on entry", "depends_on takes whole things, not their attributes. Write %s.", target.Name)
		} else if target != l.reader || target.Kind != ResourceDecl || target.Repeats() { // the peers let a single object name itself
			l.waitFor(target, r)
		}
	}
}

func (l *linker) waitFor(target *Decl, r ref.Ref) {
	u := &Use{Target: target, Refs: []ref.Ref{r}, Waits: true}
	if target.Kind == CallDecl {
		u.Outputs = outputRead(target, r)
	}
	// Members are as good as blocks of their own, so waiting for one must not wait for all.
	if target.Members != nil {
		u.Key = r.Key
	}
	l.found = append(l.found, u)
}

func (l *linker) action(a config.ActionRef) {
	target := l.module.Resources[a.Action]
	if target == nil {
		l.fail(a.Range, "Reference to an undeclared action", "This module has no block for %s.", a.Action)
		return
	}
	l.reads.actions = append(l.reads.actions, &Use{Target: target, Refs: []ref.Ref{{Range: &a.Range}}})
}

func (l *linker) function(call *hclsyntax.FunctionCallExpr) {
	parts := strings.Split(call.Name, "::")
	switch name := parts[1]; {
	case len(parts) < 3:
		l.fail(call.NameRange, "Invalid function name", "A provider's function is called as provider::PROVIDER::FUNCTION.")
	case l.early:
		l.fail(call.NameRange, "Function is not available this early",
			"This value is needed before providers are installed, so it cannot call one.")
	case l.module.Tree.Requirements[name] == nil && !l.module.Tree.ProviderNamed(name).IsBuiltin():
		l.fail(call.NameRange, "Function of an undeclared provider",
			"To call its functions, add %q to this module's required_providers.", name)
	default:
		l.reads.Functions = append(l.reads.Functions, call)
	}
}

// resolve finds the declaration that a reference names. It is nil for a fault, and for what needs no cell.
func (l *linker) resolve(r ref.Ref) *Decl {
	m := l.module
	name := r.Name()
	if l.early && r.Kind != ref.Variable && r.Kind != ref.Local && r.Kind != ref.Path && r.Kind != ref.Terraform {
		l.fail(*r.Range, "Value is not available this early",
			"%s is read by a setting that is needed before planning starts. Such a setting can use only variables and locals.",
			strings.Join(r.Names, "."))
		return nil
	}
	switch r.Kind {
	case ref.Variable:
		return l.lookUp(r, m.variables, "variable")
	case ref.Local:
		return l.lookUp(r, m.locals, "local value")
	case ref.Module:
		return l.lookUp(r, m.Calls, "module call")
	case ref.Resource:
		return l.resource(r)
	case ref.Count:
		if l.attribute(r, "index") && l.repeat.Count == nil {
			l.fail(*r.Range, "count.index is not available here", "It has a value only in the other arguments of a block that sets count.")
		}
	case ref.Each:
		if l.attribute(r, "key", "value") && l.repeat.ForEach == nil {
			l.fail(*r.Range, "each."+name+" is not available here",
				"It has a value only in the other arguments of a block that sets for_each.")
		} else if name == "value" {
			l.reads.EachValue = append(l.reads.EachValue, r)
		}
	case ref.Path:
		l.attribute(r, "module", "root", "cwd")
		l.reads.fixed = append(l.reads.fixed, r)
	case ref.Terraform:
		l.attribute(r, "workspace", "applying")
		l.reads.fixed = append(l.reads.fixed, r)
	case ref.Self:
		if !l.self {
			l.fail(*r.Range, "self is not available here", "It has a value only in provisioners, connections and postconditions.")
		}
	case ref.Caller:
		if !l.caller {
			l.fail(*r.Range, "caller is not available here", "It has a value only in the config block of an action.")
		}
		l.reads.Caller = append(l.reads.Caller, r)
	}
	return nil
}

func (l *linker) attribute(r ref.Ref, allowed ...string) bool {
	known := slices.Contains(allowed, r.Name())
	if !known {
		l.fail(*r.Range, "Unknown attribute", "%s has no %q. It has: %s.", r.Names[0], r.Name(), strings.Join(allowed, ", "))
	}
	return known
}

// maxSuggestions bounds the searches for a near name, each of which reads all names.
const maxSuggestions = 20

func (l *linker) lookUp(r ref.Ref, decls map[string]*Decl, what string) *Decl {
	d := decls[r.Name()]
	if d == nil {
		hint := ""
		if l.module.maySuggest() {
			hint = diag.Suggest(r.Name(), slices.Collect(maps.Keys(decls)))
		}
		l.fail(*r.Range, "Reference to an undeclared "+what, "This module has no %s named %q.%s", what, r.Name(), hint)
	}
	return d
}

func (m *Module) maySuggest() bool { return m.suggestions.Add(1) <= maxSuggestions }

func (l *linker) resource(r ref.Ref) *Decl {
	named := r.Resource()
	d := l.module.Resources[named]
	switch {
	case named.Mode == addr.Action:
		l.fail(*r.Range, "An action has no value", "%s can be named only in the actions of an action_trigger block.", named)
	case d == nil:
		l.fail(*r.Range, "Reference to an undeclared resource", "This module has no block for %s.%s", named, l.module.nearResource(named))
	case d.Resource.Check != "" && d.Resource.Check != l.check:
		l.fail(*r.Range, "Data source is out of reach",
			"%s belongs to the check %q, and only that block can read it.", named, d.Resource.Check)
	case d.Repeats() && r.Select == ref.Whole && len(r.Rest) > 0 && (!l.self || d != l.reader):
		l.fail(*r.Range, "Instance key is missing",
			"%s has count or for_each, so pick an instance first, as in %[1]s[KEY].%s.", named, r.Attribute())
	case !d.Repeats() && r.Select == ref.LiteralKey:
		l.fail(*r.Range, "Instance key is not expected", "%s has neither count nor for_each, so write it with no key in brackets.", named)
	default:
		return d
	}
	return nil
}

func (m *Module) nearResource(r addr.Resource) string {
	if !m.maySuggest() {
		return ""
	}
	var names []string
	for other, d := range m.Resources {
		if other.Type == r.Type && other.Name == r.Name {
			return " Did you mean " + d.Name + "?"
		}
		names = append(names, d.Name)
	}
	return diag.Suggest(r.String(), names)
}
