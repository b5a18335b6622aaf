//go:build integration && unix

package main

import (
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/loam-iac/loam/internal/testutil/testenv"
)

const (
	shortLease   = "3s"
	isPending    = "loam recover 'local_file.slow' ID"
	lostJob      = "https://ci.example/jobs/7"
	applyCommand = "apply -auto-approve -lock-timeout=2m"
	planCommand  = "plan -lock-timeout=2m"
	noChanges    = planCommand + " -detailed-exitcode"
)

// slowFile is a file whose create stays in flight until the test lets it end: its path is a pipe, which the content overfills.
type slowFile struct {
	path    string
	content []byte
	pipe    *os.File
}

const slowConfig = `
variable "extra" { default = 0 }
resource "random_id" "before" { byte_length = 8 }
resource "local_file" "slow" {
  filename   = %q
  source     = %q
  depends_on = [random_id.before]
}
resource "random_pet" "after" { prefix = local_file.slow.id }
resource "terraform_data" "extra" { count = var.extra }
`

func (p pipeline) withSlowFile(t *testing.T) (pipeline, *slowFile) {
	f := &slowFile{path: filepath.Join(t.TempDir(), "slow"), content: make([]byte, 2<<20)}
	check(t, syscall.Mkfifo(f.path, 0o600))
	check(t, os.WriteFile(f.path+".source", f.content, 0o600))
	p.config = fmt.Sprintf(slowConfig, f.path, f.path+".source")
	return p, f
}

// begin starts an apply, and returns once the create is in flight. Any further create there makes a plain file.
func (f *slowFile) begin(t *testing.T, p pipeline) *job {
	j := p.with("CI_JOB_URL", lostJob).runner(t, "loam").start(applyCommand)
	var err error
	f.pipe, err = os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	t.Cleanup(func() { _ = f.pipe.Close() })
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if n, _ := f.pipe.Read(make([]byte, 1)); n > 0 {
			break
		}
		if time.Now().After(deadline) {
			j.kill()
			t.Fatalf("the create was not begun:\n%s", &j.output)
		}
	}
	check(t, os.Remove(f.path))
	return j
}

func (f *slowFile) finish(t *testing.T) {
	check(t, syscall.SetNonblock(int(f.pipe.Fd()), false))
	_, err := io.Copy(io.Discard, f.pipe)
	check(t, err)
}

func (f *slowFile) wasMadeAgain() bool {
	_, err := os.Stat(f.path)
	return err == nil
}

func converges(t *testing.T, p pipeline, r runner, flags string) {
	t.Helper()
	r.passes("recover -retry -lock-timeout=2m", "local_file.slow")
	r.passes(applyCommand + flags)
	if out := r.passes(noChanges + flags); strings.Contains(out, "Warning") {
		t.Errorf("a warning is left:\n%s", out)
	}
	p.leavesNoItem(t)
}

// killed loses the machine of an apply.
func (p pipeline) killed(t *testing.T) {
	p, file := p.withSlowFile(t)
	next := p.runner(t, "loam")
	lost := file.begin(t, p)
	next.fails("apply -auto-approve", "Another run is using", lostJob)
	lost.kill()

	next.passes("log random_id.before", "apply  unfinished", lostJob, "created")
	next.passes(planCommand, isPending, lostJob)
	next.passes("state list", "random_id.before")
	if log := next.passes("log", "apply  interrupted", lostJob, "random_id.before: created"); strings.Contains(log, " gap ") {
		t.Errorf("the log has a gap:\n%s", log)
	}
	p.runner(t, "tofu").passes("workspace list", "* default\n\n")
	next.fails(applyCommand+" -var=extra=1", "local_file.slow")
	if file.wasMadeAgain() {
		t.Error("the create was not held")
	}
	last := p.runner(t, "loam")
	last.passes("state list", "terraform_data.extra[0]")
	converges(t, p, last, " -var=extra=1")
}

// paused stops an apply for longer than its lease, and lets it go on when another has been.
func (p pipeline) paused(t *testing.T) {
	p, file := p.withSlowFile(t)
	next := p.runner(t, "loam")
	old := file.begin(t, p)
	old.signal(syscall.SIGSTOP)
	next.fails(applyCommand+" -var=extra=1", "local_file.slow")
	next.passes("state list", "random_id.before", "terraform_data.extra[0]")

	before, err := p.slot(t).Read(t.Context())
	check(t, err)
	old.signal(syscall.SIGCONT)
	file.finish(t)
	if out := old.ends(false); strings.Contains(out, "random_pet.after: Creating") {
		t.Errorf("the old holder went on:\n%s", out)
	}
	if after, err := p.slot(t).Read(t.Context()); err != nil || after.Version != before.Version {
		t.Errorf("the old holder wrote the state (%v):\n%s", err, after.Data)
	}
	last := p.runner(t, "loam")
	last.passes(planCommand+" -var=extra=1",
		fmt.Sprintf(`local_file.slow (create, made with the id "%x"`, sha1.Sum(file.content)))
	last.fails("state show local_file.slow")
	converges(t, p, last, " -var=extra=1")
}

// narrow loses the machine of an apply whose credentials allow only the state and its lock.
func (p pipeline) narrow(t *testing.T) {
	p, file := p.withSlowFile(t)
	file.begin(t, p).kill()
	next := p.runner(t, "loam")
	next.passes(planCommand, isPending)
	next.passes("recover -retry -lock-timeout=2m")
	const fellBack = "The journal cannot be kept in the backend"
	if out := next.passes(applyCommand); strings.Count(out, fellBack) != 1 {
		t.Errorf("want %q once in:\n%s", fellBack, out)
	}
	p.with("PG_SKIP_SCHEMA_CREATION", "true", "PG_SKIP_TABLE_CREATION", "true", "PG_SKIP_INDEX_CREATION", "true").
		runner(t, "tofu").passes(noChanges)
}

var lockID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// forcedBy has a peer come after an apply that was killed.
func (p pipeline) forcedBy(program string) func(*testing.T) {
	return func(t *testing.T) { p.forced(t, program) }
}

func (p pipeline) forced(t *testing.T, program string) {
	p, file := p.withSlowFile(t)
	peer := p.runner(t, program)
	file.begin(t, p).kill()
	_, holder, _ := strings.Cut(peer.fails("plan", "Error acquiring the state lock", lostJob), "Lock Info:")
	peer.passes("force-unlock -force " + lockID.FindString(holder))
	peer.passes("apply -auto-approve -var=extra=1 -target=terraform_data.extra")
	next := p.runner(t, "loam")
	next.passes(planCommand, isPending)
	next.passes("state list", "random_id.before", "terraform_data.extra[0]")
	converges(t, p, next, "")
}

func startServers(t *testing.T, servers ...testenv.Env) testenv.Env {
	env := testenv.Closed(t, append(servers, testenv.Env{"LOAM_LEASE": shortLease})...)
	env.Apply(t)
	return env
}

// together runs cases side by side, since most of their time is spent waiting for leases.
func together(t *testing.T, cases map[string]func(*testing.T)) {
	var all sync.WaitGroup
	turns := make(chan struct{}, 3)
	for name, run := range cases {
		all.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			t.Run(name, run)
		})
	}
	all.Wait()
}

func TestTakeoverOnS3(t *testing.T) {
	env := startServers(t, withBucket(t))
	onlyState := gateway(t, env["AWS_ENDPOINT_URL"], nil, func(w http.ResponseWriter, r *http.Request, next func()) {
		if strings.TrimSuffix(r.URL.Path, ".tflock") == "/states/narrow" {
			next()
			return
		}
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, "<Error><Code>AccessDenied</Code></Error>")
	})
	const lockFile, table = "use_lockfile", "dynamodb_table"
	together(t, map[string]func(*testing.T){
		"killed with a lock file": onS3(env, "a", lockFile, "true", "workspace_key_prefix", "").killed,
		"killed with a table":     onS3(env, "b", table, "locks").killed,
		"killed with no lock":     onS3(env, "c").killed,
		"paused with both locks":  onS3(env, "d", lockFile, "true", table, "locks").paused,
		"paused with no lock":     onS3(env, "e").paused,
		"forced":                  onS3(env, "f", lockFile, "true", table, "locks").forcedBy("tofu"),
		"forced by terraform":     onS3(env, "g", lockFile, "true", table, "locks").forcedBy("terraform"),
		"narrow":                  onS3(env, "narrow", lockFile, "true").with("AWS_ENDPOINT_URL", onlyState).narrow,
	})
}

func administer(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}

func TestTakeoverOnPostgres(t *testing.T) {
	env := startServers(t, testenv.Postgres(t))
	in := func(schema string) pipeline {
		return pipeline{env: env, backend: "pg", settings: map[string]string{"schema_name": schema}}
	}
	in("narrow").runner(t, "tofu")
	administer(t, "psql", "-c", `CREATE ROLE narrow LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA narrow TO narrow;
		GRANT ALL ON narrow.states, public.global_states_id_seq TO narrow`)
	narrow := in("narrow").with("PG_CONN_STR", strings.Replace(env["PG_CONN_STR"], "postgres:"+env["PGPASSWORD"], "narrow:p", 1))
	together(t, map[string]func(*testing.T){"killed": in("a").killed, "paused": in("b").paused, "narrow": narrow.narrow})
}

func onKubernetes(env testenv.Env, suffix string) pipeline {
	return pipeline{env: env, backend: "kubernetes", settings: map[string]string{"secret_suffix": suffix}}
}

func TestTakeoverOnKubernetes(t *testing.T) {
	env := startServers(t, testenv.Kube(t))
	for _, command := range []string{
		"create serviceaccount narrow",
		"create role make --verb=create,list --resource=secrets,leases",
		"create role use --verb=get,update --resource=secrets,leases " +
			"--resource-name=tfstate-default-narrow --resource-name=lock-tfstate-default-narrow",
		"create rolebinding make --role=make --serviceaccount=default:narrow",
		"create rolebinding use --role=use --serviceaccount=default:narrow",
	} {
		administer(t, "kubectl", strings.Fields(command)...)
	}
	token := administer(t, "kubectl", "create", "token", "narrow")
	together(t, map[string]func(*testing.T){
		"killed":                   onKubernetes(env, "a").killed,
		"paused":                   onKubernetes(env, "b").paused,
		"forced":                   onKubernetes(env, "c").forcedBy("tofu"),
		"narrow":                   onKubernetes(env, "narrow").with("KUBE_TOKEN", token).narrow,
		"killed between two parts": onKubernetes(env, "large").killedBetweenParts,
	})
}

func (p pipeline) killedBetweenParts(t *testing.T) {
	bulk := filepath.Join(t.TempDir(), "bulk")
	refill := func() string {
		noise := make([]byte, 1200<<10)
		_, _ = rand.Read(noise)
		text := base64.StdEncoding.EncodeToString(noise)
		check(t, os.WriteFile(bulk, []byte(text), 0o600))
		return text
	}
	p.config = fmt.Sprintf(`
		variable "n" {}
		resource "random_id" "a" {
		  count       = var.n
		  byte_length = 8
		}
		output "bulk" {
		  value     = file(%q)
		  sensitive = true
		}`, bulk)
	refill()
	p.runner(t, "loam").passes(applyCommand + " -var=n=1")

	cluster, err := clientcmd.BuildConfigFromFlags("", p.env["KUBECONFIG"])
	check(t, err)
	transport, err := rest.TransportFor(cluster)
	check(t, err)
	cut, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	var writes atomic.Int32
	cutting := gateway(t, cluster.Host, transport, func(_ http.ResponseWriter, r *http.Request, next func()) {
		if cut.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		// The first write comes before any object is made, and only says that the output is to change.
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "-part-1") && writes.Add(1) == 2 {
			defer stop()
		}
		next()
	})
	newer := refill()
	lost := p.with("KUBE_CONFIG_PATH", "", "KUBE_HOST", cutting).runner(t, "loam").start(applyCommand + " -var=n=3")
	<-cut.Done()
	lost.kill()
	if found, err := p.slot(t).Read(t.Context()); err != nil || !found.Mixed {
		t.Fatalf("the write was not cut between its parts (%v):\n%s", err, &lost.output)
	}

	next := p.runner(t, "loam")
	next.passes(applyCommand+" -var=n=3", "0 added")
	if !strings.Contains(next.passes("output -raw bulk"), newer) {
		t.Error("the newer output is lost")
	}
	p.runner(t, "terraform").passes("state list", "random_id.a[2]")
	p.leavesNoItem(t)
}
