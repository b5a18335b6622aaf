package loamfile

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/lang/bound"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/state/backend"
)

var (
	fileSchema = config.NewSchema(nil, "root folders", "rule address", "history")
	rootSchema = config.NewSchema([]string{"var_files", "backend_config", "workspace", "env", "after", "skip"})
)

type file struct {
	roots   []rootBlock
	rules   []Rule
	history historyBlock
}

type rootBlock struct {
	pattern string
	// written has the arguments that are there, and given their values.
	written hcl.Attributes
	given   Settings
}

func (b rootBlock) apply(s *Settings) {
	if b.written["var_files"] != nil {
		s.VarFiles = b.given.VarFiles
	}
	if b.written["backend_config"] != nil {
		s.BackendConfig = b.given.BackendConfig
	}
	if b.written["workspace"] != nil {
		s.Workspace = b.given.Workspace
	}
	if after := b.written["after"]; after != nil {
		s.After = b.given.After
		s.AfterRange = after.Range
	}
	if b.written["skip"] != nil {
		s.Skip = b.given.Skip
	}
	if s.Env == nil {
		s.Env = map[string]string{}
	}
	maps.Copy(s.Env, b.given.Env)
}

type decoder struct {
	config.Reader
	folder fs.FS
}

func decode(body hcl.Body, folder fs.FS) (*file, hcl.Diagnostics) {
	d := &decoder{folder: folder}
	content, diags := body.Content(fileSchema)
	d.Add(diags)
	f := &file{}
	for _, block := range content.Blocks {
		switch block.Type {
		case "rule":
			f.rules = append(f.rules, d.rule(block))
		case "root":
			f.roots = append(f.roots, d.root(block))
		}
	}
	f.history = d.history(d.Single(content.Blocks, "history"))
	return f, d.Diags
}

func (d *decoder) root(block *hcl.Block) rootBlock {
	content, diags := block.Body.Content(rootSchema)
	d.Add(diags)
	args := content.Attributes
	b := rootBlock{pattern: d.pattern(block), written: args, given: Settings{
		VarFiles:      d.paths(args["var_files"]),
		BackendConfig: d.paths(args["backend_config"]),
		Workspace:     d.Text(args["workspace"]),
		Env:           d.variables(args["env"]),
		After:         d.paths(args["after"]),
		Skip:          d.Flag(args["skip"], false),
	}}
	if at := args["workspace"]; at != nil {
		if err := backend.CheckWorkspaceName(b.given.Workspace); err != nil {
			d.Fail(at.Expr.Range(), "Invalid workspace", "%s.", err)
		}
	}
	return b
}

// pattern refuses one that matches no folder: after a slip or a rename, a root would run without its settings.
func (d *decoder) pattern(block *hcl.Block) string {
	pattern := path.Clean(block.Labels[0])
	at := block.LabelRanges[0]
	if info, err := fs.Stat(d.folder, pattern); err == nil && info.IsDir() && block.Labels[0] != "" {
		return pattern
	}
	if block.Labels[0] == "" || !fs.ValidPath(pattern) || !doublestar.ValidatePattern(pattern) {
		d.Fail(at, "Invalid root pattern", `Name folders at or below this file, as in ".", "envs/prod", "envs/*" or "apps/**".`)
		return pattern
	}
	found := false
	_ = doublestar.GlobWalk(d.folder, pattern, func(_ string, entry fs.DirEntry) error { // its one error is the one that ends it
		if entry.IsDir() {
			found = true
			return fs.SkipAll
		}
		return nil
	}, doublestar.WithNoFollow())
	if !found {
		d.Fail(at, "Root block matches nothing", "No folder at or below this file matches %q. Mend the pattern, or remove the block.",
			pattern)
	}
	return pattern
}

func (d *decoder) paths(attr *hcl.Attribute) []string {
	var paths []string
	for _, expr := range d.List(attr) {
		faults := len(d.Diags)
		text := d.Text(&hcl.Attribute{Name: "each item of " + attr.Name, Expr: expr})
		if text == "" && len(d.Diags) == faults {
			d.Fail(expr.Range(), "Empty path", "Each item of %s is a path from the root.", attr.Name)
		}
		paths = append(paths, text)
	}
	return paths
}

func (d *decoder) variables(attr *hcl.Attribute) map[string]string {
	if attr == nil {
		return nil
	}
	v, diags := bound.Constant(attr.Expr)
	if !d.Add(diags) {
		return nil
	}
	v, err := value.Convert(v, cty.Map(cty.String))
	if err != nil || v.IsNull() {
		d.Fail(attr.Expr.Range(), "Wrong type of value", `env is a map of strings, as in { AWS_PROFILE = "prod" }.`)
		return nil
	}
	given := v.AsValueMap()
	variables := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch text := given[name]; {
		case name == "" || strings.ContainsAny(name, "=\x00") || text.IsNull() || strings.Contains(text.AsString(), "\x00"):
			d.Fail(attr.Expr.Range(), "Invalid environment variable", "%q needs a name with no equals sign, and text for its value.", name)
		case strings.HasPrefix(name, "TF_CLI_ARGS") || strings.HasPrefix(name, "TF_LOG"):
			d.Fail(attr.Expr.Range(), "Invalid environment variable", "%s is read when loam starts, so it cannot be set for one root.",
				name)
		case name == "TF_WORKSPACE":
			d.Fail(attr.Expr.Range(), "Invalid environment variable", "Use the workspace argument in place of %s.", name)
		default:
			variables[name] = text.AsString()
		}
	}
	return variables
}

// Names reports whether a root block in the text of a file matches a folder, whatever else is wrong with it.
func Names(text []byte, folder string) bool {
	parsed, _ := config.NewSnapshotParser(nil).Source(Name, text)
	content, _, _ := parsed.Body.PartialContent(fileSchema)
	return slices.ContainsFunc(content.Blocks, func(b *hcl.Block) bool {
		return b.Type == "root" && Matches(path.Clean(b.Labels[0]), folder)
	})
}
