//go:build unix && !linux

package plugin

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// processAttributes give the provider a session of its own, out of reach of Ctrl-C.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// tether leaves a shell reading a pipe from loam. If loam dies, the pipe closes and the shell kills the provider.
func tether(p *os.Process) (release func()) {
	watcher := exec.Command("/bin/sh", "-c", `read -r line || kill -9 "$0"`, strconv.Itoa(p.Pid))
	watcher.SysProcAttr = processAttributes()
	pipe, err := watcher.StdinPipe()
	if err != nil || watcher.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = pipe.Write([]byte("\n"))
		_ = watcher.Wait()
	}
}
