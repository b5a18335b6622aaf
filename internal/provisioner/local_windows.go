package provisioner

import (
	"os/exec"
	"strconv"
)

func shell() []string { return []string{"cmd", "/C"} }

// endWithChildren has cancelling end the command's whole tree of processes.
func endWithChildren(cmd *exec.Cmd) {
	cmd.Cancel = func() error {
		if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() == nil {
			return nil
		}
		return cmd.Process.Kill()
	}
}
