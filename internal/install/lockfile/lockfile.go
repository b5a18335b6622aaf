// Package lockfile reads and writes the record of which provider packages a configuration uses.
package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/bom"
	"github.com/loam-iac/loam/internal/bound"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/value"
)

// Name is the file's name in the root module's folder.
const Name = ".terraform.lock.hcl"

const (
	ownHeader = "# The provider versions and checksums that \"loam init\" chose.\n# Commit this file; change it with \"loam init -upgrade\".\n"
)

// Entry is the selection for one provider.
type Entry struct {
	Version     string
	Constraints string
	// Hashes are sorted and have no repeats.
	Hashes []string
}

// File is a lock file's content. The zero value locks nothing.
type File struct {
	Providers map[addr.Provider]Entry
	header    string
	crlf      bool
}

// Read loads the file at path; a missing file locks nothing. Faults in its content are returned as hcl.Diagnostics.
func Read(path string) (*File, error) {
	src, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return Parse(src, path)
}

// Parse reads a lock file's bytes. The error, if any, is an hcl.Diagnostics.
func Parse(src []byte, filename string) (*File, error) {
	src = bom.Trim(src)
	parsed, diags := config.NewParser().Source(filename, src)
	if diags.HasErrors() {
		return nil, diags
	}
	content, diags := parsed.Body.Content(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "provider", LabelNames: []string{"source"}}}})
	if diags.HasErrors() {
		return nil, diags
	}
	f := &File{Providers: map[addr.Provider]Entry{}, crlf: bytes.Contains(src, []byte("\r\n"))}
	for _, block := range content.Blocks {
		p, err := addr.ParseProvider(block.Labels[0])
		if err != nil || p.Host == "" || p.IsBuiltin() {
			return nil, invalid(block.LabelRanges[0], "The label must be an installable provider's whole address, HOST/NAMESPACE/TYPE.")
		}
		if _, twice := f.Providers[p]; twice {
			return nil, invalid(block.DefRange, fmt.Sprintf("%s has two entries.", p))
		}
		if f.Providers[p], diags = parseEntry(block.Body); diags.HasErrors() {
			return nil, diags
		}
	}
	if len(content.Blocks) > 0 {
		src = src[:content.Blocks[0].DefRange.Start.Byte]
	}
	if header := strings.TrimSpace(strings.ReplaceAll(string(src), "\r\n", "\n")); header != "" {
		f.header = header + "\n"
	}
	return f, nil
}

func invalid(at hcl.Range, detail string) hcl.Diagnostics {
	return hcl.Diagnostics{{
		Severity: hcl.DiagError,
		Summary:  "Damaged lock file",
		Detail:   detail + ` Repair the file, or remove it and run "loam init".`,
		Subject:  &at,
	}}
}

func parseEntry(body hcl.Body) (e Entry, diags hcl.Diagnostics) {
	content, diags := body.Content(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "version", Required: true}, {Name: "constraints"}, {Name: "hashes"}}})
	if diags.HasErrors() {
		return e, diags
	}
	expr := content.Attributes["version"].Expr
	e.Version = text(expr)
	if v, err := ParseVersion(e.Version); err != nil || v.String() != e.Version {
		return e, invalid(expr.Range(), `The version must be written in full, such as "1.2.0".`)
	}
	if attr := content.Attributes["constraints"]; attr != nil {
		cs, err := ParseConstraints(text(attr.Expr))
		if err != nil {
			return e, invalid(attr.Expr.Range(), err.Error()+".")
		}
		e.Constraints = cs.String()
	}
	if attr := content.Attributes["hashes"]; attr != nil {
		exprs, diags := hcl.ExprList(attr.Expr)
		if diags.HasErrors() {
			return e, diags
		}
		for _, expr := range exprs {
			hash := text(expr)
			if strings.Index(hash, ":") < 1 {
				return e, invalid(expr.Range(), `A hash must be a string that starts with its scheme, such as "h1:".`)
			}
			e.Hashes = append(e.Hashes, hash)
		}
	}
	e.Hashes = MergeHashes(e.Hashes)
	return e, nil
}

// text is the value of a constant string, and empty for any other expression.
func text(expr hcl.Expression) string {
	v, diags := bound.Constant(expr)
	if diags.HasErrors() {
		return ""
	}
	return value.TextOf(v)
}

// MergeHashes gives the sorted union of the lists.
func MergeHashes(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// With is a file with the same header and line endings, and these entries.
func (f *File) With(providers map[addr.Provider]Entry) *File {
	return &File{Providers: providers, header: f.header, crlf: f.crlf}
}

// Equal reports whether two files make the same selections, however they are laid out.
func (f *File) Equal(o *File) bool {
	return maps.EqualFunc(f.Providers, o.Providers, func(a, b Entry) bool {
		return a.Version == b.Version && a.Constraints == b.Constraints && slices.Equal(a.Hashes, b.Hashes)
	})
}

// Sorted lists the locked providers in the file's order.
func (f *File) Sorted() []addr.Provider {
	return slices.SortedFunc(maps.Keys(f.Providers), func(a, b addr.Provider) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Type, b.Type))
	})
}

// Bytes is the file's text.
func (f *File) Bytes() []byte {
	out := []byte(cmp.Or(f.header, ownHeader))
	for _, p := range f.Sorted() {
		e := f.Providers[p]
		out = fmt.Appendf(out, "\nprovider %s {\n", addr.Quote(p.String()))
		if e.Constraints == "" {
			out = fmt.Appendf(out, "  version = %s\n", addr.Quote(e.Version))
		} else {
			out = fmt.Appendf(out, "  version     = %s\n  constraints = %s\n", addr.Quote(e.Version), addr.Quote(e.Constraints))
		}
		if len(e.Hashes) > 0 {
			out = append(out, "  hashes = [\n"...)
			for _, hash := range e.Hashes {
				out = fmt.Appendf(out, "    %s,\n", addr.Quote(hash))
			}
			out = append(out, "  ]\n"...)
		}
		out = append(out, "}\n"...)
	}
	if f.crlf {
		return bytes.ReplaceAll(out, []byte("\n"), []byte("\r\n"))
	}
	return out
}

// Write saves the file unless the one at path already makes the same selections, and reports whether it did.
func (f *File) Write(path string) (bool, error) {
	if old, err := Read(path); err == nil && old.Equal(f) {
		return false, nil
	}
	// A lock file shared between folders by a link stays shared.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	err := maybe.WriteFile(path, f.Bytes(), 0o644)
	return err == nil, err
}

// ChooseHost completes a source that names no host, with the public registry that the lock file already uses for it,
// else the one that the state's providers use, else the default. A private host is never chosen: it must be named.
func (f *File) ChooseHost(p addr.Provider, inState []addr.Provider) addr.Provider {
	if p.Host != "" {
		return p
	}
	byDefault, other := p, p
	byDefault.Host, other.Host = addr.DefaultHost, addr.TerraformHost
	_, defaultLocked := f.Providers[byDefault]
	_, otherLocked := f.Providers[other]
	if !defaultLocked && (otherLocked || slices.Contains(inState, other) && !slices.Contains(inState, byDefault)) {
		return other
	}
	return byDefault
}
