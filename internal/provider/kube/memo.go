package kube

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/loam-iac/loam/internal/base/diag"
)

// memoFormat follows a first one that was the bare host.
const memoFormat = 2

// place tells one cluster from another. Either part may be missing.
type place struct {
	Host string `json:"host,omitempty"`
	// Cluster is the uid of kube-system, which lasts as long as the cluster. Not everyone may read it.
	Cluster types.UID `json:"cluster,omitempty"`
}

// mayDiffer reports whether there is any sign that two places are two clusters.
func (a place) mayDiffer(b place) bool {
	return a.Host != "" && b.Host != "" && a.Host != b.Host || a.Cluster != "" && b.Cluster != "" && a.Cluster != b.Cluster
}

// differs is mayDiffer, but lets one cluster have several addresses, as it has behind a tunnel.
func (a place) differs(b place) bool {
	return a.mayDiffer(b) && (a.Cluster == "" || a.Cluster != b.Cluster)
}

// beside names a place so that it can be told from another.
func (a place) beside(b place) string {
	if a.Host == b.Host {
		return a.Host + " (whose kube-system has the uid " + string(a.Cluster) + ")"
	}
	return a.Host
}

// memo is an object's private data. In state it has only the place and Proven; in a plan, all that the apply is held to.
type memo struct {
	Format int `json:"kube"`
	place
	// Proven marks an object that was ready before its last update.
	Proven bool `json:"proven,omitempty"`
	// Blind marks an update that was planned before its cluster was known, and which may so have to make the object anew.
	Blind bool `json:"blind,omitempty"`
	// Found is the object that has the name which a create wants, and Fixed are the fields in it that cannot be changed to suit.
	Found types.UID `json:"found,omitempty"`
	Fixed []string  `json:"fixed,omitempty"`
	// Seen is the fingerprint of the object that was found.
	Seen string `json:"seen,omitempty"`
	// Was is where the object to be deleted was recorded, and Held is what the plan saw in it.
	Was  place       `json:"was,omitzero"`
	Held []types.UID `json:"held,omitempty"`
	// Owned are the dependents that the plan saw it have.
	Owned []types.UID `json:"owned,omitempty"`
	// Objection is a refusal of the dry run, which Review reports unless the plan also changes the object's definition.
	Objection *objection `json:"objection,omitempty"`
	// Spare marks a deposed record whose name is now its successor's.
	Spare bool `json:"spare,omitempty"`
}

type objection struct {
	Field  []string `json:"field,omitempty"`
	Detail string   `json:"detail"`
}

func readMemo(private []byte) (m memo) {
	// Plans of the first format have a few words here, which say nothing of a place.
	if err := json.Unmarshal(private, &m); err != nil && !strings.Contains(string(private), " ") {
		m.Host = string(private)
	}
	return m
}

func (m memo) bytes() []byte {
	m.Format = memoFormat
	data, _ := json.Marshal(m) // it has only strings and flags
	return data
}

// place asks once, and only a server that answers.
func (c *cluster) place(ctx context.Context) place {
	c.placed.Do(func() {
		if at, err := c.locate(ctx, namespaceNamed("kube-system")); err == nil {
			if live, _ := at.get(ctx); live != nil { // without the right to read it, the host must do
				c.uid = live.GetUID()
			}
		}
	})
	return place{c.host, c.uid}
}

// place is empty while the provider cannot connect.
func (p *instance) place(ctx context.Context) place {
	if c, err := p.connect(); err == nil {
		return c.place(ctx)
	}
	return place{}
}

func inAnotherCluster(was, is place) hcl.Diagnostics {
	return diag.Error(nil, "Objects are in another cluster",
		"They were made at %s, and the kubeconfig leads to %s, which has none of their names, or other objects by them. "+
			"Use the right kubeconfig. If this is the right one, forget them with \"loam state rm\": the next plan then makes them here, "+
			"or adopts their namesakes.", was.beside(is), is.beside(was))
}
