package applier

import (
	"time"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/engine/plan"
	"github.com/loam-iac/loam/internal/state"
)

// openingUpdates bring the stored state up to what planning found, and to what the configuration now says of each object.
func (a *applier) openingUpdates(stored *state.State) []state.Update {
	opened := a.plan.Prior.Clone()
	for _, c := range a.plan.Changes {
		record := opened.Objects[c.Addr]
		if record == nil || c.Addr.Mode != addr.Managed || c.Action == plan.Delete || c.Action == plan.Forget {
			continue
		}
		opened.Objects[c.Addr] = a.unchanged(c, record)
	}
	a.markUnheeded(stored, opened)
	a.keepFormerLinks(stored, opened)
	return state.Diff(stored, opened)
}

// unchanged is the record of an object until its change is made.
func (a *applier) unchanged(c *plan.Change, record *state.Record) *state.Record {
	next := a.settings(c, *record)
	if c.Action != plan.NoOp {
		// Until it is changed, the object still depends on what it did.
		wider := record.DependingOn(c.Dependencies)
		next.Dependencies = wider.Dependencies
		next.Edges = wider.Edges
	}
	if c.Former != nil {
		next.ProviderSettings = record.ProviderSettings
	}
	return &next
}

// settings is the record with what the configuration says of the object.
func (a *applier) settings(c *plan.Change, record state.Record) state.Record {
	record.Dependencies = c.Dependencies
	record.Edges = c.Edges
	record.CreateBeforeDestroy = c.CreateBeforeDestroy
	record.SkipDestroy = c.SkipDestroy
	record.ProviderSettings = a.SettingsOf(c.Provider.ProviderConfig)
	if r := a.Program.Resource(c.Addr.Instance); r != nil {
		record.Origin = r.Origin
		if len(r.ReplaceTriggeredBy) == 0 {
			record.TriggeredBy = ""
		}
	}
	return record
}

// record keeps updates. If it cannot, nothing more is begun, since further results would be lost as well.
func (a *applier) record(durable bool, updates ...state.Update) bool {
	if len(updates) == 0 {
		return true
	}
	err := a.recorder.Record(updates...)
	if err == nil && durable {
		err = a.recorder.Sync()
	}
	return a.recorded(err)
}

// syncEvery bounds how long a result that needs no sync of its own, as it exists only in state, can go without one.
const syncEvery = 50 * time.Millisecond

func (a *applier) syncOften() (stop func()) {
	ticker := time.NewTicker(syncEvery)
	over := make(chan struct{})
	var syncing spawn.Group
	syncing.Go(func() {
		for {
			select {
			case <-ticker.C:
				a.sync()
			case <-over:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(over)
		syncing.Wait()
	}
}

// sync makes all results so far durable, as they must be before anything with an effect outside state goes on.
func (a *applier) sync() bool { return a.recorded(a.recorder.Sync()) }

func (a *applier) recorded(err error) bool {
	if err != nil && !a.halted.Swap(true) {
		a.ev.Report(diag.Error(nil, "Progress cannot be recorded", "%s. No further change was begun.", err))
	}
	return err == nil
}
