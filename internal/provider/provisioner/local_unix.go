//go:build unix

package provisioner

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/loam-iac/loam/internal/base/sys/tether"
)

func shell() []string { return []string{"/bin/sh", "-c"} }

// startJob gives the command a process group of its own, unless there is a terminal: only loam's group may read that.
func startJob(cmd *exec.Cmd) (job, error) {
	if terminal, err := os.Open("/dev/tty"); err == nil {
		_ = terminal.Close()
		return startAtTerminal(cmd)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	t := tether.New()
	if err := cmd.Start(); err != nil {
		t.Release()
		return nil, err
	}
	t.Hold(cmd.Process.Pid)
	return group{id: cmd.Process.Pid, untie: t.Release}, nil
}

// group is a job that is a process group.
type group struct {
	id    int
	untie func()
}

func (g group) interrupt(cause error)  { _ = syscall.Kill(-g.id, signalOf(cause)) }
func (g group) running() bool          { return syscall.Kill(-g.id, 0) == nil }
func (g group) kill()                  { _ = syscall.Kill(-g.id, syscall.SIGKILL) }
func (g group) settle(context.Context) {}
func (g group) release()               { g.untie() }

func signalOf(cause error) syscall.Signal {
	if received, ok := errors.AsType[Signalled](cause); ok {
		if signal, ok := received.Signal.(syscall.Signal); ok {
			return signal
		}
	}
	return syscall.SIGTERM
}
