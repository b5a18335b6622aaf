package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/bom"
	"github.com/loam-iac/loam/internal/diag"
)

// Parser reads files and modules, each once. It is safe for concurrent use.
type Parser struct {
	read func(name string) ([]byte, error)
	list func(dir string) ([]string, error)

	files   cache[*hcl.File]
	modules cache[*Module]

	mu      sync.Mutex
	sources map[string][]byte
}

// NewParser makes a parser that reads the disk.
func NewParser() *Parser {
	return &Parser{read: readFile, list: listFiles, sources: map[string][]byte{}}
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
	return parse(name, src)
}

// HasFiles reports whether a folder holds any configuration file.
func (p *Parser) HasFiles(dir string) bool {
	names, _ := p.moduleFiles(cleanPath(dir))
	return len(names) > 0
}

// Mentions reports whether a word occurs in a folder's configuration files, without the cost of parsing them.
func (p *Parser) Mentions(dir, word string) bool {
	names, _ := p.moduleFiles(cleanPath(dir))
	return slices.ContainsFunc(names, func(name string) bool {
		src, _ := p.read(name)
		return bytes.Contains(src, []byte(word))
	})
}

// moduleFiles lists the paths of a folder's configuration files in order.
func (p *Parser) moduleFiles(dir string) ([]string, error) {
	all, err := p.list(dir)
	var names []string
	for _, name := range all {
		stem, suffix := splitSuffix(name)
		if suffix == "" || name[0] == '.' {
			continue
		}
		if rest, ok := strings.CutPrefix(suffix, ".tf"); ok {
			if _, hidden := slices.BinarySearch(all, stem+".tofu"+rest); hidden {
				continue
			}
		}
		names = append(names, path.Join(dir, name))
	}
	return names, err
}

func splitSuffix(name string) (stem, suffix string) {
	for _, suffix := range [...]string{".tf", ".tf.json", ".tofu", ".tofu.json"} {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			return stem, suffix
		}
	}
	return name, ""
}

func isOverride(name string) bool {
	stem, _ := splitSuffix(path.Base(name))
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

func cleanPath(name string) string { return filepath.ToSlash(filepath.Clean(name)) }

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		if target, notLink := os.Readlink(name); notLink == nil && errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("it is a link to %s, which does not exist; mend the link or remove it", target)
		}
		return nil, err
	}
	defer func() { _ = f.Close() }()
	var buf bytes.Buffer
	if info, err := f.Stat(); err == nil {
		buf.Grow(int(min(info.Size(), MaxFileBytes)) + bytes.MinRead)
	}
	if _, err = buf.ReadFrom(io.LimitReader(f, MaxFileBytes+1)); buf.Len() > MaxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; split it", MaxFileBytes>>20)
	}
	return buf.Bytes(), err
}

func listFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// cause drops the operation and path, which the message around it gives.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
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
