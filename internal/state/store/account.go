package store

import (
	"slices"

	"github.com/loam-iac/loam/internal/state"
)

// account is what a journal says. A journal that only carries pending operations has no base and no result.
type account struct {
	base, result *state.State
	// hashes are those of the base and of every snapshot that was begun.
	hashes []string
	place  place
	run    runInfo
	// left is what the run left unfinished. shared counts its updates that the backend is known to have had.
	left   state.Unfinished
	shared int
	// mirrored marks a run that had segments.
	mirrored bool
	entries  []entry
}

// replay gives the result a serial above every one that the run may have stored. It depends on the journal alone,
// so a plan saved by a reader still fits the state once a writer has recovered it.
func replay(entries []entry) (h account) {
	result := state.New()
	f := newFlights()
	for _, e := range entries {
		switch e.kind {
		case began:
			h.base, result = e.summary, e.summary.Clone()
			result.Serial++
			h.hashes = append(h.hashes, e.mark.Hash)
		case placed:
			h.place = e.place
		case snapshot:
			result.Serial = max(result.Serial, e.mark.Serial+1)
			h.hashes = append(h.hashes, e.mark.Hash)
		case landed, mirrored:
			h.shared = max(h.shared, e.mark.Updates)
			h.mirrored = h.mirrored || e.kind == mirrored
		case replaced:
			result.Lineage = e.summary.Lineage
			result.Serial = max(result.Serial, e.summary.Serial)
		}
		e.apply(result, f)
	}
	h.entries = entries
	h.run = f.run
	h.left = f.bequest()
	result.Unfinished = h.left
	result.Run = nil
	markOwn(result)
	if h.base != nil {
		h.result = result
	}
	return h
}

// known reports whether the state has one of the hashes, even if a server has laid its JSON out anew.
func (f stored) known(hashes []string) bool {
	return slices.Contains(hashes, hash(f.plain)) || f.state != nil && slices.Contains(hashes, hash(state.EncodeParts(f.state)...))
}

// missing is the run's changes that s lacks. Only attributes count, since the peers drop some of the rest.
func (h account) missing(s *state.State) []state.Update {
	return slices.DeleteFunc(state.Diff(h.base, h.result), func(u state.Update) bool {
		have := s.Objects[u.Addr]
		if have == nil || u.Object == nil {
			return have == u.Object
		}
		return have.Tainted == u.Object.Tainted && state.SameJSON(have.Attrs, u.Object.Attrs)
	})
}

type verdict int

const (
	keepStored verdict = iota // the journal adds nothing
	takeResult                // the stored state is behind the journal, or torn
	conflict                  // someone else has written or removed the state
	illegible                 // the stored state is damaged, and not by the journal's run
)

func (h account) judge(found stored, cipher Cipher) verdict {
	switch {
	case h.result == nil:
		return keepStored
	case found.damage != nil && h.tore(found, cipher):
		return takeResult
	case found.damage != nil:
		return illegible
	case found.state == nil && h.hashes[0] == "" && state.Equal(h.base, h.result) && len(h.hashes) == 1:
		return keepStored
	case found.empty:
		return takeResult
	case found.state != nil && found.state.Lineage == h.result.Lineage && state.Equal(found.state, h.result):
		return keepStored
	case found.known(h.hashes):
		return takeResult
	case found.state == nil && len(h.missing(state.New())) == 0, found.state != nil && len(h.missing(found.state)) == 0:
		return keepStored
	}
	return conflict
}
