package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/state/backend/catalog"
)

var (
	project = filepath.Join("..", "..")

	fence    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	link     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInID  = regexp.MustCompile(`[^\w -]`)
	codeSpan = regexp.MustCompile("`([^`]+)`")
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.FromSlash(pattern))
		if err != nil || len(found) == 0 {
			t.Fatalf("%s matches nothing: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func pages(t *testing.T) []string {
	return glob(t, project+"/README.md", project+"/CONTRIBUTING.md", project+"/docs/*.md")
}

// example is the one fenced block of a page that holds a phrase. The page's path starts at the project's root.
func example(page, phrase string) (string, error) {
	text, err := os.ReadFile(filepath.Join(project, page))
	if err != nil {
		return "", err
	}
	blocks := slices.DeleteFunc(fence.FindAllStringSubmatch(string(text), -1),
		func(m []string) bool { return !strings.Contains(m[2], phrase) })
	if len(blocks) != 1 {
		return "", fmt.Errorf("%s has %d examples that hold %q", page, len(blocks), phrase)
	}
	return blocks[0][2], nil
}

// example PAGE PHRASE FILE [OLD NEW]... adds an example to the end of a file, with each OLD replaced.
func addExample(ts *testscript.TestScript, _ bool, args []string) {
	text, err := example(args[0], args[1])
	ts.Check(err)
	before, _ := os.ReadFile(ts.MkAbs(args[2])) // a missing file is an empty one
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), append(before, strings.NewReplacer(args[3:]...).Replace(text)...), 0o644))
}

// checkout DIR copies a folder of the project to the same place under the work folder, without what runs have left there.
func checkout(ts *testscript.TestScript, _ bool, args []string) {
	sources, err := filepath.Glob(filepath.Join(project, args[0], "*.tf"))
	ts.Check(err)
	ts.Check(os.MkdirAll(ts.MkAbs(args[0]), 0o755))
	for _, source := range sources {
		data, err := os.ReadFile(source)
		ts.Check(err)
		ts.Check(os.WriteFile(filepath.Join(ts.MkAbs(args[0]), filepath.Base(source)), data, 0o644))
	}
}

// TestDocsExamplesAreUsed holds each fenced block to a test that names it. Exempt are pictures, marked as text, and benchmarks.
func TestDocsExamplesAreUsed(t *testing.T) {
	use := regexp.MustCompile(`example[ (]"?(\S+\.md)"?,? ['"]([^'"]+)`)
	used := map[string]bool{}
	for _, path := range glob(t, "testdata/script/docs/*.txtar", "*_test.go") {
		for _, m := range use.FindAllStringSubmatch(read(t, path), -1) {
			text, err := example(m[1], m[2])
			if err != nil {
				t.Error(err)
			}
			used[text] = true
		}
	}
	for _, page := range pages(t) {
		for _, m := range fence.FindAllStringSubmatch(read(t, page), -1) {
			if !used[m[2]] && m[1] != "text" && !strings.Contains(m[2], "-bench") {
				t.Errorf("no script in testdata/script/docs uses this example of %s:\n%s", page, m[2])
			}
		}
	}
}

func TestDocsLinksResolve(t *testing.T) {
	for _, page := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(fence.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), isAnchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, m[2])
			}
		}
		if name := filepath.Base(page); name != "README.md" && name != "CONTRIBUTING.md" &&
			!strings.Contains(read(t, filepath.Join(project, "README.md")), "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

// TestDocsFlagsAreInHelp checks the flags that the table of commands says work.
func TestDocsFlagsAreInHelp(t *testing.T) {
	t.Parallel()
	_, table, _ := strings.Cut(read(t, filepath.Join(project, "docs", "compatibility.md")), "## Commands")
	table, _, _ = strings.Cut(table, "\nThese are loam's own")
	checked := 0
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		if !strings.HasPrefix(row, "| `") || strings.TrimSpace(cells[3]) == "Refused" {
			continue
		}
		// A row may cover several commands, and a flag may follow a subcommand, which then holds for those after it.
		help := func(subcommand ...string) (text string) {
			for _, name := range codeSpan.FindAllStringSubmatch(cells[1], -1) {
				cmd := exec.Command("loam", slices.Concat(strings.Fields(name[1]), subcommand, []string{"-help"})...)
				cmd.Env = []string{"HOME=" + t.TempDir()}
				out, err := cmd.Output()
				if err != nil {
					t.Errorf("%s: %v", cmd, err)
				}
				text += string(out)
			}
			return text
		}
		text := help()
		for _, span := range codeSpan.FindAllStringSubmatch(cells[2], -1) {
			words := strings.Fields(span[1])
			if len(words) > 1 {
				text = help(words[0])
			}
			if flag := words[len(words)-1]; flag[0] == '-' {
				checked++
				if !regexp.MustCompile(`(?m)^  ` + flag + `[ =]`).MatchString(text) {
					t.Errorf("the help of%shas no %s", cells[1], span[1])
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the table was not found")
	}
}

// These examples name real services, so they are only read.
func TestDocsBackendsHaveTheirArguments(t *testing.T) {
	must := func(text string, err error) *hclsyntax.Block {
		file, diags := hclsyntax.ParseConfig([]byte(text), "example.tf", hcl.InitialPos)
		if err != nil || diags != nil {
			t.Fatal(err, diags)
		}
		return file.Body.(*hclsyntax.Body).Blocks[0]
	}
	constant := func(e hcl.Expression) (cty.Value, hcl.Diagnostics) { return e.Value(nil) }
	for _, outer := range []*hclsyntax.Block{
		must(example("docs/azure.md", "storage_account_name")),
		must(example("docs/google.md", "acme-states")),
	} {
		block := outer.Body.Blocks[0]
		kind, err := catalog.Lookup(block.Labels[0])
		if err != nil {
			t.Fatal(err)
		}
		if _, diags := kind.Decode(block.Body, constant); diags != nil {
			t.Error(diags)
		}
	}
}

func TestDocsLibraryExampleIsRun(t *testing.T) {
	shown, err := example("docs/library.md", "func deploy")
	if err != nil || !strings.Contains(read(t, filepath.Join(project, "example_test.go")), shown) {
		t.Errorf("example_test.go does not have the manual's example: %v", err)
	}
}
