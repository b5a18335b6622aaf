package inputs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/lang/config"
)

// Flag is one -var or, with File, one -var-file.
type Flag struct {
	File bool
	Text string
	// Value, if set, comes from a program that imports loam. Text is then the name alone.
	Value *cty.Value
}

// Name is that of the one variable which the flag is for, if it is for one.
func (f Flag) Name() (string, bool) {
	if f.Value != nil {
		return f.Text, true
	}
	name, _, sound := strings.Cut(f.Text, "=")
	return name, sound && !f.File
}

// Collect reads, weakest first: the environment, the automatic files of each folder, and the flags in order.
func Collect(env sys.Env, parser *config.Parser, flags []Flag, dirs ...string) (*Set, hcl.Diagnostics) {
	s := &Set{values: map[string]*given{}}
	for _, pair := range env.Environ() {
		if pair, ok := strings.CutPrefix(pair, "TF_VAR_"); ok {
			name, text, _ := strings.Cut(pair, "=")
			s.values[name] = &given{source: environment, text: text}
		}
	}
	var diags hcl.Diagnostics
	for _, dir := range dirs {
		for _, name := range automaticFiles(env, dir) {
			diags = append(diags, s.addFile(env, parser, name, automaticFile)...)
		}
	}
	for _, f := range flags {
		if f.Value != nil {
			s.values[f.Text] = &given{source: flag, typed: true, read: true, value: *f.Value}
			continue
		}
		if f.File {
			diags = append(diags, s.addFile(env, parser, f.Text, namedFile)...)
			continue
		}
		name, text, ok := strings.Cut(f.Text, "=")
		if !ok || name != strings.TrimSpace(name) {
			diags = append(diags, diag.Error(nil, "Invalid -var option", "-var takes NAME=VALUE, with no space before the equals sign.")...)
			continue
		}
		s.values[name] = &given{source: flag, text: text}
	}
	return s, diags
}

func automaticFiles(env sys.Env, dir string) []string {
	entries, _ := env.ReadDir(dir) // a folder that cannot be read is reported by whoever loads its configuration
	var first, rest []string
	for _, entry := range entries {
		switch name := strings.TrimSuffix(entry.Name(), ".json"); {
		case entry.IsDir():
		case name == "terraform.tfvars":
			first = append(first, filepath.Join(dir, entry.Name()))
		case strings.HasSuffix(name, ".auto.tfvars"):
			rest = append(rest, filepath.Join(dir, entry.Name()))
		}
	}
	return append(first, rest...)
}

func (s *Set) addFile(env sys.Env, parser *config.Parser, name string, from source) hcl.Diagnostics {
	if _, err := os.Lstat(env.Path(name)); errors.Is(err, fs.ErrNotExist) {
		return diag.Error(nil, "Variables file is missing",
			"There is no file %s. Paths are relative to the working folder, after any -chdir.", name)
	}
	file, diags := parser.File(name)
	if diags.HasErrors() {
		return diags
	}
	attributes, more := file.Body.JustAttributes()
	for name, attr := range attributes {
		s.values[name] = &given{source: from, expr: attr.Expr, name: attr.NameRange}
	}
	return append(diags, more...)
}
