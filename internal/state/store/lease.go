package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys/logs"
	"github.com/loam-iac/loam/internal/state/backend"
)

// lease shows others that the run is alive: in its lock, if that can be renewed, and in the head of its segments.
type lease struct {
	length time.Duration
	// slot is nil unless the lock declares the lease.
	slot backend.Leased

	// renewing is held through a renewal, and guards info.
	renewing turn
	info     backend.LockInfo
	// renewed is when the last renewal that succeeded was begun.
	renewed atomic.Pointer[time.Time]
}

// recent reports whether others must still take a sign of life from that time for one. The last quarter is a margin.
func (l *lease) recent(sign time.Time) bool { return time.Since(sign) < l.length*3/4 }

func (l *lease) interval() time.Duration { return l.length / 4 }

// keepAlive renews until ctx ends or the run is fenced off. A failure is tried again at the next turn.
func (s *Store) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(s.lease.interval())
	defer ticker.Stop()
	for !isFenced(s.refused()) {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := s.outage.try(s.renew); err != nil {
			logs.Core().Warn("renewal failed", "state", s.slot.Location(), "error", err)
		}
	}
}

func (s *Store) renew() (err error) {
	defer func() { s.refuseAfter(err) }()
	l := &s.lease
	l.renewing.Lock()
	defer l.renewing.Unlock()
	start := time.Now()
	ctx, cancel := s.call(0)
	defer cancel()
	beats := s.mirror.stage() == mirroring
	if l.slot != nil {
		l.info.Renewed = start.UTC()
		l.info.Segments = l.info.Segments || beats
		if err := l.slot.Renew(ctx, l.info); err != nil {
			return err
		}
	}
	if beats {
		if err := s.mirror.beat(ctx); err != nil {
			return err
		}
	}
	l.renewed.Store(&start)
	return nil
}

// confirm fails unless the state is still this run's alone. It follows the storing of an intent: whoever takes over
// after it has passed finds that intent.
func (s *Store) confirm() error {
	if s.mirror.stage() != mirroring {
		return s.confirmNow()
	}
	after := strconv.FormatInt(s.mirror.writes.Load(), 10)
	_, err, _ := s.mirror.confirming.Do(after, func() (any, error) { return nil, s.confirmNow() })
	return err
}

func (s *Store) confirmNow() error {
	if err := s.refused(); err != nil {
		return err
	}
	err := s.persistently(func(ctx context.Context) error {
		mirrors := s.mirror.stage() == mirroring
		if (s.lease.slot != nil || mirrors) && !s.lease.recent(*s.lease.renewed.Load()) {
			return s.renew()
		}
		if slot, tethered := s.slot.(backend.Tethered); tethered && s.exclusive() {
			return slot.ConfirmLock(ctx)
		}
		if mirrors {
			return s.mirror.confirm(ctx)
		}
		return nil
	})
	s.refuse(err)
	return err
}

// isFenced reports an error which shows that the state is no longer this run's alone.
func isFenced(err error) bool {
	return errors.Is(err, errOverwritten) || errors.Is(err, backend.ErrLockLost) || errors.Is(err, errTakenOver) || errors.Is(err, errRival)
}

func (s *Store) refuseAfter(err error) {
	if isFenced(err) {
		s.refuse(err)
	}
}

// refuse fails every further intent, unless err is nil.
func (s *Store) refuse(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !isFenced(s.refusal) {
		s.refusal = err
	}
}

func (s *Store) refused() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal
}

// watch tells whether another run's sign of life has lapsed: by the server's clock, or else by how long this run has
// seen the same one. No two machines' clocks are ever compared.
type watch map[string]sighting

type sighting struct {
	version backend.Version
	since   time.Time
}

func (w watch) lapsed(what string, version backend.Version, timing backend.Timing, length time.Duration) bool {
	seen, found := w[what]
	if !found || seen.version != version {
		seen = sighting{version, time.Now()}
		w[what] = seen
	}
	return max(timing.Age(), time.Since(seen.since)) > length
}

// seize takes a lock whose lease has lapsed. It gives the refusal back if the lock may be live, or cannot be taken safely.
func (s *Store) seize(ctx context.Context, held *backend.LockedError, info backend.LockInfo) (hcl.Diagnostics, error) {
	slot, leased := s.slot.(backend.Leased)
	holder := held.Holder
	if !leased || holder.Lease() <= 0 || !s.watch.lapsed("lock "+holder.ID, held.Version, held.Timing, holder.Lease()) {
		return nil, held
	}
	if holder.Segments && s.annex != nil {
		if _, err := s.annex.List(ctx); err != nil {
			return nil, fmt.Errorf("the holder of the lock %s is gone, and its journal cannot be read: %w", diag.Printable(held.ID()), err)
		}
	}
	err := slot.Seize(ctx, held, info)
	if errors.Is(err, backend.ErrUnconditional) {
		held.Holder.LeaseSeconds = 0 // which is how it must be treated
		return nil, held
	}
	if again, refused := errors.AsType[*backend.LockedError](err); refused && again.Holder.ID == info.ID {
		err = s.retake(ctx, info.ID, info)
	}
	if err != nil {
		return nil, err
	}
	s.seized = true
	return diag.Warning(nil, "Took over a lapsed lock", "The lock %s, held by %s, had not been renewed for over %s.",
		diag.Printable(held.ID()), diag.Printable(cmp.Or(holder.Job, holder.Who)), holder.Lease()), nil
}
