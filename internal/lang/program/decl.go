package program

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/config"
)

type declKind uint8

const (
	VariableDecl declKind = iota
	LocalDecl
	OutputDecl
	ResourceDecl
	CallDecl
	ProviderDecl
	CheckDecl
	ImportDecl
)

// Decl is one named thing in a module. Only the fields for its kind are set.
type Decl struct {
	Kind   declKind
	Module *Module
	// Name is the address within the module.
	Name string
	At   hcl.Range
	// Slot is the place of its main cell in a module instance. A second cell, where there is one, comes next:
	// the key set of what repeats, or a variable's value before validation.
	Slot int
	// vertex is its place in the block graph. A call's is for its key set, and the next is for all that is in it.
	vertex int32
	// Looped marks a declaration that depends on other instances of itself.
	Looped bool
	// Shared marks a variable whose argument is the same for every instance of its call.
	Shared bool
	// Conditions are the validations, preconditions or assertions, ready to be evaluated, as are Postconditions.
	Conditions, Postconditions []*config.Rule

	Repeat config.Repetition
	// KeyReads are those of the repetition and of a call's depends_on; ruleReads, those of a variable's validations.
	// The reads of a child module's variable are those of its argument, in the caller.
	Reads, KeyReads, RuleReads *Reads
	// Mirrors is the use in for_each = BLOCK, by which each.value is the instance of that block with the same key.
	Mirrors *Use
	// Expr and body have their invariant parts hoisted.
	Expr hcl.Expression
	Body hcl.Body

	Variable *config.Variable
	Output   *config.Output
	Check    *config.Check
	Resource *config.Resource
	Members  map[string]*Decl
	// Binding and server are the provider configuration of a resource; passedKey is what the binding's key reads in a call.
	Binding   *config.Binding
	Server    *Decl
	PassedKey *Reads
	Child     *Module
	Provider  *addr.ProviderConfig
	Imports   []importBlock
}

// Repeats reports whether the declaration's instances have keys.
func (d *Decl) Repeats() bool {
	return d.Repeat.Count != nil || d.Repeat.ForEach != nil || d.Members != nil
}

// HasKeySet reports whether the declaration's instances are found in a cell of their own.
func (d *Decl) HasKeySet() bool { return d.Repeats() || d.Repeat.Enabled != nil || d.Kind == CallDecl }

func (d *Decl) HasMode(mode addr.Mode) bool {
	return d.Kind == ResourceDecl && d.Resource.Addr.Mode == mode
}

func (d *Decl) block() addr.Block {
	return addr.Block{Module: d.Module.Tree.Path, Resource: d.Resource.Addr}
}

// String is the declaration's address, without keys.
func (d *Decl) String() string { return Within(string(d.Module.Tree.Path), d.Name) }

func Within(module, name string) string {
	if module == "" {
		return name
	}
	return module + "." + name
}

func (d *Decl) HasActions() bool {
	return d.HasMode(addr.Action) || d.Kind == CallDecl && slices.ContainsFunc(d.Child.Decls, (*Decl).HasActions)
}

func (d *Decl) HasConditions() bool {
	return d.Kind == CheckDecl || d.RuleReads != nil || d.Kind == OutputDecl && len(d.Output.Preconditions) > 0 ||
		d.Kind == CallDecl && slices.ContainsFunc(d.Child.Decls, (*Decl).HasConditions)
}
