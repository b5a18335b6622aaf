//go:build unix

package tether

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// Tether is a shell that reads a pipe from loam. If loam dies before Release is called, the pipe closes and the shell
// kills every process of the group that it holds. On a system with no shell it does nothing.
type Tether struct {
	watcher *exec.Cmd
	pipe    io.WriteCloser
}

// New comes before the start of a group that sets to work at once, as the shell takes a while to start.
func New() Tether {
	watcher := exec.Command("/bin/sh", "-c", `read -r id && [ "$id" ] && { read -r line || kill -9 "-$id"; }`)
	watcher.Env = []string{}
	// A session of its own puts it out of reach of what kills loam's group.
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := watcher.StdinPipe()
	if err != nil || watcher.Start() != nil {
		return Tether{}
	}
	return Tether{watcher, pipe}
}

// Hold names the group.
func (t Tether) Hold(id int) {
	if t.watcher != nil {
		_, _ = fmt.Fprintln(t.pipe, id)
	}
}

// Release ends the shell, whether or not it holds a group.
func (t Tether) Release() {
	if t.watcher != nil {
		_, _ = fmt.Fprintln(t.pipe)
		_ = t.watcher.Wait()
	}
}
