package config

import (
	"github.com/hashicorp/hcl/v2"
)

var outputSchema = newSchema([]string{"description", "value", "type", "sensitive", "ephemeral", "deprecated", "depends_on"}, "precondition")

func (d *decoder) output(decl declaration) *Output {
	f := d.merged(decl, func(block *hcl.Block) fields { return d.closed(block, outputSchema) })
	o := &Output{
		Name: decl[0].Labels[0], Description: d.text(f, "description"), Expr: d.required(f, "value"),
		Sensitive: d.flag(f, "sensitive", false), Ephemeral: d.flag(f, "ephemeral", false), Deprecated: d.deprecation(f),
		DependsOn: d.dependsOn(f), Preconditions: d.rules(f, "precondition"), Range: f.header,
	}
	d.checkName(o.Name, decl[0].LabelRanges[0], "output name")
	o.Type, o.Defaults = d.typeOf(f.expr("type"))
	return o
}
