//go:build integration && unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/catalog"
	"github.com/loam-iac/loam/internal/state/history"
	"github.com/loam-iac/loam/internal/testutil/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pipeline is a root whose every job runs on a machine of its own.
type pipeline struct {
	env      testenv.Env
	backend  string
	settings map[string]string
	config   string
}

// with takes pairs of a variable's name and value.
func (p pipeline) with(pairs ...string) pipeline {
	p.env = maps.Clone(p.env)
	for i := 0; i < len(pairs); i += 2 {
		p.env[pairs[i]] = pairs[i+1]
	}
	return p
}

// slot is the state as the test's own process reaches it.
func (p pipeline) slot(t testing.TB) backend.Slot {
	settings := map[string]cty.Value{}
	for name, value := range p.settings {
		settings[name] = cty.StringVal(value)
	}
	b, err := catalog.Open(t.Context(), sys.Current(), p.backend, cty.ObjectVal(settings))
	check(t, err)
	t.Cleanup(func() { _ = b.Close() })
	slot, err := b.Slot(backend.DefaultWorkspace)
	check(t, err)
	return slot
}

func (p pipeline) leavesNoItem(t testing.TB) {
	t.Helper()
	names, err := p.slot(t).(backend.Annexed).Annex().List(t.Context())
	names = slices.DeleteFunc(names, history.IsItem)
	if err != nil || len(names) > 0 {
		t.Errorf("beside the state are %q (%v)", names, err)
	}
}

// runner is a fresh clone, and the program that is run in it.
type runner struct {
	t       testing.TB
	program string
	dir     string
	env     []string
}

func (p pipeline) runner(t testing.TB, program string) runner {
	t.Helper()
	p = p.with("HOME", t.TempDir(), "NO_COLOR", "1", "COLUMNS", "1000", "TF_CLI_ARGS", "-no-color", "TF_INPUT", "0")
	r := runner{t, program, t.TempDir(), p.env.List()}
	text := fmt.Sprintf("terraform {\nbackend %q {\n", p.backend)
	for name, value := range p.settings {
		text += fmt.Sprintf("%s = %q\n", name, value)
	}
	check(t, os.WriteFile(filepath.Join(r.dir, "main.tf"), []byte(text+"}\n}\n"+p.config), 0o600))
	r.passes("init")
	return r
}

// job is a command that has been started, with its providers in one process group.
type job struct {
	t      testing.TB
	cmd    *exec.Cmd
	output bytes.Buffer
}

func (r runner) start(command string) *job {
	ctx, cancel := context.WithTimeout(r.t.Context(), 15*time.Minute)
	r.t.Cleanup(cancel)
	j := &job{t: r.t, cmd: exec.CommandContext(ctx, r.program, strings.Fields(command)...)}
	j.cmd.Dir = r.dir
	j.cmd.Env = r.env
	j.cmd.Stdout = &j.output
	j.cmd.Stderr = &j.output
	j.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	j.cmd.WaitDelay = time.Second
	check(r.t, j.cmd.Start())
	return j
}

func (j *job) signal(signal syscall.Signal) { check(j.t, syscall.Kill(-j.cmd.Process.Pid, signal)) }

func (j *job) kill() {
	j.signal(syscall.SIGKILL)
	_ = j.cmd.Wait()
}

// ends waits for the job, whose output must have each of the phrases, and gives that.
func (j *job) ends(well bool, phrases ...string) string {
	j.t.Helper()
	err := j.cmd.Wait()
	output := j.output.String()
	if (err == nil) != well {
		j.t.Fatalf("%s: %v\n%.5000s", j.cmd.Args, err, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			j.t.Fatalf("%s: want %q in:\n%.5000s", j.cmd.Args, phrase, output)
		}
	}
	return output
}

func (r runner) passes(command string, phrases ...string) string {
	r.t.Helper()
	return r.start(command).ends(true, phrases...)
}

func (r runner) fails(command string, phrases ...string) string {
	r.t.Helper()
	return r.start(command).ends(false, phrases...)
}

// gateway stands before a server. The function sees each request, and passes it on by calling next.
func gateway(t testing.TB, address string, transport http.RoundTripper, handle func(http.ResponseWriter, *http.Request, func())) string {
	target, err := url.Parse(address)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = transport
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(w, r, func() { proxy.ServeHTTP(w, r) })
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// withBucket starts the AWS emulator with the bucket "states" and the table "locks".
func withBucket(t testing.TB) testenv.Env {
	env := testenv.AWS(t)
	send := func(method, path, body string, header http.Header) {
		req, err := http.NewRequestWithContext(t.Context(), method, env["AWS_ENDPOINT_URL"]+path, strings.NewReader(body))
		check(t, err)
		req.Header = header
		resp, err := http.DefaultClient.Do(req)
		check(t, err)
		check(t, resp.Body.Close())
		if resp.StatusCode != http.StatusOK {
			t.Fatalf("%s %s: %s", method, path, resp.Status)
		}
	}
	send(http.MethodPut, "/states", "", http.Header{})
	const table = `{"TableName": "locks", "BillingMode": "PAY_PER_REQUEST", "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
		"AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}]}`
	send(http.MethodPost, "/", table, http.Header{
		"Authorization": {"AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/dynamodb/aws4_request"},
		"Content-Type":  {"application/x-amz-json-1.0"},
		"X-Amz-Target":  {"DynamoDB_20120810.CreateTable"},
	})
	return env
}

// onS3 takes further settings as pairs of a name and a value.
func onS3(env testenv.Env, key string, more ...string) pipeline {
	settings := map[string]string{
		"bucket": "states", "key": key, "use_path_style": "true",
		"skip_requesting_account_id": "true", "skip_credentials_validation": "true",
	}
	for i := 0; i < len(more); i += 2 {
		settings[more[i]] = more[i+1]
	}
	return pipeline{env: env, backend: "s3", settings: settings}
}
