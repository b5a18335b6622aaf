package spec

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/cloud/secretstore"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
)

// Program is a document as the engine runs it.
type Program struct {
	Tree *config.Tree
	// Providers are those that the document names, and those that only state still does. One may be addr.BuiltinKube.
	Providers map[addr.Provider]Need
	// Secrets is the store for the references in Secrets.
	Secrets secretstore.Config

	document *Document
	stored   *state.State
	names    map[addr.Provider]string
	diags    hcl.Diagnostics
}

// Need is how a provider is to be run.
type Need struct {
	Version string
	Context Context
	// At is where the document first names the provider, or nil.
	At *hcl.Range
}

// Compile adds the document's resources to a folder's configuration, which is not changed. It also adds the provider
// configurations that are gone from the document while state still has objects of theirs.
func (d *Document) Compile(folder *config.Tree, stored *state.State) (*Program, hcl.Diagnostics) {
	m := *folder.Module
	tree := *folder
	m.Resources = maps.Clone(m.Resources)
	m.Providers = maps.Clone(m.Providers)
	m.Requirements = maps.Clone(m.Requirements)
	m.Imports, m.Moved, tree.Module = slices.Clip(m.Imports), slices.Clip(m.Moved), &m
	p := &Program{
		Tree:      &tree,
		Providers: map[addr.Provider]Need{},
		Secrets:   d.context.Store,
		document:  d,
		stored:    stored,
		names:     map[addr.Provider]string{},
	}
	for _, res := range d.resources {
		p.addResource(res)
	}
	p.addRecorded(folder.RequiredProviders())
	p.followRenames()
	return p, diag.Tidy(p.diags)
}

// Record gives each resource what state is to keep of the document. It takes the schemas of the providers' blocks.
func (p *Program) Record(described map[addr.Provider]*schema.Block) {
	for _, res := range p.document.resources {
		member := p.Tree.Resources[res.addr.Resource].Members[res.id]
		member.Origin = p.document.origin(res, described[p.Tree.ProviderNamed(member.Provider.Name)])
	}
}

// name gives a provider a local name that nothing else has, and the provider its host.
func (p *Program) name(source addr.Provider) (string, addr.Provider) {
	if source.Host == "" {
		source.Host = addr.DefaultHost
		if p.Tree.Host != nil {
			source.Host = p.Tree.Host(addr.Provider{Namespace: source.Namespace, Type: source.Type})
		}
	}
	if p.names[source] == "" {
		name := source.Type
		for n := 2; p.Tree.ProviderNamed(name) != source &&
			(p.Tree.Requirements[name] != nil || p.Tree.ProviderNamed(name).IsBuiltin()); n++ {
			name = fmt.Sprintf("%s-%d", source.Type, n)
		}
		p.names[source] = name
		if p.Tree.Requirements[name] == nil {
			p.Tree.Requirements[name] = &config.Requirement{Name: name, Source: source}
		}
	}
	return p.names[source], source
}

// provider gives resources that have the same providerMeta one configuration, and so one process.
func (p *Program) provider(res *resource) config.ProviderRef {
	file := p.document.Name
	ref := config.ProviderRef{Range: place(file, cmp.Or(res.extensions.get("provider"), res.at))}
	name, source := p.name(res.source)
	if _, known := p.Providers[source]; !known {
		p.Providers[source] = Need{res.version, p.document.context.part(res.isKube()), &ref.Range}
	}
	ref.Name = name
	if res.settings != nil && len(res.settings.items) > 0 {
		ref.Alias = fmt.Sprintf("spec_%.6x", sha256.Sum256(value.AppendSimpleJSON(nil, res.settings.literal())))
	}
	if p.Tree.Providers[ref.ProviderName] == nil {
		settings := cmp.Or(res.settings, &node{kind: mapping, line: ref.Range.Start.Line})
		body, diags := jsonBody(file, settings, nil)
		p.addProvider(ref.ProviderName, body, place(file, settings), diags)
	}
	return ref
}

func (p *Program) addProvider(name config.ProviderName, body hcl.Body, at hcl.Range, diags hcl.Diagnostics) {
	p.diags = append(p.diags, diags...)
	p.Tree.Providers[name] = &config.Provider{ProviderName: name, Body: body, Range: at}
}

func (p *Program) addResource(res *resource) {
	file := p.document.Name
	at := place(file, res.at)
	member := &config.Resource{Addr: res.addr.Resource, Range: at}
	switch {
	case res.isKube():
		member.Body = kubeBody(file, res)
	case res.importID != "":
		p.borrow(res, member)
	default:
		member = p.decode(res, at)
	}
	if res.kept {
		member.Destroy = hcl.StaticExpr(cty.False, at)
	}
	member.Provider = p.provider(res)
	waited := make(map[*resource]bool, len(res.waits))
	for _, dep := range res.waits {
		if !waited[dep.on] {
			waited[dep.on], member.DependsOn = true, append(member.DependsOn, dep.on.traversal(place(file, dep.at)))
		}
	}
	block := p.Tree.Resources[member.Addr]
	if block == nil {
		block = &config.Resource{Addr: member.Addr, Range: at, Provider: member.Provider, Members: map[string]*config.Resource{}}
		p.Tree.Resources[member.Addr] = block
	} else if block.Provider.Name != member.Provider.Name {
		p.diags = append(p.diags, diag.Error(&member.Provider.Range, "Two providers for one type",
			"%s comes from another provider on line %d. Use the same one for both.", res.addr.Type, block.Provider.Range.Start.Line)...)
	}
	block.Members[res.id] = member
}

func (p *Program) decode(res *resource, at hcl.Range) *config.Resource {
	body, diags := jsonBody(at.Filename, res.attributes, res.refs)
	member, more := config.DecodeResource(&hcl.Block{
		Type:        "resource",
		Labels:      []string{res.addr.Type, BlockName},
		Body:        body,
		DefRange:    at,
		TypeRange:   at,
		LabelRanges: []hcl.Range{at, at},
	})
	p.diags = append(append(p.diags, diags...), more...)
	if res.refs != nil {
		member.Body = referringBody{bound.Body(member.Body)}
		for _, provisioner := range member.Provisioners {
			provisioner.Body = referringBody{provisioner.Body}
			for i, connection := range provisioner.Connections {
				provisioner.Connections[i] = referringBody{connection}
			}
		}
	}
	return member
}

// borrow has an object imported, unless state has it under this import id already.
func (p *Program) borrow(res *resource, member *config.Resource) {
	member.Borrowed = true
	member.Body = hcl.EmptyBody()
	member.Destroy = hcl.StaticExpr(cty.False, member.Range)
	at := addr.Object{Instance: res.addr}
	if record := p.stored.Objects[at]; record != nil {
		if o, err := readOrigin(at, record); err == nil && o.ImportID == res.importID {
			return
		}
	}
	written := place(p.document.Name, res.extensions.get(importExtension))
	p.Tree.Imports = append(p.Tree.Imports, &config.Import{
		To: res.addr.Block(), Keys: []hcl.Expression{hcl.StaticExpr(cty.StringVal(res.id), written)},
		ID: hcl.StaticExpr(cty.StringVal(res.importID), written), ToRange: written, Range: written,
	})
}
