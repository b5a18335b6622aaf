package tester

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/loam-iac/loam/internal/base/addr"
	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state"
)

// Abort is for a process that is about to end with no clean-up. It may be called from any goroutine.
func (t *Tester) Abort() {
	f := t.current.Load()
	if f == nil {
		return
	}
	f.mu.Lock() // for good, so that no further run begins to apply
	for _, m := range slices.Backward(f.states) {
		f.abandon(m)
	}
}

// abandon lists what is left of a state and writes it to a file. It reports whether there was anything.
func (f *fileRun) abandon(m *memory) bool {
	if m.discard != nil {
		defer m.discard()
	}
	s, addrs := m.remains()
	if len(addrs) == 0 {
		return false
	}
	run := m.lastRun()
	f.Reporter.Left(f.File, Leftover{run.Name, addrs})
	where, err := f.save(s)
	remedy := fmt.Sprintf(
		"Their state is in %s. Destroy them with \"loam destroy -from-state -state=%[1]s\", with the providers set up as the "+
			"test has them.",
		where,
	)
	if err != nil {
		remedy = fmt.Sprintf("Their state cannot be written (%s), so they must be destroyed by hand.", err)
	}
	if unrecorded := slices.DeleteFunc(slices.Clone(addrs), func(a addr.Object) bool { return s.Objects[a] != nil }); len(unrecorded) > 0 {
		remedy += "\n\nNo state has these, as their provider did not say whether it made them:\n" + listed(unrecorded)
	}
	f.Reporter.Diagnostics(f.File, diag.Error(&run.Range, "Test objects were left behind",
		"These may still exist:\n%s\n\n%s", listed(addrs), remedy))
	return true
}

// save never overwrites, since an earlier file may be the only record of other objects.
func (f *fileRun) save(s *state.State) (string, error) {
	data, err := f.Seal(state.Encode(s))
	if err != nil {
		return "", err
	}
	name := "errored_test.tfstate"
	for n := 2; ; n++ {
		file, err := os.OpenFile(f.Env.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = file.Write(data)
			return name, errors.Join(err, file.Sync(), file.Close())
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", sys.Named(name, err)
		}
		name = fmt.Sprintf("errored_test.%d.tfstate", n)
	}
}
