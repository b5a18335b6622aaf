package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/value"
	"github.com/loam-iac/loam/internal/provider"
)

func (p *instance) Plan(ctx context.Context, req provider.PlanRequest) (planned provider.Planned, diags hcl.Diagnostics) {
	ctx, remarks := listen(ctx)
	defer remarks.addTo(&diags)
	updating := !req.Prior.Value.IsNull()
	was := recordIn(req.Prior.Value)
	next := proposal(req.Config)
	promised, applying := provider.Applying(ctx)
	if applying && updating && !attribute(promised.Value, Object).IsNull() {
		next.object = attribute(promised.Value, Object)
	}
	rewrites := !updating || !value.Equal(was.manifest, next.manifest)
	if !rewrites && value.Equal(was.wait, next.wait) && value.Equal(was.ready, next.ready) {
		was.object = pinned(next.object, was.object)
		return provider.Planned{Snapshot: provider.Snapshot{Value: was.value(), Private: req.Prior.Private}}, nil
	}
	m := readMemo(promised.Private)
	if !applying {
		_, err := p.connect()
		m = memo{place: p.place(ctx), Blind: errors.Is(err, errUnknownCluster)}
		m.Proven = updating && hasBeenReady(was, req.Prior.Private, next.wait)
	}
	if updating && !m.Blind {
		next.uid = was.uid
	}
	id, named := identify(next.manifest)
	if id.isDefinition() && rewrites {
		p.coming.Store(identity{apiVersion: text(next.manifest, "spec", "group"), kind: text(next.manifest, "spec", "names", "kind")}, true)
	}
	if updating {
		planned.RequiresReplace = p.renamed(ctx, was.manifest, next.manifest)
	}
	switch {
	case applying, planned.RequiresReplace != nil:
		// While applying, the real request follows at once, and gets the same answer as a dry run.
	case updating:
		var answer *unstructured.Unstructured
		if rewrites {
			answer, planned.RequiresReplace, diags = p.tryUpdate(ctx, id, was.manifest, next.manifest)
		}
		if !m.Blind {
			next.object = p.forecast(was, next, answer, m.Proven)
		}
	case named:
		var found *occupant
		found, diags = p.tryCreate(ctx, id, next.manifest)
		if found != nil {
			m.Found = found.uid
			m.Fixed = found.fixed
			m.Seen = found.fingerprint
			adopted := recordIn(cty.EmptyObjectVal)
			adopted.manifest = found.manifest
			adopted.id = next.id
			planned.Adopts = adopted.value()
		} else if id.isNamespace() {
			p.coming.Store(namespaceNamed(id.name), true)
		}
	}
	if id.mayBeCustom() {
		diags = m.putOffRefusal(diags)
	}
	planned.Snapshot = provider.Snapshot{Value: next.value(), Private: m.bytes()}
	return planned, diags
}

// proposal is what a configuration alone says of an object.
func proposal(config cty.Value) record {
	r := recordIn(config)
	r.object = cty.DynamicVal
	r.uid = cty.UnknownVal(cty.String)
	r.id = cty.UnknownVal(cty.String)
	if id, named := identify(r.manifest); named {
		r.id = cty.StringVal(id.String())
	}
	switch {
	case !r.wait.IsKnown():
		r.ready = cty.UnknownVal(cty.Bool)
	case r.wait.IsNull():
		r.ready = cty.NullVal(cty.Bool)
	default:
		r.ready = cty.True
	}
	return r
}

// putOffRefusal leaves the server's refusal to Review, as the object may be planned before a change to its definition is.
func (m *memo) putOffRefusal(diags hcl.Diagnostics) hcl.Diagnostics {
	return slices.DeleteFunc(diags, func(d *hcl.Diagnostic) bool {
		if d.Summary != refused {
			return false
		}
		m.Objection = &objection{Detail: d.Detail}
		for _, step := range d.Extra.(provider.AttributePath)[1:] {
			m.Objection.Field = append(m.Objection.Field, step.(cty.GetAttrStep).Name)
		}
		return true
	})
}

// renamed lists the fields that make, or may make, the manifest that of another object. A manifest that is unknown
// as a whole is taken to keep its name: if it does not, apply stops, where a wrong guess the other way would delete.
func (p *instance) renamed(ctx context.Context, prior, manifest cty.Value) (paths []cty.Path) {
	if !attribute(manifest, "metadata").IsKnown() {
		return nil
	}
	was, _ := identify(prior)
	is, named := identify(manifest)
	before := was.object()
	after := is.object()
	if named && before.namespace != after.namespace {
		if at, err := p.locate(ctx, was); err == nil && at.id.namespace == "" {
			after.namespace = before.namespace
		}
	}
	note := func(differs bool, names ...string) {
		if differs || !attribute(manifest, names...).IsKnown() {
			paths = append(paths, manifestPath(names...))
		}
	}
	note(before.apiVersion != after.apiVersion, "apiVersion")
	note(before.kind != after.kind, "kind")
	note(before.namespace != after.namespace, "metadata", "namespace")
	note(before.name != after.name, "metadata", "name")
	return paths
}

func (p *instance) isComing(id identity) bool {
	_, coming := p.coming.Load(id)
	return coming
}

// redefined reports whether the server would judge the object by a definition that the plan changes.
func (p *instance) redefined(id identity) bool {
	return p.isComing(identity{apiVersion: id.group(), kind: id.kind})
}

// occupant is an object that has the name which a create wants.
type occupant struct {
	uid types.UID
	// manifest has the values that would be overwritten, and fixed names those that cannot be.
	manifest    cty.Value
	fixed       []string
	fingerprint string
}

// tryCreate has the server check a new object as far as it can. Whether it may take the name of an occupant is for Review
// to say, since that may be the object which it replaces, or itself at another address.
func (p *instance) tryCreate(ctx context.Context, id identity, manifest cty.Value) (_ *occupant, diags hcl.Diagnostics) {
	body, err := p.body(ctx, id, value.UnknownAsNull(manifest))
	if err != nil {
		return nil, failure(unreadableSecret, id, err)
	}
	at, err := p.locate(ctx, id)
	switch {
	case errors.Is(err, errNotServed), errors.Is(err, errUnknownCluster):
		return nil, nil
	case errors.Is(err, ErrAmbiguous):
		return nil, diag.Failure("Two clusters are named", err)
	case apierrors.IsUnauthorized(err):
		return nil, diag.Error(nil, "Kubernetes refused the credentials", "Log in again, or check the kubeconfig: %s.", err)
	case err != nil:
		return nil, p.warn("Cluster was not asked",
			"New objects are planned without a dry run, and the apply stops at any that exists already: %s.", err)
	case p.isComing(namespaceNamed(at.id.namespace)):
		return nil, nil
	}
	var answer *unstructured.Unstructured
	var fixed []string
	if value.Known(manifest) && !p.redefined(id) {
		answer, err = at.dryRun(ctx, body)
		fixed = immutableFields(err)
		switch {
		case err == nil && answer.GetResourceVersion() == "":
			return nil, nil // only what is stored has a version
		case err != nil && fixed == nil:
			diags = p.refusal(id, err)
			if diags.HasErrors() && !id.mayBeCustom() {
				return nil, diags
			}
		}
	}
	live, unread := at.get(ctx)
	switch {
	case unread != nil:
		return nil, append(diags, failure(unreadable, id, unread)...)
	case live == nil && fixed != nil:
		return nil, rejection(id, err)
	case live == nil || live.GetDeletionTimestamp() != nil:
		return nil, diags
	}
	return &occupant{live.GetUID(), p.overwritten(at, manifest, body, live, answer), fixed, fingerprint(id, live)}, diags
}

// tryUpdate has the server check a change. It gives the answer, if there is one, and the fields that force a replacement.
func (p *instance) tryUpdate(
	ctx context.Context, id identity, prior, manifest cty.Value,
) (*unstructured.Unstructured, []cty.Path, hcl.Diagnostics) {
	if !value.Known(manifest) {
		return nil, frozenChanges(id, prior, manifest), nil
	}
	body, err := p.body(ctx, id, manifest)
	if err != nil {
		return nil, nil, failure(unreadableSecret, id, err)
	}
	at, err := p.locate(ctx, id)
	if errors.Is(err, errNotServed) || errors.Is(err, errUnknownCluster) {
		return nil, frozenChanges(id, prior, manifest), nil
	} else if err != nil {
		return nil, nil, failure(unreadable, id, err)
	}
	answer, err := at.dryRun(ctx, body)
	if err == nil {
		return answer, nil, at.warnOfLingering(prior, body, answer)
	}
	if paths := immutable(err, prior, manifest); paths != nil || p.redefined(id) {
		return nil, paths, nil
	}
	return nil, frozenChanges(id, prior, manifest), p.refusal(id, err)
}

const (
	unreadableSecret = "Secret cannot be read from its store"
	refused          = "Kubernetes refused the object"
)

func containsAny(s string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(s, phrase) })
}

// refusal reports a failed dry run. It is an error unless it says nothing against the object itself.
func (p *instance) refusal(id identity, err error) hcl.Diagnostics {
	switch message := err.Error(); {
	case apierrors.IsNotFound(err):
		return nil // a role that it binds may be yet to be made, and Review looks for its namespace
	case containsAny(message, "does not support dry run", "failed calling webhook"),
		apierrors.IsForbidden(err) && containsAny(message, "cannot patch resource", "cannot create resource", "not found", "was found"):
		return p.warn("Cluster gave no dry run", "Some objects are planned without one, such as %s: %s.", id, err)
	case !isVerdict(err):
		return failure("Kubernetes did not answer", id, err)
	}
	return rejection(id, err)
}

// rejection points at the first field that the server names.
func rejection(id identity, err error) hcl.Diagnostics {
	var field string
	if all := causes(err); len(all) > 0 {
		field = all[0].Field
	}
	return provider.ErrorAt(manifestPath(fieldNames(field)...), refused, "%s: %s.", id, strings.TrimSuffix(err.Error(), "."))
}

func (p *instance) warn(summary, detail string, args ...any) (diags hcl.Diagnostics) {
	p.warned.Do(func() {
		diags = hcl.Diagnostics{{Severity: hcl.DiagWarning, Summary: summary, Detail: fmt.Sprintf(detail, args...)}}
	})
	return diags
}
