package program

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// OutputUse is what a configuration reads of one terraform_remote_state.
type OutputUse struct {
	// Named has a place where each output is read by its name.
	Named map[string]hcl.Range
	// Whole is set if the outputs are also passed on together, or picked by a key that is worked out.
	Whole bool
}

// Reads reports whether an output may be read.
func (u OutputUse) Reads(output string) bool {
	_, named := u.Named[output]
	return named || u.Whole
}

// ReadsAny is Reads for several outputs.
func (u OutputUse) ReadsAny(outputs []string) bool { return slices.ContainsFunc(outputs, u.Reads) }

// OutputUses has an entry for each terraform_remote_state block. It follows a local that only renames the outputs.
func (p *Program) OutputUses() map[addr.Block]OutputUse {
	uses := map[addr.Block]OutputUse{}
	for path, m := range p.Modules {
		for r := range m.Resources {
			if ref.IsRemoteState(r) {
				uses[addr.Block{Module: path, Resource: r}] = OutputUse{Named: map[string]hcl.Range{}}
			}
		}
	}
	if len(uses) == 0 {
		return uses
	}
	p.eachOutputRead(func(_ *Decl, block addr.Block, output string, at *hcl.Range) {
		use := uses[block]
		if output == "" {
			use.Whole = true
		} else if _, seen := use.Named[output]; !seen {
			use.Named[output] = *at
		}
		uses[block] = use
	})
	return uses
}

// OutputsFedBy is the set of root outputs that rest, through resources too, on any of some outputs of a terraform_remote_state.
func (p *Program) OutputsFedBy(link addr.Block, upstream map[string]bool) map[string]bool {
	var readers []int32
	p.eachOutputRead(func(reader *Decl, block addr.Block, output string, _ *hcl.Range) {
		if block == link && (output == "" || upstream[output]) {
			readers = append(readers, reader.vertex)
		}
	})
	carriesValue := func(e blockEdge) bool { return e.firmness != advisory && (e.use == nil || !e.use.Waits) }
	reached := p.graph.only(carriesValue).Reversed().Reach(readers)
	for _, reader := range readers {
		reached[reader] = true
	}
	outputs := map[string]bool{}
	for name, d := range p.Root.Outputs {
		if reached[d.vertex] {
			outputs[name] = true
		}
	}
	return outputs
}

// eachOutputRead visits the references to the outputs of remote states. The name is empty where one may be to any.
func (p *Program) eachOutputRead(visit func(reader *Decl, link addr.Block, output string, at *hcl.Range)) {
	p.eachReference(func(reader, target *Decl, r ref.Ref) {
		switch state := renamedOutputs(target); {
		case state != nil:
			visit(reader, state.block(), r.Attribute(), r.Range)
		case !isRemoteState(target) || renamedOutputs(reader) != nil:
		case r.Attribute() == "" || r.Attribute() == ref.RemoteOutputs:
			visit(reader, target.block(), r.Output(), r.Range)
		}
	})
}

func isRemoteState(d *Decl) bool { return d.Kind == ResourceDecl && ref.IsRemoteState(d.Resource.Addr) }

// renamedOutputs gives the remote state whose outputs a local is just another name for, or nil.
func renamedOutputs(d *Decl) *Decl {
	if d.Kind != LocalDecl || len(d.Reads.Uses) == 0 || !isRemoteState(d.Reads.Uses[0].Target) {
		return nil
	}
	use := d.Reads.Uses[0]
	r := use.Refs[0]
	_, diags := hcl.AbsTraversalForExpr(d.Module.Tree.Locals[d.Name[len("local."):]].Expr)
	if diags.HasErrors() || len(r.Rest) != 1 || r.Attribute() != ref.RemoteOutputs {
		return nil
	}
	return use.Target
}

// eachReference visits all that a value comes through.
func (p *Program) eachReference(visit func(reader, target *Decl, r ref.Ref)) {
	for tree := range p.Tree.All() {
		for _, d := range p.Modules[tree.Path].Decls {
			for _, reads := range []*Reads{d.Reads, d.KeyReads, d.RuleReads, d.PassedKey} {
				if reads == nil {
					continue
				}
				for _, use := range reads.Uses {
					if use.Waits || use.Orders {
						continue
					}
					for _, r := range use.Refs {
						visit(d, use.Target, r)
					}
				}
			}
		}
	}
}
