package peer

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/state"
)

func TestArtefactsStayInTheMirror(t *testing.T) {
	base := t.TempDir()
	zip := filepath.Join(base, "build", "a.zip")
	for _, c := range []struct {
		artefact
		copied, refused bool
	}{
		{artefact: artefact{Output: "../build/a.zip", Source: "."}, copied: true},
		{artefact: artefact{Output: zip, Source: "."}, refused: true},
		{artefact: artefact{Output: zip, Source: ".."}, refused: true},
		{artefact: artefact{Output: zip, Source: "./src"}},
		{artefact: artefact{Output: zip, Source: base}},
	} {
		m := &mirror{top: t.TempDir(), root: filepath.Join(base, "root"), made: map[string]bool{}, private: map[string]bool{}}
		attrs, _ := json.Marshal(c.artefact)
		var at addr.Object
		at.Mode = addr.Data
		s := state.New()
		s.Objects[at] = &state.Record{Attrs: attrs}
		err := m.takeArtefacts(s)
		_, isMade := m.made[filepath.Dir(zip)]
		if (err != nil) != c.refused || (isMade && m.private[zip]) != c.copied {
			t.Errorf("%+v: error %v, private %v", c, err, m.private)
		}
	}
}
