// Package agreement finds where two JSON plans would do different things, and says so without their secrets.
package agreement

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loam-iac/loam/internal/engine/secret"
)

// tree is decoded JSON of no fixed shape: nil, bool, json.Number, string, []tree or map[string]tree.
type tree = any

type change struct {
	Actions         []string
	Before, After   tree
	AfterUnknown    tree   `json:"after_unknown"`
	BeforeSensitive tree   `json:"before_sensitive"`
	AfterSensitive  tree   `json:"after_sensitive"`
	ReplacePaths    []tree `json:"replace_paths"`
	Importing       *struct{ ID string }

	movedFrom string
}

type document struct {
	FormatVersion   string `json:"format_version"`
	Errored         bool
	ResourceChanges []struct {
		Address, Mode, Deposed string
		PreviousAddress        string `json:"previous_address"`
		Change                 change
	} `json:"resource_changes"`
	OutputChanges map[string]change `json:"output_changes"`
	Invocations   []struct {
		Address   string
		Values    tree `json:"config_values"`
		Unknown   tree `json:"config_unknown"`
		Sensitive tree `json:"config_sensitive"`
		Trigger   struct {
			Resource string `json:"triggering_resource_address"`
			Event    string `json:"action_trigger_event"`
			Block    int    `json:"action_trigger_block_index"`
			Index    int    `json:"actions_list_index"`
		} `json:"lifecycle_action_trigger"`
	} `json:"action_invocations"`
}

// Plan is what a JSON plan would do, by object, output and action.
type Plan struct{ changes map[string]change }

// Read takes what `show -json` prints. Its errors quote none of that.
func Read(data []byte) (Plan, error) {
	var doc document
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&doc)
	if err != nil || !strings.HasPrefix(doc.FormatVersion, "1.") && !strings.HasPrefix(doc.FormatVersion, "0.") {
		return Plan{}, errors.New("it is not a JSON plan of format 1")
	}
	if doc.Errored {
		return Plan{}, errors.New("it is marked as having failed")
	}
	p := Plan{map[string]change{}}
	for _, r := range doc.ResourceChanges {
		if r.Mode == "ephemeral" { // which only OpenTofu lists
			continue
		}
		subject := r.Address
		if r.Deposed != "" {
			subject += " (deposed " + r.Deposed + ")"
		}
		if _, listed := p.changes[subject]; listed {
			return Plan{}, errors.New("it lists an object twice")
		}
		if r.PreviousAddress != r.Address {
			r.Change.movedFrom = r.PreviousAddress
		}
		p.changes[subject] = r.Change
	}
	for name, c := range doc.OutputChanges {
		c.Before = nil // in a destroy the peers give what the output would have become
		p.changes["output."+name] = c
	}
	for _, in := range doc.Invocations {
		t := in.Trigger
		subject := fmt.Sprintf("%s (%s of %s, trigger %d, action %d)", in.Address, t.Event, t.Resource, t.Block, t.Index)
		p.changes[subject] = change{Actions: []string{"invoke"}, After: in.Values, AfterUnknown: in.Unknown, AfterSensitive: in.Sensitive}
	}
	return p, nil
}

func (c change) isIdle() bool {
	return slices.Equal(c.Actions, []string{"no-op"}) && c.movedFrom == "" && c.Importing == nil
}

// Secrets are the texts that the plan calls sensitive.
func (p Plan) Secrets() []secret.Text {
	var texts []secret.Text
	for _, c := range p.changes {
		texts = appendSecrets(texts, c.Before, c.BeforeSensitive)
		texts = appendSecrets(texts, c.After, c.AfterSensitive)
	}
	return texts
}

func appendSecrets(texts []secret.Text, v, marks tree) []secret.Text {
	switch v := v.(type) {
	case map[string]tree:
		for key, child := range v {
			texts = appendSecrets(texts, child, member(marks, key))
		}
	case []tree:
		for i, child := range v {
			texts = appendSecrets(texts, child, element(marks, i))
		}
	case string, json.Number:
		if marks == true {
			texts = append(texts, secret.Text{Text: fmt.Sprint(v)})
		}
	}
	return texts
}

// member and element step into a tree of marks, in which true stands for all that is below it.
func member(marks tree, key string) tree {
	if object, ok := marks.(map[string]tree); ok {
		return object[key]
	}
	return marks == true
}

func element(marks tree, i int) tree {
	if list, ok := marks.([]tree); ok && i < len(list) {
		return list[i]
	}
	return marks == true
}
