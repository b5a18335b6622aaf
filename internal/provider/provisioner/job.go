package provisioner

import (
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/loam-iac/loam/internal/base/spawn"
)

// cleanUpTime is how long an interrupted command gets before it is killed.
const cleanUpTime = 5 * time.Second

// Signalled is the cause of a context that a signal has ended. A running command is given the same signal.
type Signalled struct{ Signal os.Signal }

func (s Signalled) Error() string { return "received the signal " + s.Signal.String() }

// job is a running command with all that it has started.
type job interface {
	// interrupt asks the processes to end.
	interrupt(cause error)
	running() bool
	kill()
	// settle waits for ctx to end if the command got an interrupt that is still on its way to loam.
	settle(ctx context.Context)
	// release leaves alone whatever still runs.
	release()
}

// await waits for the command. If ctx ends first, the command has failed, whatever its status, and nothing of it is left.
func await(ctx context.Context, cmd *exec.Cmd, j job) error {
	defer j.release()
	exited := make(chan error, 1)
	var waiting spawn.Group
	waiting.Go(func() {
		defer close(exited)
		exited <- cmd.Wait()
	})
	select {
	case err := <-exited:
		waiting.Wait()
		j.settle(ctx)
		if ctx.Err() == nil {
			return err
		}
		end(j, context.Cause(ctx))
	case <-ctx.Done():
		end(j, context.Cause(ctx))
		_ = cmd.Process.Kill() // it may have left the job
		waiting.Wait()
	}
	return ctx.Err()
}

func end(j job, cause error) {
	j.interrupt(cause)
	for deadline := time.Now().Add(cleanUpTime); j.running(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.kill()
			return
		}
	}
}
