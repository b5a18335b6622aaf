package store

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/history"
)

// ErrNoHistory is wrapped by the error that says why a state has no history.
var ErrNoHistory = errors.New("there is no history")

// Past is a state's history, as it was when the state was opened.
type Past struct {
	store *Store
	// Versions are oldest first, and PresentHash is that of the stored state.
	Versions    []history.Version
	PresentHash string
}

// Past needs a Store that writes and has not done so yet, or one that was opened for Reading its history.
func (s *Store) Past() (*Past, error) {
	c := &s.chronicle
	err := s.checkRoom()
	if err != nil {
		return nil, err
	}
	if c.recovered {
		_ = c.ready() // which is writing, and whose failure Close reports
	}
	err = c.load()
	switch {
	case errors.Is(err, backend.ErrNoRoom):
		return nil, fmt.Errorf("%w: %w", ErrNoHistory, err)
	case err != nil:
		return nil, fmt.Errorf("the history of %s cannot be read: %w", s.slot.Location(), err)
	case c.writer.Exists():
		return &Past{s, c.writer.Versions(), c.writer.Found.Hash}, nil
	case s.opts.History.Off:
		return nil, fmt.Errorf("%w: loam.hcl turns it off", ErrNoHistory)
	case c.writer.Found.State == nil:
		return nil, fmt.Errorf("%w: this workspace has no state yet", ErrNoHistory)
	}
	return nil, fmt.Errorf("%w: the runs that wrote %s were of another tool or an earlier loam, or had no permission to write beside it",
		ErrNoHistory, s.slot.Location())
}

func (s *Store) checkRoom() error {
	c := &s.chronicle
	switch {
	case c.opening == nil:
		return fmt.Errorf("%w: the state was not opened with it", ErrNoHistory)
	case c.room == nil:
		return fmt.Errorf("%w: the backend has no room beside the state %s", ErrNoHistory, s.slot.Location())
	case c.noRoom != nil:
		return fmt.Errorf("%w: these credentials have no permission for it, and %w", ErrNoHistory, c.noRoom)
	}
	return nil
}

// Runs gives every record, oldest first. With an error, some are missing.
func (p *Past) Runs() ([]history.Run, error) {
	w := &p.store.chronicle.writer
	return w.Runs(p.store.ctx, w.Opening)
}

// SecretKeys are the keys in a state, the present one or a version, that records mask.
func (p *Past) SecretKeys(s *state.State) []string {
	w := &p.store.chronicle.writer
	return w.SecretKeys(w.Opening, s)
}

// State reads the version that a label names.
func (p *Past) State(label string) (*state.State, error) {
	v, err := history.Find(p.Versions, label, p.PresentHash)
	if err != nil {
		return nil, err
	}
	s, err := p.store.chronicle.writer.State(p.store.ctx, v)
	if err != nil {
		return nil, fmt.Errorf("the version %s cannot be read: %w", label, err)
	}
	return s, nil
}

// Restoration works out what it takes to go back to the version that a label names.
func (s *Store) Restoration(label string) (history.Restoration, error) {
	past, err := s.Past()
	if err != nil {
		return history.Restoration{}, err
	}
	earlier, err := past.State(label)
	if err != nil {
		return history.Restoration{}, err
	}
	runs, err := past.Runs()
	if err != nil && !errors.Is(err, history.ErrDamaged) {
		return history.Restoration{}, fmt.Errorf("the records, which say what has moved to other roots, cannot be read: %w", err)
	}
	lacking := err != nil
	r, err := history.Restore(s.State(), earlier, past.Versions, runs)
	r.RecordsLacking = lacking
	v, _ := history.Find(past.Versions, label, past.PresentHash) // it has been read
	r.Label = history.Label(past.Versions, v)
	r.Hash = v.Hash
	return r, err
}

// Restore stores an earlier version as the state.
func (s *Store) Restore(r history.Restoration) error {
	s.Explain(Purpose{Options: []string{strconv.FormatUint(r.Serial, 10)}})
	if s.historyIsIdle() {
		s.chronicle.writer.Restored = r.Hash
	}
	return s.overwrite(r.Next, len(r.Untracked) > 0)
}

// Overwrite is Replace for a state that was not made from the present one. If it lacks objects, that stays as a last copy.
func (s *Store) Overwrite(next *state.State) error {
	return s.overwrite(next, s.historyIsIdle() && s.chronicle.writer.LetsGo(s.ctx, next))
}

func (s *Store) overwrite(next *state.State, letsGo bool) error {
	if letsGo && s.historyIsIdle() {
		_ = s.chronicle.writer.SpareBase(s.ctx) // the end of the record marks it too, and reports
	}
	return s.Replace(next)
}

// historyIsIdle waits for what is being written beside the run. It is false if the run leaves no record, or cannot.
func (s *Store) historyIsIdle() bool {
	if !s.records() {
		return false
	}
	s.awaitRecord()
	return s.chronicle.ready() == nil
}

// Inherit takes in the history of a state that is about to replace this one. carried is false if that has none.
func (s *Store) Inherit(source *Store) (carried bool, err error) {
	s.chronicle.wasStale = s.chronicle.wasStale || source.chronicle.wasStale
	past, err := source.Past()
	if errors.Is(err, ErrNoHistory) {
		return false, nil
	}
	if err == nil {
		err = s.checkRoom()
	}
	if err == nil && !s.records() {
		err = errors.New("loam.hcl turns history off")
	}
	if err != nil {
		return false, err
	}
	s.startRecord()
	err = s.chronicle.begin()
	if err == nil {
		theirs := &past.store.chronicle.writer
		err = s.chronicle.writer.Inherit(s.ctx, theirs.Book, theirs.Opening)
	}
	return err == nil, err
}
