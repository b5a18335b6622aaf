package state

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loam-iac/loam/internal/base/check"
)

const (
	formatVersion = 4
	// writerVersion goes in terraform_version, which must parse as a version. It is that of the language in which
	// every field that loam writes is known.
	writerVersion = "1.11.0"
)

// lenient takes what the peers' JSON library takes and writes, and leaves providers' strings as they are.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), json.Deterministic(true),
	json.MatchCaseInsensitiveNames(true))

// fileJSON has its resources as a list where it is read, and as a stream where it is written.
type fileJSON[Resources any] struct {
	Version       *int                  `json:"version"`
	WriterVersion string                `json:"terraform_version"`
	Serial        uint64                `json:"serial"`
	Lineage       string                `json:"lineage"`
	Outputs       map[string]outputJSON `json:"outputs"`
	Resources     Resources             `json:"resources"`
	Checks        []checkJSON           `json:"check_results"`

	Pending []Pending `json:"loam_pending,omitempty"`
	Owed    []Owed    `json:"loam_owed,omitempty"`
	Epoch   uint64    `json:"loam_epoch,omitzero"`
	Run     *Run      `json:"loam_run,omitzero"`

	Incomplete   bool     `json:"loam_incomplete,omitzero"`
	StaleOutputs []string `json:"loam_stale_outputs,omitempty"`
	Helper       *Helper  `json:"loam_test_module,omitzero"`
}

type outputJSON struct {
	Value      jsontext.Value `json:"value"`
	Type       jsontext.Value `json:"type"`
	Sensitive  bool           `json:"sensitive,omitzero"`
	Deprecated string         `json:"deprecated,omitzero"`
	Exposed    jsontext.Value `json:"loam_exposed,omitzero"`
}

type resourceJSON struct {
	Module    string         `json:"module,omitzero"`
	Mode      string         `json:"mode"`
	Type      string         `json:"type"`
	Name      string         `json:"name"`
	Provider  string         `json:"provider,omitzero"`
	Instances []instanceJSON `json:"instances"`
}

type instanceJSON struct {
	Key                 jsontext.Value    `json:"index_key,omitzero"`
	Status              string            `json:"status,omitzero"`
	Deposed             string            `json:"deposed,omitzero"`
	Provider            string            `json:"provider,omitzero"`
	SchemaVersion       int64             `json:"schema_version"`
	Attrs               attrsJSON         `json:"attributes,omitzero"`
	Flatmap             map[string]string `json:"attributes_flat,omitzero"`
	Sensitive           jsontext.Value    `json:"sensitive_attributes,omitzero"`
	IdentityVersion     int64             `json:"identity_schema_version,omitzero"`
	Identity            jsontext.Value    `json:"identity,omitzero"`
	Private             []byte            `json:"private,omitempty"`
	Dependencies        jsontext.Value    `json:"dependencies,omitzero"`
	CreateBeforeDestroy bool              `json:"create_before_destroy,omitzero"`
	SkipDestroy         bool              `json:"skip_destroy,omitzero"`

	// OwnProvider is set where instances of one resource belong to different provider blocks, as they do when an
	// apply that changes the block stops half-way. The peers cannot record that.
	OwnProvider string         `json:"loam_provider,omitzero"`
	Edges       []string       `json:"loam_edges,omitzero"`
	Settings    Settings       `json:"loam_provider_settings,omitzero"`
	Origin      jsontext.Value `json:"loam_origin,omitzero"`
	Exposed     jsontext.Value `json:"loam_exposed,omitzero"`
	SecretKeys  []string       `json:"loam_secret_keys,omitzero"`
	Moving      string         `json:"loam_moving,omitzero"`
	Unheeded    bool           `json:"loam_unheeded,omitzero"`
	TriggeredBy string         `json:"loam_triggered_by,omitzero"`
}

type stepJSON struct {
	Type  string         `json:"type"`
	Value jsontext.Value `json:"value"`
}

type checkJSON struct {
	Kind    check.Kind        `json:"object_kind"`
	Addr    string            `json:"config_addr"`
	Status  check.Status      `json:"status"`
	Objects []checkObjectJSON `json:"objects"`
}

type checkObjectJSON struct {
	Addr     string       `json:"object_addr"`
	Status   check.Status `json:"status"`
	Messages []string     `json:"failure_messages,omitempty"`
}

// unchecked is for JSON that is known to be sound, and spares the search for repeated names.
var unchecked = json.JoinOptions(lenient, jsontext.AllowDuplicateNames(true))

// marshal is for loam's own types, with which it cannot fail.
func marshal[T any](v T) []byte {
	text, err := json.Marshal(v, unchecked)
	if err != nil {
		panic(fmt.Errorf("state holds invalid JSON: %w", err))
	}
	return text
}

// ErrDamaged is wrapped by the error for input that is not whole JSON, such as a file cut short.
var ErrDamaged = errors.New("the JSON is damaged")

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}

// lineOf finds the value at a JSON pointer. Only errors need lines, so decoding keeps no positions.
func lineOf(data []byte, at jsontext.Pointer) int {
	dec := jsontext.NewDecoder(bytes.NewReader(data), lenient)
	depth := 0
	for range at.Tokens() {
		depth++
	}
	for {
		if _, err := dec.ReadToken(); err != nil {
			return 1
		}
		if dec.StackDepth() <= depth+1 && dec.StackPointer() == at {
			return lineAt(data, dec.InputOffset())
		}
	}
}
