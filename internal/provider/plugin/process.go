package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/loam-iac/loam/internal/base/spawn"
)

const (
	// grace is how long a provider gets to exit by itself. It is what go-plugin allows, and so what providers count on.
	grace = 2 * time.Second
	// drainTime is how long its children then get to let go of its output.
	drainTime = 200 * time.Millisecond
)

// process is go-plugin's runner for a provider, which ties the provider's life to loam's.
type process struct {
	cmd       *exec.Cmd
	stdout    io.ReadCloser
	output    *output
	socketDir string
	abort     chan struct{}
	exited    chan struct{}
	tending   spawn.Group
}

func (p *process) Start(context.Context) error {
	reader, writer := io.Pipe()
	p.stdout = reader
	p.cmd.Stdout = writer
	p.cmd.Stderr = p.output
	p.cmd.WaitDelay, p.cmd.SysProcAttr = drainTime, processAttributes()
	started := make(chan error, 1)
	p.tending.Go(func() {
		defer close(p.exited)
		defer func() { _ = writer.Close() }()
		p.run(started)
	})
	select {
	case err := <-started:
		return err
	case <-p.exited:
		if len(started) == 0 {
			return errors.New("it could not be started") // wait has the panic
		}
		return <-started
	}
}

// run lasts as long as the process.
func (p *process) run(started chan<- error) {
	// Linux signals the child when the thread that started it ends, so that thread is kept for as long as the child runs.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	p.tending.Go(func() {
		select {
		case <-p.abort:
		case <-p.exited: // which after a panic it may not have
		}
		_ = p.cmd.Process.Kill()
	})
	defer tie(p.cmd.Process)()
	_ = p.cmd.Wait() // The outcome is in ProcessState.
}

// wait is for a process that has been ended. It passes on a panic of the goroutines that have served it.
func (p *process) wait() {
	p.tending.Wait()
	p.output.trap.Raise()
}

// kill may be called at any time, even before the process has started.
func (p *process) kill() {
	select {
	case p.abort <- struct{}{}:
	default:
	}
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) endsWithin(d time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(d):
		return false
	}
}

func (p *process) explainStart(ctx context.Context, err error) error {
	state := p.cmd.ProcessState
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case state == nil:
		return err
	case state.Exited():
		return fmt.Errorf("%s ended before it was ready (%s)%s", p.cmd.Path, state, p.output.lastWords())
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(printable(reason) + p.output.lastWords())
}

func (p *process) Wait(context.Context) error {
	<-p.exited
	return nil
}

func (p *process) Kill(context.Context) error {
	p.kill()
	return nil
}

func (p *process) ID() string {
	if p.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

// silence is a stream that is empty, and ends when its channel is closed.
type silence <-chan struct{}

func (s silence) Read([]byte) (int, error) {
	<-s
	return 0, io.EOF
}

// Stderr is empty because output takes it all, which spares go-plugin from parsing it. It lasts as long as the process,
// since go-plugin races with itself over a stream that ends at once.
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(silence(p.exited)) }
func (p *process) Stdout() io.ReadCloser           { return p.stdout }
func (p *process) Name() string                    { return p.cmd.Path }
func (p *process) Diagnose(context.Context) string { return "" }

func (p *process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
