package peer

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

// artefact is what a data source that writes a file while planning, as archive_file does, says of that.
type artefact struct {
	Output string `json:"output_path"`
	Source string `json:"source_dir"`
}

// takeArtefacts keeps in the mirror the files that data sources write, wherever those are. An absolute path cannot be kept there,
// which does harm only where the content would be the altered root.
func (m *mirror) takeArtefacts(planned *state.State) error {
	for _, r := range planned.Records() {
		var a artefact
		if r.Addr.Mode != addr.Data || json.Unmarshal(r.Object.Attrs, &a) != nil || a.Output == "" {
			continue
		}
		if !filepath.IsAbs(a.Output) {
			m.takeFile(filepath.Join(m.root, a.Output))
		} else if a.Source != "" && !filepath.IsAbs(a.Source) && isAbove(filepath.Join(m.root, a.Source), m.root) {
			return fmt.Errorf("the peer would archive its altered root over the output of %s; give that a relative output_path", r.Addr)
		}
	}
	return nil
}
