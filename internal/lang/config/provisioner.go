package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
)

var provisionerSchema = NewSchema([]string{"when", "on_failure"}, "_", "connection", "lifecycle")

// provisioners reads the provisioner and connection blocks of a resource or removed block.
func (d *decoder) provisioners(f fields) (list []*Provisioner) {
	shared := d.Single(f.blocks, "connection")
	for _, block := range f.blocks.OfType("provisioner") {
		own := d.open(block, provisionerSchema)
		p := &Provisioner{
			Type: block.Labels[0], Body: own.rest, Range: block.DefRange,
			OnDestroy: d.keyword(own, "when", "create", "destroy"), ContinueOnFailure: d.keyword(own, "on_failure", "fail", "continue"),
		}
		if slices.Contains([]string{"chef", "habitat", "puppet", "salt-masterless"}, p.Type) {
			d.Fail(block.DefRange, "Unsupported provisioner",
				"The %s provisioner no longer exists. Run its tool from remote-exec or local-exec.", p.Type)
		}
		for _, connection := range []*hcl.Block{shared, d.Single(own.blocks, "connection")} {
			if connection != nil {
				p.Connections = append(p.Connections, connection.Body)
			}
		}
		if p.OnDestroy {
			d.checkOnlySelf(p.Body)
			for _, body := range p.Connections {
				if body.MissingItemRange().Filename == p.Range.Filename { // the peers let an override file's pass
					d.checkOnlySelf(body)
				}
			}
		}
		list = append(list, p)
	}
	return list
}

// checkOnlySelf holds a destroy provisioner to what is still there when all else may be gone.
func (d *decoder) checkOnlySelf(body hcl.Body) {
	attrs, _ := body.JustAttributes()
	for _, attr := range attrs {
		for _, t := range attr.Expr.Variables() {
			if !isOwnKey(t) && !slices.Contains([]string{"self", "path", "terraform", "tofu"}, t.RootName()) {
				d.Fail(attr.Expr.Range(), "Invalid reference in a destroy provisioner",
					"A destroy provisioner and its connection can use only self, count.index, each.key, path and terraform. "+
						"Keep the value in an attribute of the resource, and read it through self.")
			}
		}
	}
}

// ProvisionsOnCreate reports whether a new object is unfinished until provisioners have run.
func (r *Resource) ProvisionsOnCreate() bool {
	return slices.ContainsFunc(r.Provisioners, func(p *Provisioner) bool { return !p.OnDestroy })
}
