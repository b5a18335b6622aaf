package main

import (
	"context"
	"sync"

	"github.com/loam-iac/loam"
)

// memoryStore is a loam.Store that lasts as long as the program. A real one would be a row in a database.
type memoryStore struct {
	name string

	mu     sync.Mutex
	state  []byte
	holder *loam.LockInfo
}

func (s *memoryStore) Name() string { return s.name }

func (s *memoryStore) Read(context.Context) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, nil
}

func (s *memoryStore) Write(_ context.Context, state []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
	return nil
}

func (s *memoryStore) Lock(_ context.Context, info loam.LockInfo) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holder != nil {
		return &loam.LockedError{Holder: *s.holder}
	}
	s.holder = &info
	return nil
}

func (s *memoryStore) Unlock(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holder != nil && s.holder.ID == id {
		s.holder = nil
	}
	return nil
}
