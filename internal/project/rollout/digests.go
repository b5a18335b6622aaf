package rollout

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/moves"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
)

// nameDigests lets jobs tell that an object which one root deletes is one that another makes or imports. The estate is in
// the folder top, which differs between jobs.
func nameDigests(m *member, top string, secrets *secret.Set) map[addr.Object]string {
	if encrypts(m.Dir) {
		return nil
	}
	part := m.result.part
	crossings := arrivals(part)
	removals := moves.CollectRemovals(part.Saved.Tree)
	for _, c := range part.Plan().Changes {
		_, meant := removals.Of(c.Addr.Instance)
		if c.Importing != nil || c.Action == plan.Delete && c.Addr.Deposed == "" && !meant {
			crossings = append(crossings, crossing{part, c})
		}
	}
	digests := map[addr.Object]string{}
	for _, c := range crossings {
		if m.result.secretiveBlock(c.Addr.Block()) {
			continue
		}
		if place := c.placeOf(c.withoutSecrets(c.object(), secrets)); place != "" {
			place = strings.Replace(place, " "+top+string(filepath.Separator), " ", 1)
			digests[c.Addr] = fmt.Sprintf("%.16x", sha256.Sum256([]byte(place)))
		}
	}
	return digests
}

// withoutSecrets is the object with null for each attribute that holds a secret, since a guess can be checked against a digest.
func (c crossing) withoutSecrets(object cty.Value, secrets *secret.Set) cty.Value {
	v, sensitive, ephemeral := value.Unmark(object)
	paths := slices.Concat(sensitive, ephemeral, secrets.Paths(v, nil))
	if !v.IsKnown() || v.IsNull() || slices.ContainsFunc(paths, func(path cty.Path) bool { return len(path) == 0 }) {
		return cty.NullVal(v.Type())
	}
	attrs := v.AsValueMap()
	for name, attr := range attrs {
		declared := c.Plan().Schema(c.Change).Block.Attributes[name]
		within := func(path cty.Path) bool {
			return path.HasPrefix(cty.GetAttrPath(name)) || path.HasPrefix(cty.IndexStringPath(name))
		}
		if declared != nil && declared.Sensitive || slices.ContainsFunc(paths, within) {
			attrs[name] = cty.NullVal(attr.Type())
		}
	}
	return cty.ObjectVal(attrs)
}
