package config

import (
	"runtime"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/lang/ref"
)

var fileSchema = NewSchema(nil,
	"terraform", "language", "provider name", "variable name", "locals", "output name", "module name",
	"resource type name", "data type name", "ephemeral type name", "action type name",
	"check name", "moved", "removed", "import")

// NewModule makes a module that declares nothing.
func NewModule(dir string) *Module {
	return &Module{
		Dir:           cleanPath(dir),
		Variables:     map[string]*Variable{},
		Locals:        map[string]*Local{},
		Outputs:       map[string]*Output{},
		Resources:     map[addr.Resource]*Resource{},
		Calls:         map[string]*Call{},
		Providers:     map[ProviderName]*Provider{},
		Requirements:  map[string]*Requirement{},
		ProviderMetas: map[string]*ProviderMeta{},
		Checks:        map[string]*Check{},
	}
}

// Module loads a folder. The result is never nil: after errors, it holds the blocks as far as they could be made out.
func (p *Parser) Module(dir string) (*Module, hcl.Diagnostics) {
	dir = cleanPath(dir)
	return p.modules.get(dir, func() (*Module, hcl.Diagnostics) {
		files, diags := p.parseFolder(dir)
		b := newBuilder(dir)
		for _, f := range files {
			diags = append(diags, f.diags...)
			content, more := f.Body.Content(f.schema)
			b.Add(more)
			for _, block := range content.Blocks {
				b.collect(block, f.override)
			}
		}
		b.decode()
		switch unmet := b.checkCoreVersion(); {
		case unmet != nil: // it explains whatever else was not understood
			return b.Module, unmet
		case diags.HasErrors(): // what is missing from a file with broken syntax is only an echo
			return b.Module, diags
		}
		return b.Module, diag.Tidy(append(diags, b.Diags...))
	})
}

type parsedFile struct {
	*hcl.File
	schema   *hcl.BodySchema
	override bool
	diags    hcl.Diagnostics
}

// parseFolder parses a module's files, and puts the override files last.
func (p *Parser) parseFolder(dir string) ([]parsedFile, hcl.Diagnostics) {
	names, err := p.moduleFiles(dir)
	if err != nil {
		return nil, diag.Error(nil, "Cannot read folder", "%s: %s.", dir, cause(err))
	}
	names = slices.Concat(slices.DeleteFunc(slices.Clone(names), isOverride), p.queryFiles(dir),
		slices.DeleteFunc(names, func(name string) bool { return !isOverride(name) }))
	files := make([]parsedFile, len(names))
	inParallel(len(names), func(i int) {
		file, diags := p.readAndParse(names[i]) // the module is kept, and needs only parts of its files
		files[i] = parsedFile{file, fileSchema, isOverride(names[i]), diags}
		if ref.IsQueryFile(names[i]) {
			files[i].schema = queryFileSchema
		}
	})
	return files, nil
}

func inParallel(n int, do func(i int)) {
	var g spawn.ErrGroup
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		g.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = g.Wait()
}

// header identifies a top-level block. A provider's second label is its alias.
type header struct{ blockType, first, second string }

// builder first collects a module's blocks, pairing them with their overrides, and then decodes them.
type builder struct {
	decoder
	*Module
	index        map[header]int
	declarations []declaration
	// unmatched are the overrides with no top-level original. Theirs may yet be found in a check block.
	unmatched map[header]declaration
	settings  settings
}

func newBuilder(dir string) *builder {
	return &builder{Module: NewModule(dir), index: map[header]int{}, unmatched: map[header]declaration{}}
}

func (b *builder) collect(block *hcl.Block, override bool) {
	switch block.Type {
	case "terraform":
		b.terraform(block, override)
		return
	case "language":
		b.language(block, override)
		return
	case "locals":
		b.locals(block, override)
		return
	case "moved", "removed", "import", "check":
		if override {
			b.Fail(block.DefRange, "Cannot override "+block.Type+" blocks", "Move this block to a file that is not an override file.")
			return
		}
	}
	if len(block.Labels) == 0 {
		b.declarations = append(b.declarations, declaration{block})
		return
	}
	h := header{blockType: block.Type, first: block.Labels[0]}
	if len(block.Labels) > 1 {
		h.second = block.Labels[1]
	} else if block.Type == "provider" {
		h.second = aliasOf(block)
	}
	switch i, declared := b.index[h]; {
	case declared && override:
		b.declarations[i] = append(b.declarations[i], block)
	case declared:
		b.duplicate(block.DefRange, b.declarations[i][0].DefRange, block.Type+" block")
	case override && (block.Type != "provider" || h.second != ""): // a default provider configuration exists unwritten
		b.unmatched[h] = append(b.unmatched[h], block)
	default:
		b.index[h] = len(b.declarations)
		b.declarations = append(b.declarations, declaration{block})
	}
}

func (b *builder) decode() {
	for _, decl := range b.declarations {
		if len(decl) > 1 { // the original must be right by itself too
			alone := newBuilder(b.Dir)
			alone.declare(decl[:1])
			b.Add(alone.Diags)
		}
		b.declare(decl)
	}
	for h, decl := range b.unmatched {
		b.Fail(decl[0].DefRange, "Nothing to override",
			"No other file of this module has this %s block. Declare it in a file that is not an override file.", h.blockType)
	}
}

func (b *builder) declare(decl declaration) {
	switch block := decl[0]; block.Type {
	case "variable":
		b.Variables[block.Labels[0]] = b.variable(decl)
	case "output":
		if o := b.output(decl); o.Expr != nil {
			b.Outputs[o.Name] = o
		}
	case "module":
		if c := b.call(decl); c.Source != nil {
			b.Calls[c.Name] = c
		}
	case "provider":
		p := b.provider(decl)
		b.Providers[p.ProviderName] = p
	case "check":
		c := b.check(block)
		b.Checks[c.Name] = c
		b.addResource(c.Data)
	case "moved":
		b.Moved = appendValid(b.Moved, b.moved(block))
	case "removed":
		b.Removed = appendValid(b.Removed, b.removed(block))
	case "import":
		b.Imports = appendValid(b.Imports, b.importBlock(block))
	case "list":
		b.addResource(b.list(block))
	case "action":
		b.addResource(b.action(decl))
	default:
		b.addResource(b.resource(decl))
	}
}

func appendValid[T any](list []*T, item *T) []*T {
	if item == nil {
		return list
	}
	return append(list, item)
}

func (b *builder) addResource(r *Resource) {
	if r == nil {
		return
	}
	if first := b.Resources[r.Addr]; first != nil { // one of the two is inside a check block
		if r.Check == "" {
			first, r = r, first
		}
		b.duplicate(r.Range, first.Range, "data block")
		return
	}
	b.Resources[r.Addr] = r
}

func (b *builder) locals(block *hcl.Block, override bool) {
	attrs, diags := block.Body.JustAttributes()
	b.Add(diags)
	for name, attr := range attrs {
		b.checkName(name, attr.NameRange, "local value name")
		switch first := b.Locals[name]; {
		case first != nil && !override:
			b.duplicate(attr.Range, first.Range, "local value")
		case first == nil && override:
			b.Fail(attr.Range, "Nothing to override",
				"No other file of this module has a local value %q. Declare it in a file that is not an override file.", name)
		default:
			b.Locals[name] = &Local{Name: name, Expr: attr.Expr, Range: attr.Range}
		}
	}
}
