package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"github.com/loam-iac/loam/internal/logs"
	"google.golang.org/grpc"
)

// grace is how long a provider gets to exit by itself, and its children to let go of its output.
const grace = 200 * time.Millisecond

// launch starts a provider and completes the handshake.
func launch(ctx context.Context, c Config) (*connection, error) {
	executable, err := filepath.Abs(c.Executable)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(executable), output: newOutput(), abort: make(chan struct{}, 1), exited: make(chan struct{})}
	plugins := goplugin.PluginSet{"provider": grpcOnly{}}
	host := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		},
		VersionedPlugins: map[int]goplugin.PluginSet{5: plugins, 6: plugins},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		AutoMTLS:         os.Getenv("TF_DISABLE_PLUGIN_TLS") == "",
		Logger:           hclog.NewNullLogger(),
		SkipHostEnv:      true,
		SyncStderr:       p.output,
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketParent()},
		// Fixed windows spare each call the pings that gRPC sends to size them.
		GRPCDialOptions: []grpc.DialOption{grpc.WithInitialWindowSize(1 << 24), grpc.WithInitialConnWindowSize(1 << 24)},
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, socketDir string) (runner.Runner, error) {
			p.cmd.Env, p.cmd.Dir, p.cmd.Stdin, p.socketDir = append(environment(c), spec.Env...), c.Dir, spec.Stdin, socketDir
			return p, nil
		},
	})
	end := func() {
		timer := time.AfterFunc(grace, p.kill)
		defer timer.Stop()
		host.Kill()
		_ = os.RemoveAll(p.socketDir)
	}
	defer context.AfterFunc(ctx, p.kill)()
	client, err := host.Client()
	if err != nil {
		end()
		return nil, p.explainStart(ctx, err)
	}
	return &connection{provider: c.Provider, grpc: client.(*goplugin.GRPCClient).Conn, protocol: host.NegotiatedVersion(), process: p, end: end}, nil
}

// grpcOnly fills go-plugin's table of plugins. Calls go straight to the connection, so it is never dispensed.
type grpcOnly struct {
	goplugin.NetRPCUnsupportedPlugin
}

// socketParent avoids a temporary directory so deep that a socket's path in it would pass the system's limit of about 100 bytes.
func socketParent() string {
	if runtime.GOOS != "windows" && len(os.TempDir()) > 60 {
		return "/tmp"
	}
	return ""
}

// environment puts loam's defaults first, so that the user's settings win.
func environment(c Config) []string {
	// A large provider spends much of its start collecting garbage while its heap is still growing.
	env := []string{"GOGC=300"}
	if !logs.FromProviders() {
		own := "PROVIDER_" + strings.ToUpper(strings.ReplaceAll(c.Provider.Type, "-", "_"))
		for _, logger := range []string{"SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", own} {
			env = append(env, "TF_LOG_"+logger+"=off")
		}
	}
	return append(append(env, os.Environ()...), c.Env...)
}

// process is go-plugin's runner for a provider, which ties the provider's life to loam's.
type process struct {
	cmd       *exec.Cmd
	stdout    io.ReadCloser
	output    *output
	socketDir string
	abort     chan struct{}
	exited    chan struct{}
}

func (p *process) Start(context.Context) error {
	reader, writer := io.Pipe()
	p.stdout, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay, p.cmd.SysProcAttr = reader, writer, p.output, grace, processAttributes()
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, so that thread is kept for as long as the child runs.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		defer func() { _ = writer.Close() }()
		err := p.cmd.Start()
		if started <- err; err != nil {
			return
		}
		defer tether(p.cmd.Process)()
		go func() {
			select {
			case <-p.abort:
				_ = p.cmd.Process.Kill()
			case <-p.exited:
			}
		}()
		_ = p.cmd.Wait() // The outcome is in ProcessState.
	}()
	return <-started
}

// kill may be called at any time, even before the process has started.
func (p *process) kill() {
	select {
	case p.abort <- struct{}{}:
	default:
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
