package query

import (
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/genconfig"
	"github.com/loam-iac/loam/internal/engine/resource"
	"github.com/loam-iac/loam/internal/lang/eval"
	"github.com/loam-iac/loam/internal/lang/ref"
)

// job is one object that is to get its blocks.
type job struct {
	*list
	found *Found
	to    addr.Resource
}

func (q *querier) writeBlocks() {
	jobs := q.assign()
	q.ev.Each(len(jobs), func(_ *eval.Task, i int) {
		if j := jobs[i]; !q.Interrupted() {
			faults := q.Locate(nil, j.block.Range, q.write(j))
			q.ev.Report(diag.About(faults, addr.Instance{Resource: j.to}))
		}
	})
	q.ev.Wait()
	warned := map[addr.ProviderConfig]bool{}
	for _, j := range jobs {
		if server := j.subject.Server.ProviderConfig; !warned[server] {
			warned[server] = true
			q.ev.Report(q.checkProviderBlock(j.list))
		}
	}
}

// assign gives each object an address that is free, unless it has one: two blocks for one object would undo each other's work.
func (q *querier) assign() []job {
	known := newRegister(q.state)
	q.registerUnidentified(known)
	q.registerImports(known)
	var jobs []job
	position := 0
	for n, l := range q.lists {
		position++
		if n == 0 || q.lists[n-1].block != l.block {
			position = 0
		}
		stem := l.Addr.Name
		if l.Addr.Key != addr.NoKey {
			stem += "_" + strconv.Itoa(position)
		}
		for i := range l.Found {
			found := &l.Found[i]
			holder, covered := known.holder(l.subject, found)
			if covered {
				found.Covered = holder
				continue
			}
			to := known.free(addr.Resource{Type: l.Addr.Type, Name: stem + "_" + strconv.Itoa(i)}, q.Program.Tree)
			known.add(l.subject, found, addr.Instance{Resource: to})
			jobs = append(jobs, job{l, found, to})
		}
	}
	return jobs
}

// write describes the object as an import gives it, since that is what the plan will hold the block to. A list may give less.
func (q *querier) write(j job) hcl.Diagnostics {
	subject := j.subject
	subject.Addr.Resource = j.to
	o, diags := subject.Find("", j.found.Identity)
	if diags.HasErrors() {
		o = resource.Unmarked(j.found.Object, j.found.Identity, nil)
		if !o.Exists() {
			return diags
		}
		diags = diag.Map(diag.Soften(diags), func(d *hcl.Diagnostic) {
			d.Detail += "\n\nThe object was listed, but could not be imported. Its block has what the list gave."
		})
	}
	to := genconfig.Target{
		Resource: j.to, Provider: j.block.Provider.String() + subject.Server.Key.String(), Secrets: q.Observer.Secrets,
	}
	var faults, wanted hcl.Diagnostics
	j.found.Resource, faults = genconfig.Resource(to, subject, o)
	j.found.Import, wanted = genconfig.Import(to, j.found.Identity)
	faults = diag.Map(faults, func(d *hcl.Diagnostic) {
		if d.Severity == hcl.DiagError {
			d.Severity = hcl.DiagWarning
			d.Detail += "\n\nThis is in the block that was generated. Complete it before you plan."
		}
	})
	return slices.Concat(diags, faults, wanted)
}

// checkProviderBlock warns of settings that a plan will not have, since only a query reads query files.
func (q *querier) checkProviderBlock(l *list) hcl.Diagnostics {
	binding, _ := q.Program.Tree.Bind(l.block.Provider)
	if binding.Block == nil || !ref.IsQueryFile(binding.Block.Range.Filename) {
		return nil
	}
	return diag.Warning(&binding.Block.Range, "Generated blocks need this provider block",
		"A plan does not read query files. Move the block to a .tf file before you plan.")
}
