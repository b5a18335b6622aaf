package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/loam-iac/loam/internal/base/sys/logs"
	"github.com/loam-iac/loam/internal/cloud/tfe"
	"github.com/loam-iac/loam/internal/state/backend"
)

// describeWithin keeps a slow provider from using up the time that a write has.
const describeWithin = 10 * time.Second

type slot struct {
	service *service
	name    string
	// last is what was last read or written. A version's content never changes, so it need not be downloaded again.
	last backend.Content
	// superseded are the versions that were written over. The service may go on calling one of them current until the unlock.
	superseded map[backend.Version]bool

	mu sync.Mutex
	// id is the workspace's, once it is known to have the tags.
	id   string
	held hold
}

var _ backend.Tethered = (*slot)(nil)

func (s *slot) Location() string { return s.service.host + "/" + s.fullName() }

func (s *slot) fullName() string { return s.service.organization + "/" + s.name }

func (s *slot) Identity() string { return "remote " + strings.ToLower(s.Location()) }

// reach gives the workspace's ID. A workspace that is made anew under the same name has another, so a run cannot stray into it.
func (s *slot) reach(ctx context.Context) (*tfe.Client, string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id == "" {
		_, w, err := s.service.find(ctx, s.name)
		if err != nil {
			return nil, "", err
		}
		s.id = w.ID
	}
	c, err := s.service.client(ctx)
	return c, s.id, err
}

func (s *slot) show(ctx context.Context) (tfe.Workspace, error) {
	_, w, err := s.service.show(ctx, s.name)
	return w, err
}

func (s *slot) Read(ctx context.Context) (backend.Content, error) {
	c, id, err := s.reach(ctx)
	if err != nil {
		return backend.Content{}, err
	}
	current, err := c.CurrentState(ctx, id)
	if tfe.Answered(err, http.StatusNotFound) {
		current, err = s.lookAgain(ctx, c, id)
	}
	version := cmp.Or(backend.Version(current.ID), backend.Absent)
	switch {
	case err != nil:
		return backend.Content{}, err
	case version == s.last.Version || s.superseded[version]:
		return s.last, nil
	case version == backend.Absent:
		return backend.Content{Version: version}, nil
	}
	data, err := c.Download(ctx, current)
	if err != nil {
		return backend.Content{}, err
	}
	s.last = backend.Content{Data: data, Version: version}
	return s.last, nil
}

// lookAgain gives no version only if the workspace itself shows that it has none. The 404 for a state also hides a lack
// of permission.
func (s *slot) lookAgain(ctx context.Context, c *tfe.Client, id string) (tfe.StateVersion, error) {
	w, err := s.show(ctx)
	barred := w.Permissions.ReadStates != nil && !*w.Permissions.ReadStates
	switch {
	case err != nil:
		return tfe.StateVersion{}, err
	case w.ID != id:
		return tfe.StateVersion{}, fmt.Errorf("the workspace %s has been replaced by another of that name", s.fullName())
	case !w.HasState && !barred:
		return tfe.StateVersion{}, nil
	}
	current, err := c.CurrentState(ctx, id) // the first may have just been written
	if tfe.Answered(err, http.StatusNotFound) {
		err = fmt.Errorf("the token may not read the state versions of the workspace %s", s.fullName())
	}
	return current, err
}

// Write locks for its own duration if the run holds no lock, since the service takes no state without one.
func (s *slot) Write(ctx context.Context, data []byte, over backend.Version) (err error) {
	if s.holding().id == "" {
		if err := s.Lock(ctx, backend.NewLockInfo(s.service.env, "write")); err != nil {
			return fmt.Errorf("%s takes a state only under its lock: %w", s.service.host, err)
		}
		defer func() { err = errors.Join(err, s.Unlock(context.WithoutCancel(ctx))) }()
	}
	next, err := s.prepare(ctx, data)
	if err != nil {
		return err
	}
	// The service has no conditional write. But nobody else can write while the lock is this run's.
	if err := s.confirm(ctx); err != nil {
		return err
	}
	stored, err := s.Read(ctx)
	switch {
	case err != nil:
		return err
	case bytes.Equal(stored.Data, data):
		return nil // an earlier try has landed
	case over != backend.AnyVersion && over != stored.Version:
		return backend.ErrChanged
	}
	// The caller has chosen to replace just this version, as recovery, a migration and a forced push do.
	if before, err := headerOf(stored.Data); stored.Data != nil {
		next.Force = err != nil || next.Serial <= before.Serial || next.Lineage != before.Lineage
	}
	return s.add(ctx, next, stored.Version)
}

func (s *slot) add(ctx context.Context, next tfe.NewState, over backend.Version) error {
	c, id, err := s.reach(ctx)
	if err != nil {
		return err
	}
	version, err := c.AddState(ctx, id, next)
	if err == nil {
		s.superseded[over] = true
		s.last = backend.Content{Data: bytes.Clone(next.State), Version: backend.Version(version)}
		return nil
	}
	if tfe.Answered(err, http.StatusNotFound) {
		return fmt.Errorf("the token may not write state versions, which takes a user's or a team's with that permission: %w", err)
	}
	if now, again := s.Read(ctx); again == nil && bytes.Equal(now.Data, next.State) {
		return nil // only the answer was lost
	}
	return err
}

// header is what the service is told about a state. An encrypted one shows only the serial and the lineage.
type header struct {
	Serial  uint64            `json:"serial"`
	Lineage string            `json:"lineage"`
	Outputs map[string]output `json:"outputs"`
	// Run is set while a run is changing the state.
	Run *struct{} `json:"loam_run"`
}

type output struct {
	Sensitive bool            `json:"sensitive"`
	Type      json.RawMessage `json:"type"`
	Value     json.RawMessage `json:"value"`
}

func headerOf(data []byte) (h header, err error) {
	if json.Unmarshal(data, &h) != nil {
		return h, errors.New("it is not a state")
	}
	return h, nil
}

// prepare leaves the JSON form out of a run's passing snapshots, and wherever it cannot be had: the state matters more.
func (s *slot) prepare(ctx context.Context, data []byte) (tfe.NewState, error) {
	h, err := headerOf(data)
	next := tfe.NewState{Serial: h.Serial, Lineage: h.Lineage, State: data}
	if err != nil || h.Outputs == nil {
		return next, err
	}
	next.Outputs, err = json.Marshal(h.Outputs)
	describe := s.service.caller.Describe
	if !s.service.describes || describe == nil || h.Run != nil {
		return next, err
	}
	ctx, cancel := context.WithTimeout(ctx, describeWithin)
	defer cancel()
	if described, failure := describe(ctx, data); failure == nil {
		next.JSON = described
	} else {
		logs.Core().Warn("the state is stored without its JSON form", "state", s.Location(), "error", failure)
	}
	return next, err
}
