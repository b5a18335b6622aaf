package plugin

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/logs"
)

// launch starts a provider and completes the handshake.
func launch(ctx context.Context, c Config) (*connection, error) {
	cmd := exec.Command(c.Env.Abs(c.Executable))
	cmd.Dir = c.Env.Place()
	p := &process{cmd: cmd, output: newOutput(c.Env), abort: make(chan struct{}, 1), exited: make(chan struct{})}
	plugins := goplugin.PluginSet{"provider": grpcOnly{}}
	host := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		},
		VersionedPlugins: map[int]goplugin.PluginSet{5: plugins, 6: plugins},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		AutoMTLS:         c.Env.Get("TF_DISABLE_PLUGIN_TLS") == "",
		Logger:           hclog.NewNullLogger(),
		SkipHostEnv:      true,
		SyncStderr:       p.output,
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketParent(c.Env)},
		// Fixed windows spare each call the pings that gRPC sends to size them.
		GRPCDialOptions: []grpc.DialOption{grpc.WithInitialWindowSize(1 << 24), grpc.WithInitialConnWindowSize(1 << 24)},
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, socketDir string) (runner.Runner, error) {
			p.cmd.Env = append(environment(c), spec.Env...)
			p.cmd.Stdin = spec.Stdin
			p.socketDir = socketDir
			return p, nil
		},
	})
	end := func() {
		timer := time.AfterFunc(grace, p.kill)
		defer timer.Stop()
		host.Kill()
		_ = os.RemoveAll(p.socketDir)
		p.kill()
		p.wait()
	}
	defer context.AfterFunc(ctx, p.kill)()
	client, err := host.Client()
	if err != nil {
		end()
		return nil, p.explainStart(ctx, err)
	}
	return &connection{
		provider: c.Provider,
		grpc:     client.(*goplugin.GRPCClient).Conn,
		protocol: host.NegotiatedVersion(),
		process:  p,
		end:      end,
	}, nil
}

// grpcOnly fills go-plugin's table of plugins. Calls go straight to the connection, so it is never dispensed.
type grpcOnly struct {
	goplugin.NetRPCUnsupportedPlugin
}

// socketParent avoids a temporary directory so deep that a socket's path in it would pass the system's limit of about 100 bytes.
func socketParent(env sys.Env) string {
	if runtime.GOOS != "windows" && len(env.TempDir()) > 60 {
		return "/tmp"
	}
	return env.TempDir()
}

// environment puts loam's defaults first, so that the user's settings win.
func environment(c Config) []string {
	// A large provider spends much of its start collecting garbage while its heap is still growing.
	env := []string{"GOGC=300"}
	if !logs.FromProviders(c.Env) {
		own := "PROVIDER_" + strings.ToUpper(strings.ReplaceAll(c.Provider.Type, "-", "_"))
		for _, logger := range []string{"SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", own} {
			env = append(env, "TF_LOG_"+logger+"=off")
		}
	}
	return append(env, c.Env.Environ()...)
}
