package loam_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"go.uber.org/goleak"

	"github.com/loam-iac/loam"
)

var rounds = flag.Int("rounds", 20, "how many `times` TestRoundsLeaveNothingBehind opens, plans, applies and closes")

type footprint struct{ Goroutines, Files, Processes, HeapKiB int }

func measure(t *testing.T) footprint {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only ages what pools hold
	runtime.ReadMemStats(&memory)
	return footprint{runtime.NumGoroutine(), len(got(os.ReadDir("/proc/self/fd")).must(t)), children(t), int(memory.HeapAlloc >> 10)}
}

func TestRoundsLeaveNothingBehind(t *testing.T) {
	const warmUp = 5
	const slackKiB = 256
	_, folder := withPlugin(t, `
variable "round" {}
resource "test_object" "a" {
  count = 3
  name  = "a${count.index}"
  value = var.round
}
output "round" { value = test_object.a[2].output }
`, loam.Options{})
	temporary := t.TempDir()
	env := append(pluginEnv(t), "TMPDIR="+temporary, "TF_LOG_PROVIDER=error")
	ambient := goleak.IgnoreCurrent()
	var first footprint
	for i := -warmUp; i <= *rounds; i++ {
		word := fmt.Sprint(i)
		root := got(loam.Open(t.Context(), folder, loam.Options{
			Env: append(env, "TF_LOG_PATH=log"+word), Variables: vars{"round": cty.StringVal(word)}, OnEvent: func(loam.Event) {},
		})).must(t)
		equal(t, converge(t, root).Outputs["round"].Value.AsString(), word)
		must(t, root.Close())
		if i < 0 || i%max(*rounds/4, 1) != 0 && i != *rounds {
			continue
		}
		goleak.VerifyNone(t, ambient)
		now := measure(t)
		t.Logf("after %d rounds: %+v", i, now)
		if i == 0 {
			first = now
		}
		if now.Goroutines > first.Goroutines || now.Files > first.Files || now.Processes > 0 || now.HeapKiB > first.HeapKiB+slackKiB {
			t.Fatalf("it began with %+v", first)
		}
	}
	equal(t, len(got(os.ReadDir(temporary)).must(t)), 0)
}

func TestNoConnectionOutlivesClose(t *testing.T) {
	var mu sync.Mutex
	var stored []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case r.URL.Path == "/module":
			w.Header().Set("X-Terraform-Get", "./absent.zip")
		case r.URL.Path != "/state" || r.Method == http.MethodGet && stored == nil:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodGet:
			_, _ = w.Write(stored)
		default:
			stored, _ = io.ReadAll(r.Body)
		}
	}))
	defer server.Close()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

	folder := folderWith(t, "terraform {\n  backend \"http\" {}\n}\nresource \"terraform_data\" \"a\" {}")
	root := open(t, folder, loam.Options{Env: []string{"HOME=" + t.TempDir()}})
	must(t, root.Init(t.Context(), loam.InitOptions{BackendConfig: []string{"address=" + server.URL + "/state"}}))
	converge(t, root)
	write(t, folder, "module.tf", fmt.Sprintf(`module "m" { source = "%s/module" }`, server.URL))
	refused(t, root.Init(t.Context(), loam.InitOptions{}), "Module is not available")
	must(t, root.Close())
}

func TestNoConnectionOfTheAWSSDKOutlivesClose(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer server.Close()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

	root := open(t, folderWith(t, fmt.Sprintf(`
terraform {
  backend "s3" {
    bucket     = "states"
    key        = "state"
    region     = "us-east-1"
    access_key = "dummy"
    secret_key = "dummy"
    endpoints  = { s3 = %[1]q, sts = %[1]q, iam = %[1]q }

    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
  }
}
`, server.URL)), loam.Options{Env: os.Environ()}) // the SDK reads some variables from the process
	refused(t, root.Init(t.Context(), loam.InitOptions{}), "403")
	must(t, root.Close())
}
