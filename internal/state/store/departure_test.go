package store

import (
	"errors"
	"testing"

	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/state/history"
)

func TestAMoveToAnotherRootIsRecordedOrNotBegun(t *testing.T) {
	for _, objects := range []int{1, 600} {
		for sound := range 12 {
			b := newShelved(t)
			s := openWithHistory(t, b, b.dir, true, 5)
			var notes history.Notes
			for key := range objects {
				u := numberedUpdate(key, 1)
				notes = append(notes, &history.Note{Addr: u.Addr, Action: history.MoveOut, Root: "../b", Was: u.Addr.Instance})
				if err := s.Record(u); err != nil {
					t.Fatal(err)
				}
			}
			s.Close()

			calls := 0
			b.fault = func() error {
				calls++
				if calls > sound {
					return errors.New("outage")
				}
				return nil
			}
			s = openWithHistory(t, b, b.dir, true, 5)
			s.Explain(Purpose{Notes: notes})
			moved := 0
			if s.Foretell() == nil {
				moved = objects
				if err := s.Replace(state.New()); err != nil {
					t.Fatal(err)
				}
			} else if sound > 1 {
				t.Errorf("refused with %d sound calls", sound)
			}
			s.Close()

			b.fault = nil
			s = openWithHistory(t, b, b.dir, true, 5)
			r, err := s.Restoration("1")
			if err != nil || len(r.Elsewhere) != moved || len(r.Tracked) > 0 {
				t.Errorf("%d objects, %d sound calls: %d left out, %d tracked again, %v",
					objects, sound, len(r.Elsewhere), len(r.Tracked), err)
			}
			s.Close()
		}
	}
}
