//go:build integration && unix

package main

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loam-iac/loam/internal/state/backend"
	"github.com/loam-iac/loam/internal/state/backend/backendtest"
	"github.com/loam-iac/loam/internal/testutil/azuretest"
	"github.com/loam-iac/loam/internal/testutil/testenv"
)

// The folder "account" stands for the cloud account that a job's credentials reach.
const incidentConfig = `
variable "n" { default = 3 }
variable "password" {
  default   = "first"
  sensitive = true
}
resource "local_sensitive_file" "a" {
  count    = var.n
  filename = "account/${count.index}"
  content  = var.password
}
`

const (
	incidentSecret = "swordfish"
	incidentCommit = "0123456789abcdef0123456789abcdef01234567"
	incidentKey    = `
key_provider "pbkdf2" "k" {
  passphrase = "a long enough passphrase"
  iterations = 200000
}
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
method "unencrypted" "old" {}
`
)

// stored is the state and each item beside it, with the pieces of each joined and unpacked.
func (p pipeline) stored(t *testing.T) map[string][]byte {
	slot := p.slot(t)
	content, err := slot.Read(t.Context())
	check(t, err)
	all := map[string][]byte{"state": content.Data}
	var room backend.Annex
	if annexed, ok := slot.(backend.Annexed); ok {
		room = annexed.Annex()
	} else {
		room = slot.(backend.Archived).Archive()
	}
	names, err := room.List(t.Context())
	check(t, err)
	for _, name := range names {
		item, err := room.Get(t.Context(), name)
		check(t, err)
		all[name] = gunzipped(item.Data)
	}
	return all
}

func (p pipeline) holdersOf(t *testing.T, text string) []string {
	all := p.stored(t)
	maps.DeleteFunc(all, func(_ string, data []byte) bool { return !bytes.Contains(data, []byte(text)) })
	return slices.Sorted(maps.Keys(all))
}

// incident has each job start from a fresh clone.
func (p pipeline) incident(t *testing.T) {
	p.config = incidentConfig
	p = p.with("TF_VAR_password", incidentSecret)
	account := t.TempDir()
	clone := func(p pipeline, program, account string) runner {
		r := p.runner(t, program)
		check(t, os.Symlink(account, filepath.Join(r.dir, "account")))
		return r
	}
	var output strings.Builder
	job := func(p pipeline, command string, phrases ...string) {
		t.Helper()
		output.WriteString(clone(p, "loam", account).passes(command, phrases...))
	}
	first := clone(p, "loam", account)
	first.passes(applyCommand + " -var=n=1 -var=password=first")
	old := filepath.Join(t.TempDir(), "old.tfstate")
	check(t, os.WriteFile(old, []byte(first.passes("state pull")), 0o600))

	job(p.with("CI_COMMIT_SHA", incidentCommit, "CI_JOB_URL", lostJob), applyCommand+" -var=password="+incidentSecret)
	job(p, "log local_sensitive_file.a[0]", "serial 1 -> 2\n", "commit  "+incidentCommit+"\n  job     "+lostJob+
		"\n    local_sensitive_file.a[0]: replaced (content)")

	job(p, "state push -force "+old)
	job(p, "state diff 2", "local_sensitive_file.a[2] was removed", "(sensitive value)")
	job(p, "state restore -auto-approve 2", "tracked again", "as serial 4")
	job(p, noChanges)

	clone(p, "loam", t.TempDir()).passes("destroy -auto-approve")
	job(p, "state restore -auto-approve 4", "as serial 6")
	job(p, noChanges)

	peer := clone(p, "tofu", account)
	if listed := strings.Fields(peer.passes("workspace list")); !slices.Equal(listed, []string{"*", "default"}) {
		t.Errorf("the peer lists %q", listed)
	}
	peer.passes("state rm local_sensitive_file.a[1]")
	job(p, "log local_sensitive_file.a[1]", "gap  serial 6 -> 7", "removed from state")
	job(p, "state restore -auto-approve 6")
	job(p, noChanges)

	if holders := p.holdersOf(t, incidentSecret); len(holders) < 2 || slices.Contains(holders, "history") {
		t.Errorf("the secret is in %q, want the state and its versions, and no record", holders)
	}
	const turnedOn = "state {\nmethod = method.aes_gcm.m\nfallback { method = method.unencrypted.old }\n}"
	job(p.with("TF_ENCRYPTION", incidentKey+turnedOn), applyCommand)
	if holders := slices.Concat(p.holdersOf(t, incidentSecret), p.holdersOf(t, "local_sensitive_file")); holders != nil {
		t.Errorf("with encryption, %q are still plain", holders)
	}
	sealed := p.with("TF_ENCRYPTION", incidentKey+"state { method = method.aes_gcm.m }")
	job(sealed, "log -json", incidentCommit)
	job(sealed, "state diff 1 2", "(sensitive value)")
	if strings.Contains(output.String(), incidentSecret) {
		t.Errorf("the secret was shown:\n%s", &output)
	}
	job(sealed, "state prune -auto-approve", "the version 3", "Removed 7 earlier versions")
	job(sealed, "state prune -auto-approve -last-copies", "Removed 1 earlier version")
	if left := slices.Sorted(maps.Keys(p.stored(t))); !slices.Equal(left, []string{"history", "state"}) {
		t.Errorf("after a prune there are %q", left)
	}
}

// unremembered is for a state that can have no history.
func (p pipeline) unremembered(why string) func(*testing.T) {
	return func(t *testing.T) {
		p.config = `resource "terraform_data" "a" {}`
		if output := p.runner(t, "loam").passes(applyCommand, "1 added"); strings.Contains(output, "History") {
			t.Errorf("the apply said:\n%s", output)
		}
		p.runner(t, "loam").passes("log", "No history", why)
	}
}

func TestHistoryOnLocalAndHTTP(t *testing.T) {
	env := startServers(t, testenv.Env{})
	local := pipeline{env: env, backend: "local", settings: map[string]string{"path": filepath.Join(t.TempDir(), "prod.tfstate")}}
	overHTTP := pipeline{env: env, backend: "http", settings: map[string]string{"address": backendtest.NewServer(t).URL}}
	together(t, map[string]func(*testing.T){"local": local.incident, "http": overHTTP.unremembered("no room")})
}

func TestHistoryOnS3(t *testing.T) {
	env := startServers(t, withBucket(t))
	refusing := func(key string, refuses func(*http.Request) bool) pipeline {
		address := gateway(t, env["AWS_ENDPOINT_URL"], nil, func(w http.ResponseWriter, r *http.Request, next func()) {
			if !strings.Contains(r.URL.String(), ".loam") || !refuses(r) {
				next()
				return
			}
			w.WriteHeader(http.StatusForbidden)
			_, _ = w.Write([]byte("<Error><Code>AccessDenied</Code></Error>"))
		})
		return onS3(env, key).with("AWS_ENDPOINT_URL", address)
	}
	together(t, map[string]func(*testing.T){
		"incident":  onS3(env, "a", "use_lockfile", "true", "workspace_key_prefix", "").incident,
		"no rights": refusing("b", func(*http.Request) bool { return true }).unremembered("no permission"),
		"no delete": refusing("c", func(r *http.Request) bool { return r.Method == http.MethodDelete }).unremembered("no permission"),
	})
}

func TestDeletedRemoteStateIsMissed(t *testing.T) {
	env := startServers(t, withBucket(t))
	p := onS3(env, "gone")
	p.config = `resource "terraform_data" "a" {}`
	r := p.runner(t, "loam")
	r.passes(applyCommand, "1 added")
	address := env["AWS_ENDPOINT_URL"] + "/" + p.settings["bucket"] + "/gone"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, address, nil)
	check(t, err)
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/s3/aws4_request")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	check(t, response.Body.Close())
	if response.StatusCode != http.StatusNoContent {
		t.Fatalf("the state was not deleted: %s", response.Status)
	}

	r.passes("plan -lock=false", "State is missing")
	r.passes("plan", "State is missing", "loam state restore 1")
	r.fails("init -force-copy -backend-config=key=elsewhere", "is missing but its history ends with objects")
	r.passes("state restore -auto-approve 1")
	r.passes("init -force-copy -backend-config=key=elsewhere")
	if output := r.passes(noChanges); strings.Contains(output, "missing") {
		t.Errorf("the plan said:\n%s", output)
	}
}

func TestHistoryOnPostgres(t *testing.T) {
	pipeline{env: startServers(t, testenv.Postgres(t)), backend: "pg"}.incident(t)
}

func TestHistoryOnKubernetes(t *testing.T) {
	onKubernetes(startServers(t, testenv.Kube(t)), "a").incident(t)
}

func TestHistoryOnConsul(t *testing.T) {
	agent, _ := testenv.Consul(t)
	pipeline{env: startServers(t, agent), backend: "consul", settings: map[string]string{"path": "states/a"}}.incident(t)
}

func TestHistoryOnGCS(t *testing.T) {
	pipeline{env: startServers(t, testenv.GCS(t)), backend: "gcs", settings: map[string]string{"bucket": "states"}}.incident(t)
}

func TestHistoryOnAzure(t *testing.T) {
	cloud := azuretest.Start(t)
	cloud.Apply(t)
	blobs := testenv.Azurite(t, cloud)
	request := httptest.NewRequest(http.MethodPut, "https://"+azuretest.Account+".blob."+azuretest.Domain+"/box?restype=container", nil)
	request.Header.Set("Authorization", "Bearer "+azuretest.Token("https://storage.azure.com"))
	request.Header.Set("x-ms-version", "2023-11-03")
	answer := httptest.NewRecorder()
	blobs.ServeHTTP(answer, request)
	if answer.Code != http.StatusCreated {
		t.Fatalf("making the container gave %d %s", answer.Code, answer.Body)
	}
	env := startServers(t, cloud.Env, testenv.Env{"ARM_ACCESS_KEY": azuretest.AccountKey, "ARM_USE_CLI": "false", "ARM_USE_MSI": "false"})
	settings := map[string]string{"storage_account_name": azuretest.Account, "container_name": "box", "key": "a"}
	pipeline{env: env, backend: "azurerm", settings: settings}.incident(t)
}
