package testview

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/project/tester"
	"github.com/loam-iac/loam/internal/view/jsonplan"
	"github.com/loam-iac/loam/internal/view/jsonw"
	"github.com/loam-iac/loam/internal/view/report"
)

// details shows the state that a run left or, if it did not apply, its plan.
func (v *View) details(at place, r tester.Result) hcl.Diagnostics {
	show := v.detailsAsText
	if v.machine() != nil {
		show = v.detailsAsJSON
	}
	if err := show(at, r); err != nil {
		return diag.Warning(&r.Run.Range, "Details of the run cannot be shown", "%s.", err)
	}
	return nil
}

func (v *View) detailsAsText(_ place, r tester.Result) error {
	var text bytes.Buffer
	var err error
	if r.State == nil {
		err = report.Plan(&text, r.Plan, r.Tree, v.text())
	} else {
		var objects []byte
		options := v.text()
		options.Secrets = r.Plan.Exposed
		objects, err = report.State(r.State, r.Plan.Schemas, options)
		text.Write(objects)
	}
	v.Print(slices.Concat([]byte("\n"), bytes.Trim(text.Bytes(), "\n"), []byte("\n\n")))
	return err
}

// detailsAsJSON takes its members from the document of `show -json`. Those with values in bulk are left out, as in the peers.
func (v *View) detailsAsJSON(at place, r tester.Result) error {
	var document bytes.Buffer
	var err error
	noun := "state"
	if r.State == nil {
		noun = "plan"
		err = jsonplan.Plan(&document, r.Plan, nil, v.Options.Version)
	} else {
		err = jsonplan.State(&document, r.State, r.Plan.Schemas, v.Options.Version)
	}
	var masked []byte
	if err == nil {
		masked, err = withoutSecrets(document.Bytes(), secret.NewSet(slices.Concat(r.Plan.Exposed, secret.InState(r.State))))
	}
	var members map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(masked, &members)
	}
	if values := members["values"]; err == nil && values != nil {
		err = json.Unmarshal(values, &members)
	}
	if err != nil {
		return err
	}
	v.message(at, "test_"+noun, "The "+noun+" of the run", func(w *jsonw.Writer) {
		w.Key(noun + "_format_version").Raw(members["format_version"])
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if slices.Contains([]string{"root_module", "outputs", "resource_changes", "resource_drift", "output_changes"}, name) {
				w.Key(name).Raw(members[name])
			}
		}
	})
	return nil
}
