package outfile

import (
	"encoding/json"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/project/workdir"
)

// content is what a file begins with.
type content struct {
	empty, isJSON, isPlainPlan bool
	members                    map[string]json.RawMessage
}

func contentOf(env sys.Env, path string) (c content) {
	info, err := env.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return content{empty: true}
	}
	file, err := env.Open(path)
	if err != nil {
		return c
	}
	defer func() { _ = file.Close() }() // it was only read
	head, _ := io.ReadAll(io.NewSectionReader(file, 0, 8))
	c.isPlainPlan = workdir.IsPlainPlan(head)
	var first json.RawMessage
	c.isJSON = json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))).Decode(&first) == nil
	_ = json.Unmarshal(first, &c.members) // what is not an object has none
	return c
}

func (c content) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		member := c.members[name]
		return len(member) > 0 && member[0] != '{' // an object is an output of that name
	})
}

func (c content) isState() bool { return c.has("lineage", "serial") }

func holdsState(env sys.Env, path string) bool { return contentOf(env, path).isState() }

// holdsOutput reports whether a path holds nothing, or JSON that is no state, encrypted plan or Spec.
func holdsOutput(env sys.Env, path string) bool {
	c := contentOf(env, path)
	return c.empty || c.isJSON && !c.isState() && !c.has("resources", "encrypted_data")
}

// holdsText is false for a plan, which may be saved again under the name that it has.
func holdsText(env sys.Env, path string) bool {
	c := contentOf(env, path)
	return !c.empty && !c.isPlainPlan && !c.has("encrypted_data")
}
