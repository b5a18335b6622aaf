package store

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/rope"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/encryption"
	"github.com/loam-iac/loam/internal/state/history"
)

// describeFinal works out the record while the last snapshot is being encoded.
func (s *Store) describeFinal(final *state.State) {
	c := &s.chronicle
	if !s.records() || c.begin() != nil {
		return
	}
	described := sync.OnceValue(func() history.Record { return s.describe(final) })
	c.final = final
	c.described = described
	c.packed = nil
	c.tasks.Go(func() { described() })
}

func (s *Store) describe(result *state.State) history.Record {
	c := &s.chronicle
	run := s.runSoFar()
	return c.writer.Describe(run, result, history.Evidence{Notes: c.notes, Calls: c.calls, Complete: run.Outcome == history.Succeeded})
}

// packFinal compresses the last snapshot while it is being written.
func (s *Store) packFinal(plain rope.Rope) {
	c := &s.chronicle
	if c.final == nil || s.opts.History.Keep == 0 {
		return
	}
	packed := sync.OnceValue(func() []byte { return history.Pack(plain...) })
	c.packed = packed
	c.tasks.Go(func() { packed() })
}

// endHistory is for when the state is stored. A run that could not store it stays unfinished, for the next to account for.
func (s *Store) endHistory() hcl.Diagnostics {
	return diag.Soften(diag.Guard("the history", s.completeHistory))
}

func (s *Store) completeHistory() (diags hcl.Diagnostics) {
	c := &s.chronicle
	// Until the state itself has its new method, as after an apply that was declined, all stays as it is.
	acted := (s.queued > 0 || c.recovered || c.begun.Load()) && !s.saved.reseal
	if !acted && !c.begun.Load() || s.opts.History == nil {
		return nil
	}
	resealed := c.wasStale || c.reseal
	if c.ready != nil {
		err := c.ready()
		if c.begun.Load() {
			err = s.endRecord()
		}
		_, partial := errors.AsType[history.Partial](err)
		c.writer.Reseal = c.reseal
		due := c.writer.ResealIsDue()
		resealed = resealed || due || c.erased
		if acted && (err == nil || partial) {
			err = cmp.Or(c.writer.Tidy(s.ctx), err)
		}
		diags = s.historyWarnings(err, c.writer.ResealIsDue() || c.wasStale && !due)
	} else if c.wasStale && c.noRoom != nil {
		diags = diag.Warning(nil, "Earlier versions may still be readable the old way",
			"These credentials cannot reach the history of %s. If runs with others have kept one, apply with those too.", s.slot.Location())
	}
	if acted && resealed {
		diags = append(diags, s.resealBackups()...)
	}
	return diags
}

func (s *Store) endRecord() error {
	c := &s.chronicle
	begun := c.begin()
	if begun != nil && !errors.Is(begun, backend.ErrNoRoom) {
		// The backend has taken the state since, and this is the last chance to keep what that has overwritten.
		run := s.runSoFar()
		begun = c.writer.Load(s.ctx)
		if begun == nil {
			begun = c.writer.CatchUp(s.ctx, run, &run, nil)
		}
	}
	if _, partial := errors.AsType[history.Partial](begun); begun != nil && !partial {
		return begun
	}
	result := c.writer.Base
	if s.saved.hash != "" {
		result = history.Stored{State: s.saved.state, Hash: s.saved.hash}
	}
	record := func() history.Record {
		if c.final != nil && c.final == result.State {
			return c.described()
		}
		return s.describe(result.State)
	}
	err := c.writer.End(s.ctx, record, func() history.Stored {
		stored := result
		if c.packed != nil && c.final == stored.State {
			stored.Packed = c.packed()
		}
		return stored
	})
	return cmp.Or(err, begun)
}

func (s *Store) historyWarnings(err error, unsealed bool) (diags hcl.Diagnostics) {
	c := &s.chronicle
	if c.erased {
		diags = diag.Warning(nil, "History was started anew",
			"%s is encrypted, but its history was not. That had nothing newer than the state, and was removed so that it does "+
				"not stay readable.", s.slot.Location())
	}
	_, partial := errors.AsType[history.Partial](err)
	exists := c.writer.Exists() || slices.ContainsFunc(c.listed, history.IsItem)
	switch {
	case err == nil, errors.Is(err, backend.ErrNoRoom) && !exists:
		return diags
	case errors.Is(err, encryption.ErrOtherKey) && c.writer.Exists():
		what := "It may have versions that are newer than this state"
		if c.writer.OnlyOthers(s.lineage) {
			what = "It has versions of another state that was here"
		}
		return append(diags, diag.Warning(nil, "History is incomplete",
			"The state is stored, but the history of %s is left as it was: %s.\n\n%s, perhaps the last copies. To see them, give "+
				"their method as a fallback, and run `loam state versions`. To give them up, run `loam state prune -records -last-copies`.",
			s.slot.Location(), err, what)...)
	case unsealed && exists:
		return append(diags, diag.Warning(nil, "Earlier versions are still readable the old way",
			"The state is stored, but its history could not be sealed anew: %s.\n\n"+
				"Keep the fallback and apply again, or remove the history with `loam state prune -records`.", err)...)
	case partial:
		return append(diags, diag.Warning(nil, "A version of the state was not kept",
			"The state and the record of this run are stored, but a copy beside %s is not: %s.", s.slot.Location(), err)...)
	}
	advice := ""
	if c.load() != nil && c.writer.Exists() {
		advice = "\n\nIf it stays unreadable, start it anew with `loam state prune -records`."
	}
	return append(diags, diag.Warning(nil, "History is incomplete",
		"The state is stored, but the history of %s could not be brought up to date: %s.%s", s.slot.Location(), err, advice)...)
}

// closeHistory waits for all that goes on beside the run.
func (s *Store) closeHistory() hcl.Diagnostics {
	if s.chronicle.cancel != nil {
		s.chronicle.cancel()
	}
	return diag.Soften(diag.Guard("the history", func() hcl.Diagnostics {
		s.chronicle.tasks.Wait()
		return nil
	}))
}
