// Package tester runs test files: each run plans or applies against a state in memory, and what was made is destroyed at the end.
package tester

import (
	"context"
	"path"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/engine/session"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/testfile"
)

// Tester runs the tests of one folder.
type Tester struct {
	// Env has the folder in which the state of what is left behind is written.
	Env  sys.Env
	Root *config.Tree
	// Input has no program, and its Env no inputs: each run has its own.
	Input session.Input
	// Inputs gives the values from outside for the test files in a folder.
	Inputs func(dir string) *inputs.Set
	// Seal encrypts a state that has to be written, if the configuration asks for that.
	Seal     func(plain []byte) ([]byte, error)
	Reporter Reporter
	// Diff shows how two values differ, with what is sensitive masked.
	Diff func(before, after cty.Value) string
	// Keeper may be nil.
	Keeper *Keeper

	current atomic.Pointer[fileRun]
}

// fileRun is a test file on its way.
type fileRun struct {
	*Tester
	*testfile.File
	inputs *inputs.Set
	// places has the position of each run in the file, and readings what it reads of others.
	places   map[*testfile.Run]int
	readings map[*testfile.Run]reading
	matches  matches

	// values are the file's variables, each evaluated once, under valuesMu.
	values   map[string]cty.Value
	valuesMu sync.Mutex
	// outputs has a cty.Value for each *testfile.Run that has given any. shownOutputs has the same, with copies of secrets marked.
	outputs, shownOutputs sync.Map

	mu sync.Mutex
	// states are in the written order of the runs that last changed them.
	states []*memory
	// exposed are the secrets that the runs so far have had about without their mark.
	exposed map[string]bool
}

// Run runs the files in turn, and gives the worst outcome. Once ctx is cancelled, runs are skipped, but not the clean-up.
func (t *Tester) Run(ctx context.Context, suite testfile.Suite) Status {
	worst := Pass
	for _, file := range suite {
		f := &fileRun{
			Tester:   t,
			File:     file,
			inputs:   askingInTurn(t.Inputs(path.Dir(file.Name))),
			values:   map[string]cty.Value{},
			exposed:  map[string]bool{},
			places:   map[*testfile.Run]int{},
			readings: map[*testfile.Run]reading{},
		}
		t.current.Store(f)
		worst = max(worst, f.runAll(ctx))
	}
	return worst
}

func (f *fileRun) runAll(ctx context.Context) Status {
	status := Skip
	if len(f.Runs) == 0 {
		status = Pass
	}
	f.Reporter.FileStarts(f.File)
	if stray := slices.Concat(f.strayOverrides(), f.strayMocks(), f.strayVariables()); stray != nil {
		f.Reporter.Diagnostics(f.File, stray)
		status = Error
	}
	for i, run := range f.Runs {
		f.places[run] = i
		f.readings[run] = readingOf(f.File, run)
	}
	for _, batch := range batches(f.Runs) {
		status = max(status, f.runBatch(ctx, batch, status == Error))
	}
	f.Reporter.TearingDown(f.File)
	if !f.cleanUp(context.WithoutCancel(ctx)) {
		status = Error
	}
	f.Reporter.FileEnds(f.File, status)
	return status
}

// guard turns a panic into an error, so that the clean-up still follows.
func guard(workingOn string, work func()) (diags hcl.Diagnostics) {
	defer func() {
		if problem := recover(); problem != nil {
			diags = diag.Panic(problem, debug.Stack(), workingOn)
		}
	}()
	work()
	return nil
}

func (f *fileRun) treeOf(run *testfile.Run) *config.Tree {
	if run.Helper != nil {
		return run.Helper.Tree
	}
	return f.Root
}

// state finds the state with a key, or makes an empty one that is not yet among the file's.
func (f *fileRun) state(key string) *memory {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.states, func(m *memory) bool { return m.key == key }); i >= 0 {
		return f.states[i]
	}
	return newMemory(key)
}

// willApply has a state destroyed with the settings of this run, but for what the run has set aside.
func (f *fileRun) willApply(m *memory, s *step, from start) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m.begin(s, from)
	if hasDestroyProvisioner(s.in.Program.Tree) {
		m.provisions.Store(true)
	}
	if m.discard == nil && f.Keeper != nil {
		m.flush, m.discard = f.Keeper.follow(m)
	}
	f.states = append(slices.DeleteFunc(f.states, func(other *memory) bool { return other == m }), m)
	slices.SortFunc(f.states, func(a, b *memory) int { return f.places[a.lastRun()] - f.places[b.lastRun()] })
}
