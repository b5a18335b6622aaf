package jsonplan

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/loam-iac/loam/internal/project/rollout"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/view/jsonw"
)

// Estate writes what `show -json` prints for a plan of several roots. Under "roots" is the plan of each, as Plan writes it.
func Estate(out io.Writer, whole *rollout.Plan, version string) error {
	w := &jsonw.Writer{}
	var failure error
	w.Object(func() {
		w.Key("format_version").String("1.0")
		w.Key("errored").Bool(whole.Errored())
		w.Key("order").Array(func() {
			for _, part := range whole.Parts {
				w.Object(func() { WritePart(w, part) })
			}
		})
		w.Key("left_out").Strings(whole.LeftOut)
		w.Key("unchecked").Strings(whole.Unchecked)
		w.Key("roots").Object(func() {
			for _, part := range whole.Parts {
				if part.Planned() {
					var own bytes.Buffer
					failure = cmp.Or(failure, Plan(&own, part.Plan(), part.Saved.Tree, version))
					w.Key(part.Path).Raw(bytes.TrimSpace(own.Bytes()))
				}
			}
		})
	})
	if failure != nil {
		return failure
	}
	_, err := out.Write(w.Line())
	return err
}

// WritePart writes, as members of an object, where a root stands among the others.
func WritePart(w *jsonw.Writer, part *rollout.Part) {
	w.Key("path").String(part.Path)
	w.Key("planned").Bool(part.Planned())
	w.Key("after").Strings(part.After)
	w.OptArray("loops", func() {
		for _, path := range part.Loops {
			w.String(path)
		}
	})
	w.OptString("blocked_by", part.BlockedBy)
	w.OptArray("errors", func() {
		for _, m := range part.Errors {
			w.String(m.Summary)
		}
	})
	w.OptArray("late_deletes", func() {
		for _, a := range part.Late {
			w.String(a.String())
		}
	})
}

// EstateOutputs is what `output -all -json` prints. It takes outputs by the paths of their roots.
func EstateOutputs(outputs map[string]map[string]state.Output) []byte {
	w := &jsonw.Writer{}
	w.Object(func() {
		w.Key("roots").Object(func() {
			for _, path := range slices.Sorted(maps.Keys(outputs)) {
				w.Key(path).Raw(bytes.TrimSpace(Outputs(outputs[path])))
			}
		})
	})
	return w.Indented()
}
