package workdir

import "path/filepath"

// NamesTestState reports whether -state names a file that a test has left. That is in no backend, whichever the folder has.
func (d *Dir) NamesTestState() bool {
	file := d.StateFiles.State
	errored, _ := filepath.Match("errored_test*.tfstate", filepath.Base(file))
	kept, _ := filepath.Match("test-*.tfstate", filepath.Base(file))
	return errored || kept && SameFile(d.Env, filepath.Dir(file), d.DataDir)
}
