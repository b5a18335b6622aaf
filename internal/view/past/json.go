package past

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/view/jsonw"
)

const formatVersion = "1.0"

type logJSON struct {
	Format string        `json:"format_version,omitzero"`
	Runs   []history.Run `json:"runs"`
	Absent string        `json:"absent,omitzero"`
}

type estateJSON struct {
	Format string             `json:"format_version"`
	Roots  map[string]logJSON `json:"roots"`
}

type versionsJSON struct {
	Format   string        `json:"format_version"`
	Versions []versionJSON `json:"versions"`
}

type versionJSON struct {
	Label string `json:"label"`
	history.Mark
	Kept    time.Time `json:"kept"`
	Objects int       `json:"objects"`
	Present bool      `json:"present"`
}

func document[T logJSON | estateJSON | versionsJSON](v T) []byte {
	text, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // all of it was read from JSON
	return append(jsonw.Inert(text), '\n')
}

func (l Log) newestFirst(limit int) logJSON {
	runs := slices.Clone(l.Runs)
	slices.Reverse(runs)
	if limit > 0 {
		runs = runs[:min(limit, len(runs))]
	}
	return logJSON{Runs: runs, Absent: l.Absent}
}

// JSON is one root's runs, newest first.
func JSON(l Log, limit int) []byte {
	doc := l.newestFirst(limit)
	doc.Format = formatVersion
	return document(doc)
}

// EstateJSON is the runs of each root.
func EstateJSON(logs []Log, limit int) []byte {
	doc := estateJSON{formatVersion, map[string]logJSON{}}
	for _, l := range logs {
		doc.Roots[l.Root] = l.newestFirst(limit)
	}
	return document(doc)
}

// VersionsJSON is the versions, newest first.
func VersionsJSON(versions []history.Version, presentHash string) []byte {
	doc := versionsJSON{Format: formatVersion}
	for _, v := range slices.Backward(versions) {
		doc.Versions = append(doc.Versions, versionJSON{history.Label(versions, v), v.Mark, v.Kept, v.Objects, v.Hash == presentHash})
	}
	return document(doc)
}
