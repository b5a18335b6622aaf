package eval

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
)

type declKind uint8

const (
	variableDecl declKind = iota
	localDecl
	outputDecl
	resourceDecl
	callDecl
	providerDecl
	checkDecl
	importDecl
)

// decl is one named thing in a module. Only the fields for its kind are set.
type decl struct {
	kind   declKind
	module *module
	// name is the address within the module.
	name string
	at   hcl.Range
	// slot is the place of its main cell in a module instance. A second cell, where there is one, comes next:
	// the key set of what repeats, or a variable's value before validation.
	slot int
	// vertex is its place in the block graph. A call's is for its key set, and the next is for all that is in it.
	vertex int32
	// looped marks a declaration that rests on other instances of itself.
	looped bool
	// shared marks a variable whose argument is the same for every instance of its call.
	shared bool

	repeat config.Repetition
	// keyReads are those of the repetition and of a call's depends_on; ruleReads, those of a variable's validations.
	// The reads of a child module's variable are those of its argument, in the caller.
	reads, keyReads, ruleReads *reads
	// expr and body have their invariant parts hoisted.
	expr hcl.Expression
	body hcl.Body

	variable *config.Variable
	output   *config.Output
	check    *config.Check
	resource *config.Resource
	members  map[string]*decl
	// binding and server are the provider configuration of a resource; passedKey is what the binding's key reads in a call.
	binding   *config.Binding
	server    *decl
	passedKey *reads
	child     *module
	provider  *addr.ProviderConfig
	imports   []importBlock
}

// repeats reports whether the declaration's instances have keys.
func (d *decl) repeats() bool {
	return d.repeat.Count != nil || d.repeat.ForEach != nil || d.members != nil
}

// hasKeySet reports whether the declaration's instances are found in a cell of their own.
func (d *decl) hasKeySet() bool { return d.repeats() || d.repeat.Enabled != nil || d.kind == callDecl }

func (d *decl) is(mode addr.Mode) bool { return d.kind == resourceDecl && d.resource.Addr.Mode == mode }

func (d *decl) block() addr.Block {
	return addr.Block{Module: d.module.tree.Path, Resource: d.resource.Addr}
}

// String is the declaration's address, without keys.
func (d *decl) String() string { return within(string(d.module.tree.Path), d.name) }

func within(module, name string) string {
	if module == "" {
		return name
	}
	return module + "." + name
}
