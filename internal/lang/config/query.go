package config

import (
	"path"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/lang/ref"
)

var (
	queryFileSchema = NewSchema(nil, "list type name", "provider name", "variable name", "locals")
	listSchema      = NewSchema([]string{"count", "for_each", "provider!", "include_resource", "limit"}, "config")
)

// Listing holds the settings that only list blocks have.
type Listing struct {
	IncludeResource, Limit hcl.Expression
	// HasConfig is false if the Body stands for a config block that was not written.
	HasConfig bool
}

// IncludeQueries makes a folder's query files part of its module. It is called before that is first loaded.
func (p *Parser) IncludeQueries(dir string) { p.queried = cleanPath(dir) }

func (p *Parser) queryFiles(dir string) []string {
	if dir != p.queried {
		return nil
	}
	all, _ := p.list(dir) // the caller has just read the folder
	var names []string
	for _, name := range all {
		if ref.IsQueryFile(name) && name[0] != '.' {
			names = append(names, path.Join(dir, name))
		}
	}
	return names
}

// HasLists reports whether the module has anything to query.
func (m *Module) HasLists() bool {
	for r := range m.Resources {
		if r.Mode == addr.List {
			return true
		}
	}
	return false
}

func (d *decoder) list(block *hcl.Block) *Resource {
	f := d.closed(block, listSchema)
	r := d.newResource(block, f, fields{})
	r.Addr.Mode = addr.List
	r.Listing = Listing{IncludeResource: f.expr("include_resource"), Limit: f.expr("limit")}
	r.Body = &hclsyntax.Body{SrcRange: r.Range, EndRange: r.Range}
	if config := d.Single(f.blocks, "config"); config != nil {
		r.Body = config.Body
		r.HasConfig = true
	}
	return r
}
