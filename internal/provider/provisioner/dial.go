package provisioner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/loam-iac/loam/internal/base/settings"
	"github.com/loam-iac/loam/internal/base/spawn"
	"github.com/loam-iac/loam/internal/base/sys"
)

const (
	// loginTime bounds one try, so that a host that is still booting cannot stall it for the whole timeout.
	loginTime    = 30 * time.Second
	longestPause = 10 * time.Second
	// A host that answers no probe for silenceTime is taken for lost.
	probeInterval = 15 * time.Second
	silenceTime   = 2 * time.Minute
)

var errHostKey = errors.New("the server's key does not match the one that was given for it")

// remote is a logged-in connection.
type remote struct {
	*ssh.Client
	scriptPath   string
	forwardAgent bool
	// stopped ends when the work is to end.
	stopped context.Context
}

// begin opens a session that a stop closes.
func (r remote) begin() (session *ssh.Session, done func(), err error) {
	if err := r.stopped.Err(); err != nil {
		return nil, nil, err
	}
	session, err = r.NewSession()
	if err != nil {
		return nil, nil, err
	}
	forget := context.AfterFunc(r.stopped, func() { _ = session.Close() })
	return session, func() {
		forget()
		_ = session.Close()
	}, nil
}

// overSSH connects, runs work, and closes everything. The end of ctx closes the work's sessions, and after
// cleanUpTime the connection, which ends any call on it.
func overSSH(ctx context.Context, env sys.Env, args settings.Args, output func(string), work func(remote) error) error {
	c, err := parseConnection(args)
	if err != nil {
		return err
	}
	if c.warning != "" {
		output(c.warning)
	}
	var watching spawn.Group
	defer watching.Wait()
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	connected := context.AfterFunc(ctx, end)
	keys, err := openAgent(life, env, args)
	if err != nil {
		return err
	}
	client, err := c.connect(life, keys, output)
	connected()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cleanUpTime, end) })()
	if err == nil && keys.forward {
		err = agent.ForwardToAgent(client, keys.Agent)
	}
	if err == nil {
		watching.Go(func() { watch(life, client, end) })
		err = work(remote{client, c.scriptPath, keys.forward, ctx})
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the provisioner was stopped: %w", ctx.Err())
	}
	return err
}

// connect tries until the timeout, whatever the failure: a new machine gets its address, server and keys one after another.
func (c connection) connect(life context.Context, keys keyAgent, output func(string)) (*ssh.Client, error) {
	for _, e := range c.hops {
		if e.hostKey == nil {
			output(fmt.Sprintf("The identity of %s is not checked, since %[1]s_key is not set.", e.role))
		}
	}
	output("Connecting over SSH...")
	deadline := time.Now().Add(c.timeout)
	var last error
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		client, err := c.try(life, keys, min(loginTime, time.Until(deadline)))
		if err == nil {
			output("Connected.")
			return client, nil
		}
		if last == nil || time.Now().Before(deadline) && err.Error() != last.Error() { // a try that was cut short says little
			last = err
			output(fmt.Sprintf("Not connected yet: %s.", err))
		}
		select {
		case <-life.Done():
			return nil, life.Err()
		case <-time.After(min(pause, time.Until(deadline))):
		}
		if !time.Now().Before(deadline) {
			return nil, fmt.Errorf("no SSH connection within the timeout of %s: %w", c.timeout, last)
		}
	}
}

// try logs in to each hop through the one before. On success, the connections last as long as life.
func (c connection) try(life context.Context, keys keyAgent, limit time.Duration) (client *ssh.Client, err error) {
	ctx, abandon := context.WithCancel(life)
	timer := time.AfterFunc(limit, abandon)
	dial := new(net.Dialer).DialContext
	for _, e := range c.hops {
		client, err = e.login(ctx, dial, keys)
		if err != nil {
			if !timer.Stop() {
				err = errors.New("it did not answer in time")
			}
			abandon()
			return nil, fmt.Errorf("%s: %w", e.role, withoutAddress(err))
		}
		dial = client.DialContext
	}
	timer.Stop()
	return client, nil
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (e endpoint) login(ctx context.Context, dial dialer, keys keyAgent) (*ssh.Client, error) {
	config := &ssh.ClientConfig{User: e.user, Auth: e.methods(keys), HostKeyCallback: e.checkHostKey}
	var err error
	for _, config.HostKeyAlgorithms = range e.hostKeyAlgorithms() {
		var conn net.Conn
		conn, err = dial(ctx, "tcp", e.address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		server, channels, requests, failure := ssh.NewClientConn(conn, e.address, config)
		if failure == nil {
			return ssh.NewClient(server, channels, requests), nil
		}
		if _, none := errors.AsType[*ssh.AlgorithmNegotiationError](failure); e.hostKey == nil || !none && !errors.Is(failure, errHostKey) {
			return nil, failure
		}
		err = errHostKey
	}
	return nil, err
}

// hostKeyAlgorithms gives what to ask for in turn. A server has several keys and shows one,
// and host_key may be one of them or the authority that signed one.
func (e endpoint) hostKeyAlgorithms() [][]string {
	if e.hostKey == nil {
		return [][]string{nil}
	}
	own := []string{e.hostKey.Type()}
	if own[0] == ssh.KeyAlgoRSA {
		own = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return [][]string{
		own,
		slices.DeleteFunc(ssh.SupportedAlgorithms().HostKeys, func(name string) bool { return !strings.Contains(name, "-cert-") }),
	}
}

func (e endpoint) checkHostKey(address string, from net.Addr, key ssh.PublicKey) error {
	if e.hostKey == nil || sameKey(key, e.hostKey) {
		return nil
	}
	checker := ssh.CertChecker{IsHostAuthority: func(authority ssh.PublicKey, _ string) bool { return sameKey(authority, e.hostKey) }}
	if checker.CheckHostKey(address, from, key) != nil {
		return errHostKey
	}
	return nil
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// methods orders the ways to log in. All keys go in one method, since a method is tried once,
// and an agent's many keys must not use up the server's patience before a password is heard.
func (e endpoint) methods(keys keyAgent) []ssh.AuthMethod {
	var passwords []ssh.AuthMethod
	if e.password != "" {
		passwords = []ssh.AuthMethod{ssh.Password(e.password), ssh.KeyboardInteractive(
			func(_, _ string, questions []string, _ []bool) ([]string, error) {
				return slices.Repeat([]string{e.password}, len(questions)), nil
			})}
	}
	if e.key == nil {
		return append(passwords, ssh.PublicKeys(keys.signers()...))
	}
	return append([]ssh.AuthMethod{ssh.PublicKeys(append([]ssh.Signer{e.key}, keys.signers()...)...)}, passwords...)
}

// watch keeps an idle connection open through firewalls, and ends one whose host has vanished.
func watch(ctx context.Context, client *ssh.Client, end func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeInterval):
		}
		silence := time.AfterFunc(silenceTime, end)
		_, _, _ = client.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
		silence.Stop()
	}
}

// withoutAddress keeps the host's name, which may be sensitive, out of an error.
func withoutAddress(err error) error {
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New(e.Err)
	}
	if e, ok := errors.AsType[*net.AddrError](err); ok {
		return errors.New(e.Err)
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return e.Err
	}
	return err
}
