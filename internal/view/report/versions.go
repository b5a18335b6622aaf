package report

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/provider/schema"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/view/diff"
	"github.com/loam-iac/loam/internal/view/paint"
)

// Versions are two states of one workspace to compare.
type Versions struct {
	Before, After *state.State
	// Present may be one of the two. What it calls a secret is masked in both, though they may be from before that was said.
	Present *state.State
}

// comparison is one object, decoded. It has no schema if that is not at hand, or does not fit.
type comparison struct {
	history.Pair
	schema        *schema.Resource
	before, after cty.Value
	hidden        []cty.Path
}

// Difference is what differs between two versions. It is empty if nothing does. Of an object that it cannot tell the
// secrets of, it gives only the names of the attributes.
func Difference(v Versions, schemas Schemas, o Options) []byte {
	secrets := secret.NewSet(slices.Concat(secret.InState(v.Before), secret.InState(v.After), secret.InState(v.Present)))
	var all []comparison
	for _, pair := range history.Pairs(v.Before, v.After) {
		all = append(all, compare(pair, v.Present, schemas, secrets))
	}
	p := &diff.Printer{Text: paint.Text{Color: o.Color}, ShowSensitive: o.ShowSensitive}
	for _, c := range all {
		c.print(p, secrets)
	}
	v.printOutputs(p, secrets)
	return p.Buf
}

// compare adds what the object exposes to the secrets, since a record that a peer wrote does not say.
func compare(pair history.Pair, present *state.State, schemas Schemas, secrets *secret.Set) comparison {
	c := comparison{Pair: pair}
	for _, record := range []*state.Record{pair.Old, pair.New, present.Objects[pair.Was], present.Objects[pair.Addr]} {
		if record != nil {
			c.hidden = slices.Concat(c.hidden, record.Sensitive, record.Exposed)
		}
	}
	fits := true
	decode := func(record *state.Record) cty.Value {
		if record == nil {
			return cty.NilVal
		}
		v, resource, err := Decode(pair.Addr, record, schemas)
		// Another version of a schema may have kept a secret under a name that this one takes for harmless.
		if err != nil || resource.Version != record.SchemaVersion {
			fits = false
			return cty.NilVal
		}
		c.schema = resource
		v = value.MarkPaths(v, c.hidden, value.Sensitive)
		plain, sensitive, _ := value.Unmark(v)
		secrets.Add(secret.At(pair.Addr.Block(), plain, secret.Copied(resource.Block, plain, sensitive)))
		return v
	}
	c.before = decode(pair.Old)
	c.after = decode(pair.New)
	if !fits {
		c.schema = nil
	}
	return c
}

// remarks are what differs beside the attributes.
func (c comparison) remarks() (remarks []string) {
	if c.Old == nil || c.New == nil {
		return nil
	}
	if c.Was != c.Addr {
		remarks = append(remarks, "moved from "+c.Was.String())
	}
	if c.Old.Tainted != c.New.Tainted {
		remarks = append(remarks, map[bool]string{true: "tainted", false: "untainted"}[c.New.Tainted])
	}
	if c.Old.Provider != c.New.Provider {
		remarks = append(remarks, "its provider was "+c.Old.Provider.String()+", and is "+c.New.Provider.String())
	}
	return remarks
}

func (c comparison) print(p *diff.Printer, secrets *secret.Set) {
	what, style, symbol := "differs", paint.Yellow, "  ~ "
	var names []string
	switch {
	case c.Old == nil:
		what, style, symbol = "was added", paint.Green, "  + "
	case c.New == nil:
		what, style, symbol = "was removed", paint.Red, "  - "
	default:
		names = history.Differing(c.Old, c.New)
	}
	remarks := c.remarks()
	edited := c.Old != nil && c.New != nil
	if edited && len(names)+len(remarks) == 0 {
		return
	}
	if len(p.Buf) > 0 {
		p.Add("\n")
	}
	p.Putln(paint.Bold, "  # ", secrets.Mask(c.Addr.String()), " ", what)
	if c.schema == nil && names != nil {
		remarks = append(remarks, "in "+strings.Join(names, ", "))
	}
	if c.schema == nil && (!edited || names != nil) {
		remarks = append(remarks, "no values are shown, as the schema that says which are secret is not at hand")
	}
	for _, remark := range remarks {
		p.Putln(paint.Plain, "  # (", secrets.Mask(remark), ")")
	}
	if c.schema == nil || edited && names == nil {
		return
	}
	before := secret.Echoed(c.Addr.Resource, c.before, c.after)
	after := secret.Echoed(c.Addr.Resource, c.after, c.before)
	before, after = maskAlike(before, after, secrets)
	p.Put(style, symbol)
	blockHeader(&p.Text, c.Addr.Resource)
	p.Body(4, diff.Change{Schema: c.schema.Block, Before: before, After: after})
}

// maskAlike marks on both sides what holds a secret on either, as what takes the place of one is most likely the next.
func maskAlike(before, after cty.Value, secrets *secret.Set) (cty.Value, cty.Value) {
	sides := []cty.Value{before, after}
	var paths []cty.Path
	for _, v := range sides {
		if v != cty.NilVal {
			paths = append(paths, secrets.Paths(v, nil)...)
		}
	}
	for i, v := range sides {
		if v != cty.NilVal {
			sides[i] = value.MarkPaths(v, paths, value.Sensitive)
		}
	}
	return sides[0], sides[1]
}

func (v Versions) printOutputs(p *diff.Printer, secrets *secret.Set) {
	var list []diff.Named
	for _, name := range history.ChangedOutputs(v.Before, v.After) {
		var hidden []cty.Path
		for _, s := range []*state.State{v.Before, v.After, v.Present} {
			hidden = append(hidden, s.Outputs[name].Exposed...)
			if s.Outputs[name].Sensitive {
				hidden = append(hidden, cty.Path{})
			}
		}
		side := func(s *state.State) cty.Value {
			if output, has := s.Outputs[name]; has {
				return value.MarkPaths(output.Value, hidden, value.Sensitive)
			}
			return cty.NilVal
		}
		before, after := maskAlike(side(v.Before), side(v.After), secrets)
		list = append(list, diff.Named{Name: name, Before: before, After: after})
	}
	if list == nil {
		return
	}
	if len(p.Buf) > 0 {
		p.Add("\n")
	}
	p.Add("Outputs:\n")
	p.Assignments(4, list)
}
