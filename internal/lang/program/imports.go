package program

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/config"
)

// importBlock is an import block with its references resolved.
type importBlock struct {
	*config.Import
	KeyReads, Reads *Reads
	// Hoisted is the block with what its instances share worked out once. It is only for evaluating.
	Hoisted config.Import
}

// declareImports gives all imports of one module into one block a single cell, which each instance of the block can look itself up in.
func (p *Program) declareImports() {
	for tree := range p.Tree.All() {
		declared := map[addr.Block]*Decl{}
		for _, block := range tree.Imports {
			to := block.To
			to.Module = tree.Path
			for _, name := range block.To.Module.Names() {
				to.Module = to.Module.Child(name)
			}
			if declared[to] == nil {
				d := &Decl{Kind: ImportDecl, Name: "the import into " + block.To.String(), At: block.Range}
				declared[to] = p.add(p.Modules[tree.Path], d, 1)
				p.Imports[to] = append(p.Imports[to], d)
			}
			declared[to].Imports = append(declared[to].Imports, importBlock{Import: block})
		}
	}
}

func (p *Program) linkImports(d *Decl) hcl.Diagnostics {
	var diags hcl.Diagnostics
	for i := range d.Imports {
		block := &d.Imports[i]
		l := p.linker(d.Module, d, config.Repetition{})
		l.exprs(block.ForEach)
		block.KeyReads = l.done()
		l = p.linker(d.Module, d, config.Repetition{ForEach: block.ForEach})
		l.exprs(append([]hcl.Expression{block.ID, block.Identity}, block.Keys...)...)
		block.Reads = l.done()
		block.Hoisted = block.Reads.hoistImport(*block.Import)
		diags = slices.Concat(diags, block.KeyReads.Diags, block.Reads.Diags)
	}
	return diags
}
