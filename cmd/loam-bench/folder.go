package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// folder is a root in which one engine runs.
type folder struct {
	engine, dir string
	// env is added to this program's variables.
	env []string
}

// inFolder writes the files to a new folder, and removes that after the work.
func inFolder[T any](engine string, files map[string]string, work func(*folder) (T, error)) (none T, err error) {
	dir, err := os.MkdirTemp("", "loam-bench")
	if err != nil {
		return none, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for name, text := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
		if err != nil {
			return none, err
		}
	}
	return work(&folder{engine: engine, dir: dir})
}

// outcome is what a command took, and said.
type outcome struct {
	seconds, cpuSeconds float64
	// peak is the most memory of one process, and treePeak that of all together where the system tells.
	peak, treePeak int64
	output         string
}

// run fails unless the command exits with the status.
func (f *folder) run(status int, args ...string) (outcome, error) {
	return f.runWatched(status, args, func(int) func() int64 { return func() int64 { return 0 } })
}

// runWatched gives watch the process once it has started. What that returns is called at the end, for the treePeak.
func (f *folder) runWatched(status int, args []string, watch func(pid int) func() int64) (outcome, error) {
	cmd := exec.Command(f.engine, slices.Insert(slices.Clone(args), 1, "-no-color")...)
	cmd.Dir = f.dir
	cmd.Env = slices.Concat(os.Environ(), []string{"CHECKPOINT_DISABLE=1", "TF_INPUT=0"}, f.env)
	var output strings.Builder
	cmd.Stdout = &output
	cmd.Stderr = &output
	started := time.Now()
	err := cmd.Start()
	if err != nil {
		return outcome{}, err
	}
	stop := watch(cmd.Process.Pid)
	err = cmd.Wait()
	ended := cmd.ProcessState
	o := outcome{
		seconds: time.Since(started).Seconds(), cpuSeconds: (ended.UserTime() + ended.SystemTime()).Seconds(),
		peak: peakBytes(ended), treePeak: stop(), output: output.String(),
	}
	if ended.ExitCode() != status {
		return o, fmt.Errorf("%s did not exit with %d (%v):\n%s", args[0], status, err, o.output[max(len(o.output)-2000, 0):])
	}
	return o, nil
}

// prepare runs commands that must succeed, and whose times do not count.
func (f *folder) prepare(commands ...string) error {
	for _, command := range commands {
		_, err := f.run(0, strings.Fields(command)...)
		if err != nil {
			return err
		}
	}
	return nil
}
