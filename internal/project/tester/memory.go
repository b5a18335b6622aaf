package tester

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/check"
	"github.com/loam-iac/loam/internal/project/testfile"
	"github.com/loam-iac/loam/internal/provider/mock"
	"github.com/loam-iac/loam/internal/state"
)

// memory is one state of a test file.
type memory struct {
	key string
	// steps are the runs that applied to it, in order.
	steps []*step
	// changed tells the keeper of new records, and discard, if set, ends its work.
	changed chan struct{}
	discard func()
	// flush, if set, returns once the keeper's file has so many edits.
	flush func(edits int64)
	// provisions says that a run had a destroy provisioner, so that even a terraform_data may stand for something real.
	provisions atomic.Bool

	mu       sync.Mutex
	state    *state.State
	underWay map[addr.Object]state.Intent
	// edits counts the changes to those two.
	edits atomic.Int64
	// due is how many of them the keeper's file must have before a run goes on: all up to the last that concerns a real object.
	due atomic.Int64
	// borrowed are the objects that the test imported or adopted, and so did not make.
	borrowed map[addr.Object]bool
	// aside has the objects of which the state holds only a made-up copy, or nothing.
	aside map[addr.Object]original
}

func newMemory(key string) *memory {
	s := state.New()
	s.Lineage = uuid.NewString()
	s.Serial = 1
	return &memory{
		key: key, state: s, changed: make(chan struct{}, 1), underWay: map[addr.Object]state.Intent{},
		borrowed: map[addr.Object]bool{},
	}
}

func (m *memory) lastRun() *testfile.Run { return m.steps[len(m.steps)-1].run }

func (m *memory) snapshot() *state.State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.Clone()
}

// remains is a state of the objects that the test really made, and the addresses of those and of any that may.
func (m *memory) remains() (*state.State, []addr.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.state.Clone()
	clear(s.Objects)
	for a, o := range m.originals() {
		if !mock.MadeUp(o.record.Private) && !o.borrowed {
			s.Objects[a] = o.record
		}
	}
	addrs := slices.AppendSeq(s.Addrs(), maps.Keys(m.underWay))
	slices.SortFunc(addrs, addr.Object.Compare)
	addrs = slices.Compact(addrs)
	for _, a := range addrs {
		if in := m.underWay[a]; in.Verb == state.Creating {
			s.Pending = append(s.Pending, state.Pending{Addr: a, Intent: in})
		}
	}
	return s, addrs
}

// recorder is the applier.Recorder of one run.
type recorder struct {
	*memory
	step *step
}

// Intend has a real create in the keeper's file before it begins.
func (r recorder) Intend(p state.Pending) error {
	if _, madeUp := r.step.madeUp.Load(p.Addr.Instance); madeUp {
		return nil
	}
	r.mu.Lock()
	r.underWay[p.Addr] = p.Intent
	edits := r.edits.Add(1)
	r.mu.Unlock()
	if p.Verb == state.Creating && r.flush != nil {
		r.flush(edits)
	}
	return nil
}

func (m *memory) announce() {
	m.edits.Add(1)
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (r recorder) Record(updates ...state.Update) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.announce()
	for _, u := range updates {
		if isReal(u.Addr, u.Object) || isReal(u.Addr, r.state.Objects[u.Addr]) {
			r.due.Store(r.edits.Load())
		}
		u.Object = r.step.inherited.ExposeRecord(u.Object)
		r.state.Apply(u)
		delete(r.underWay, u.Addr)
	}
	return nil
}

func isReal(a addr.Object, record *state.Record) bool {
	return a.Mode == addr.Managed && record != nil && !mock.MadeUp(record.Private)
}

func (m *memory) Settle(a addr.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.underWay, a)
	m.announce()
}

// Sync waits for the keeper, however long that takes to get its key, so that a kill loses no real object.
func (m *memory) Sync() error {
	if m.flush != nil {
		m.flush(m.due.Load())
	}
	return nil
}

func (m *memory) SetOutputs(outputs map[string]state.Output, checks []check.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Outputs = outputs
	m.state.Checks = checks
}
