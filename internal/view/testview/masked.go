package testview

import (
	"bytes"
	"encoding/json"

	"github.com/loam-iac/loam/internal/engine/secret"
)

// tree is decoded JSON: a map, a slice, a string, a json.Number, a bool or nil.
type tree = any

// marksOf names, for each member that holds a value, the member beside it that says which parts are sensitive.
var marksOf = map[string]string{
	"values": "sensitive_values", "value": "sensitive",
	"before": "before_sensitive", "after": "after_sensitive", "found": "found_sensitive",
}

// withoutSecrets puts null, which fits any type, for each sensitive value in a document of `show -json`. The marks stay.
func withoutSecrets(document []byte, exposed *secret.Set) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var root tree
	if err := decoder.Decode(&root); err != nil {
		return nil, err
	}
	maskMembers(root, "", exposed)
	return json.Marshal(root)
}

// maskMembers looks through the document's own structure for values. resourceType is that of the object that t is part of.
func maskMembers(t tree, resourceType string, exposed *secret.Set) {
	switch t := t.(type) {
	case []tree:
		for _, element := range t {
			maskMembers(element, resourceType, exposed)
		}
	case map[string]tree:
		if t["mode"] == "managed" {
			resourceType, _ = t["type"].(string)
		}
		for name, member := range t {
			marks, isValue := t[marksOf[name]]
			switch {
			case name == "outputs" || name == "output_changes": // whose members have names of the user's choice
				outputs, _ := member.(map[string]tree)
				for _, output := range outputs {
					maskMembers(output, "", exposed)
				}
			case isValue && resourceType == "terraform_data":
				t[name] = masked(member, echoed(marks), exposed)
			case isValue:
				t[name] = masked(member, marks, exposed)
			default:
				maskMembers(member, resourceType, exposed)
			}
		}
	}
}

// echoed marks the output of a terraform_data as its input is, since a secret may be too short to be known by its text.
func echoed(marks tree) tree {
	if attributes, ok := marks.(map[string]tree); ok && attributes["input"] != nil && attributes["output"] != true {
		attributes["output"] = attributes["input"]
	}
	return marks
}

// masked also takes out the copies of secrets that have lost their mark.
func masked(v, marks tree, exposed *secret.Set) tree {
	if marks == true {
		return nil
	}
	holdsSecret := func(text string) bool { return exposed.Mask(text) != text }
	switch v := v.(type) {
	case map[string]tree:
		members, _ := marks.(map[string]tree)
		for name, member := range v {
			if holdsSecret(name) {
				delete(v, name)
				delete(members, name)
				continue
			}
			v[name] = masked(member, members[name], exposed)
		}
	case []tree:
		elements, _ := marks.([]tree)
		for i, element := range v {
			var mark tree
			if i < len(elements) {
				mark = elements[i]
			}
			v[i] = masked(element, mark, exposed)
		}
	case string:
		return exposed.Mask(v)
	case json.Number:
		if holdsSecret(v.String()) {
			return nil
		}
	}
	return v
}
