package rollout

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/engine/approval"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/engine/secret"
	"github.com/loam-iac/loam/internal/engine/twin"
)

// FreedName is an object that a root deletes. Digest is empty if its name is unknown or withheld.
type FreedName struct {
	Address string `json:"address"`
	Type    string `json:"type"`
	Digest  string `json:"digest,omitempty"`
}

// claimDigest stands for the name of a claim in all jobs, whatever folder top the estate is in.
func claimDigest(name, top string) string {
	name = strings.TrimPrefix(name, strings.ToLower(top)+string(filepath.Separator))
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(name)))
}

// noteClaims fills in what a root makes and frees. What is deferred takes no name, since no job of this pipeline makes it.
func (h *Handoff) noteClaims(m *member, top string, secrets *secret.Set) {
	part := m.result.part
	own := part.Plan()
	sealed := encrypts(m.Dir)
	digestOf := func(c *plan.Change, object cty.Value) string {
		name := own.Folder.Name(own.Schema(c), object)
		if name == "" || sealed || m.result.secretiveBlock(c.Addr.Block()) ||
			name != own.Folder.Name(own.Schema(c), crossing{part, c}.withoutSecrets(object, secrets)) {
			return ""
		}
		return claimDigest(name, top)
	}
	late := map[addr.Object]bool{}
	for _, at := range approval.LateDeletes(own, func(*plan.Change) bool { return false }) {
		late[at] = true
	}
	h.CanWait = len(late) > 0
	h.Names = map[string][]string{}
	for _, c := range own.Changes {
		if _, taken := takes(own, c); taken {
			h.Names[c.Addr.Type] = append(h.Names[c.Addr.Type], digestOf(c, c.After))
		}
		if late[c.Addr] && twin.Possible(c.Provider.Provider) {
			h.Frees = append(h.Frees, FreedName{c.Addr.Instance.String(), c.Addr.Type, digestOf(c, c.Before)})
		}
	}
	h.Makes = slices.Sorted(maps.Keys(h.Names))
	maps.DeleteFunc(h.Names, func(_ string, digests []string) bool { return slices.Contains(digests, "") })
}

// handedClaims has digests for names.
func handedClaims(handoffs map[string]*Handoff) claims {
	all := claims{}
	for path, h := range handoffs {
		for _, kind := range h.Makes {
			if len(h.Names[kind]) == 0 {
				all.addKind(kind, path)
			}
			for _, digest := range h.Names[kind] {
				all.addNamed(kind, digest, path)
			}
		}
	}
	return all
}

// warnOfEarlyDeletes has a plan job name the deletes that may come before readers are applied: its own, and those of
// earlier jobs whose names it may take.
func (p *planning) warnOfEarlyDeletes(m *member, own *Handoff) hcl.Diagnostics {
	var early []string
	read := p.mayBeRead()
	made := handedClaims(map[string]*Handoff{m.Path: own})
	for _, other := range p.members {
		h := p.Elsewhere[other.Path]
		if h == nil || !read[other.number] {
			continue
		}
		for _, freed := range h.Frees {
			if made.mayTake(other.Path, freed.Type, freed.Digest) {
				early = append(early, freed.Address+" in "+other.Path+", whose name "+m.Path+" may take")
			}
		}
	}
	if read[m.number] {
		held := *m.result.part
		held.spell = func(name string) string { return claimDigest(name, p.Estate.Env.Dir) }
		held.holdDeletes(handedClaims(p.Elsewhere))
		for _, at := range held.Early() {
			early = append(early, at.String()+" in "+m.Path+", which other changes may need done first")
		}
		if len(own.Frees) > 0 && len(held.Late) > 0 {
			p.Progress.Note("In " + m.Path + ", a delete waits for the readers that change, unless another root makes an object of " +
				"that name, or one of that type whose name is unknown or withheld.")
		}
	}
	if early == nil {
		return nil
	}
	return diag.Warning(nil, "Some deletes cannot wait for readers",
		"The apply jobs may make these deletes while the readers of their roots still use the objects:%s\n\n"+
			"To have them wait, leave them for a later pipeline.", diag.List(early))
}

// mayBeRead marks the roots that another is ordered after, or all if a link is open.
func (p *planning) mayBeRead() []bool {
	open := slices.ContainsFunc(p.members, (*member).HasOpenLink)
	read := slices.Repeat([]bool{open}, len(p.members))
	for _, edge := range p.edges {
		read[edge.Feeder] = true
	}
	return read
}
