package plugin

import (
	"os"
	"syscall"
)

// processAttributes give the provider a session of its own, out of reach of Ctrl-C. In a mere process group it would be stopped on reading the terminal.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// tether has nothing to add to Pdeathsig.
func tether(*os.Process) (release func()) { return func() {} }
