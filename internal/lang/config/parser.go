package config

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/bom"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
)

// Parser reads files and modules, each once. It is safe for concurrent use.
type Parser struct {
	read func(name string) ([]byte, error)
	list func(dir string) ([]string, error)

	// Shared may be nil. It is set before the first use.
	Shared *Parsed

	// queried is the folder whose query files are read, if any.
	queried string

	files   cache[*hcl.File]
	modules cache[*Module]

	mu      sync.Mutex
	sources map[string][]byte
}

// NewParser makes a parser that reads the disk.
func NewParser(env sys.Env) *Parser {
	return &Parser{
		read:    func(name string) ([]byte, error) { return readFile(env, name) },
		list:    func(dir string) ([]string, error) { return listFiles(env, dir) },
		sources: map[string][]byte{},
	}
}

// NewSnapshotParser makes a parser that sees only these files, named as Sources names them.
func NewSnapshotParser(files map[string][]byte) *Parser {
	dirs := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		dirs[path.Dir(name)] = append(dirs[path.Dir(name)], path.Base(name))
	}
	return &Parser{
		read: func(name string) ([]byte, error) {
			if src, ok := files[name]; ok {
				return src, nil
			}
			return nil, fs.ErrNotExist
		},
		list:    func(dir string) ([]string, error) { return dirs[dir], nil },
		sources: map[string][]byte{},
	}
}

// Sources is every file read so far, by the name that ranges use, without its byte order mark.
func (p *Parser) Sources() map[string][]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.sources)
}

// ModuleSources is the part of Sources that a saved plan may hold. It leaves out
// files of variables and backend settings, where ephemeral values and credentials are.
func (p *Parser) ModuleSources() map[string][]byte {
	sources := p.Sources()
	maps.DeleteFunc(sources, func(name string, _ []byte) bool {
		_, suffix := splitSuffix(name)
		return suffix == "" || !p.modules.has(path.Dir(name))
	})
	return sources
}

// File parses a file, as JSON if its name ends in .json. The result is never nil, and holds what could be made out.
func (p *Parser) File(name string) (*hcl.File, hcl.Diagnostics) {
	name = cleanPath(name)
	return p.files.get(name, func() (*hcl.File, hcl.Diagnostics) { return p.readAndParse(name) })
}

func (p *Parser) readAndParse(name string) (*hcl.File, hcl.Diagnostics) {
	src, err := p.read(name)
	if err != nil {
		return emptyFile(name), diag.Error(nil, "Cannot read file", "%s: %s.", name, cause(err))
	}
	return p.Source(name, src)
}

// Source is File for text in memory.
func (p *Parser) Source(name string, src []byte) (*hcl.File, hcl.Diagnostics) {
	src = bom.Trim(src)
	if diags := checkText(name, src); diags != nil {
		return emptyFile(name), diags
	}
	p.mu.Lock()
	p.sources[name] = src
	p.mu.Unlock()
	if p.Shared == nil {
		return parse(name, src)
	}
	digest := sha256.Sum256(src)
	return p.Shared.files.get(name+string(digest[:]), func() (*hcl.File, hcl.Diagnostics) { return parse(name, src) })
}

// Parsed spares the parsers of several roots from each parsing a file that they have under the same name.
type Parsed struct{ files cache[*hcl.File] }

// Files names the configuration files of a folder. One that cannot be read has none.
func (p *Parser) Files(dir string) []string {
	names, _ := p.moduleFiles(cleanPath(dir))
	return names
}

// HasFiles reports whether a folder holds any configuration file.
func (p *Parser) HasFiles(dir string) bool { return len(p.Files(dir)) > 0 }

// Mentions reports whether a word occurs in a folder's configuration files, without the cost of parsing them.
func (p *Parser) Mentions(dir, word string) bool {
	names, _ := p.moduleFiles(cleanPath(dir))
	return slices.ContainsFunc(names, func(name string) bool {
		src, _ := p.read(name)
		return bytes.Contains(src, []byte(word))
	})
}

// cache computes each key's result once.
type cache[T any] struct{ results sync.Map }

func (c *cache[T]) get(key string, compute func() (T, hcl.Diagnostics)) (T, hcl.Diagnostics) {
	once, _ := c.results.LoadOrStore(key, sync.OnceValues(compute))
	result, diags := once.(func() (T, hcl.Diagnostics))()
	return result, slices.Clone(diags)
}

func (c *cache[T]) has(key string) bool {
	_, ok := c.results.Load(key)
	return ok
}
