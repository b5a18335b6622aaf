//go:build integration && unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/install/registrytest"
	"github.com/loam-iac/loam/internal/state/backend/backendtest"
	"github.com/loam-iac/loam/internal/testutil/testenv"
)

// runClients runs testdata/clients/NAME.txtar, with the peers and Terragrunt on PATH.
func runClients(t *testing.T, name string, servers ...testenv.Env) {
	testscript.Run(t, clientParams(t, name, servers...))
}

func clientParams(t *testing.T, name string, servers ...testenv.Env) testscript.Params {
	closed := testenv.Closed(t, servers...)
	return testscript.Params{
		Files: []string{filepath.Join("testdata", "clients", name+".txtar")}, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, closed.List()...), "NO_COLOR=1", "TMPDIR="+os.TempDir())
			return nil
		},
	}
}

func TestPeersShareAHostedWorkspace(t *testing.T) { hostedScripts(t, clientParams(t, "hosted")) }

func TestTerragruntAppliesDependentUnits(t *testing.T) { runClients(t, "terragrunt") }

func TestCompareLeavesArchivesAlone(t *testing.T) { runClients(t, "compare-archive") }

func TestFormatIsTofus(t *testing.T) { runClients(t, "fmt") }

func TestStateMigratesBetweenBackends(t *testing.T) {
	address := backendtest.NewServer(t).Settings().GetAttr("address").AsString()
	runClients(t, "migrate", testenv.Postgres(t), testenv.Env{"TF_HTTP_ADDRESS": address})
}

func TestStateMigratesBetweenTwoStoresOfOneLayout(t *testing.T) {
	one := testenv.AWS(t)
	two := testenv.AWS(t)
	for _, server := range []testenv.Env{one, two} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPut, server["AWS_ENDPOINT_URL"]+"/states", nil)
		if err != nil {
			t.Fatal(err)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
	}
	runClients(t, "stores", one, testenv.Env{"SECOND": two["AWS_ENDPOINT_URL"]})
}

func TestForceUnlockReleasesTofusLock(t *testing.T) {
	settings := backendtest.NewServer(t).Settings()
	env := testenv.Env{}
	for _, name := range []string{"address", "lock_address", "unlock_address"} {
		env["TF_HTTP_"+strings.ToUpper(name)] = settings.GetAttr(name).AsString()
	}
	runClients(t, "unlock", env)
}

func TestTofuAndLoamInstallAlike(t *testing.T) {
	registry := registrytest.Start(t)
	zips := map[string][]byte{}
	for _, platform := range []string{providers.Platform, "plan9_386"} {
		zips[platform] = registrytest.Zip(t, map[string]string{"terraform-provider-demo_v1.0.0": platform})
	}
	registry.AddProvider("acme/demo", "1.0.0", zips)
	registry.AddModule("acme/net/demo", "2.0.0", map[string]string{
		"main.tf": fmt.Sprintf("terraform {\nrequired_providers {\ndemo = { source = %q }\n}\n}\n", registry.Host+"/acme/demo"),
	})
	runClients(t, "registry", testenv.Env{"REGISTRY": registry.Host, "SSL_CERT_FILE": registry.CertFile})
}

const drivenConfig = `
variable "v" {}
resource "random_integer" "n" {
  min = 1
  max = 9
}
resource "terraform_data" "a" { input = var.v }
output "v" { value = terraform_data.a.output }
`

func TestTerraformExecDrivesLoam(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	is := func(what string, got, want any) {
		t.Helper()
		if got != want {
			t.Fatalf("%s is %v, want %v", what, got, want)
		}
	}
	ctx := t.Context()
	dir := t.TempDir()
	v := tfexec.Var("v=x")
	ok(os.WriteFile(filepath.Join(dir, "main.tf"), []byte(drivenConfig), 0o644))
	loam, err := exec.LookPath("loam")
	ok(err)
	tf, err := tfexec.NewTerraform(dir, loam)
	ok(err)
	ok(tf.SetEnv(testenv.Closed(t)))

	ok(tf.Init(ctx))
	_, selected, err := tf.Version(ctx, true)
	ok(err)
	is("the number of selected providers", len(selected), 1)
	validated, err := tf.Validate(ctx)
	ok(err)
	is("valid", validated.Valid, true)
	formatted, _, err := tf.FormatCheck(ctx)
	ok(err)
	is("formatted", formatted, true)
	schemas, err := tf.ProvidersSchema(ctx)
	ok(err)
	is("the number of schemas", len(schemas.Schemas), 2)
	functions, err := tf.MetadataFunctions(ctx)
	ok(err)
	is("the parameters of abs", len(functions.Signatures["abs"].Parameters), 1)
	ok(tf.WorkspaceNew(ctx, "blue"))
	_, workspace, err := tf.WorkspaceList(ctx)
	ok(err)
	is("the workspace", workspace, "blue")

	ok(tf.Import(ctx, "random_integer.n", "5,1,9", v))
	changes, err := tf.Plan(ctx, v, tfexec.Out("saved"))
	ok(err)
	is("changes", changes, true)
	plan, err := tf.ShowPlanFile(ctx, "saved")
	ok(err)
	is("the import is kept", plan.ResourceChanges[0].Change.Actions.NoOp(), true)
	is("the rest is created", plan.ResourceChanges[1].Change.Actions.Create(), true)
	ok(tf.Apply(ctx, tfexec.DirOrPlan("saved")))
	ok(tf.Refresh(ctx, v))
	outputs, err := tf.Output(ctx)
	ok(err)
	is("the output", string(outputs["v"].Value), `"x"`)

	ok(tf.Taint(ctx, "terraform_data.a"))
	ok(tf.Untaint(ctx, "terraform_data.a"))
	ok(tf.StateMv(ctx, "terraform_data.a", "terraform_data.b"))
	ok(tf.StateRm(ctx, "random_integer.n"))
	shown, err := tf.Show(ctx)
	ok(err)
	is("the number of resources", len(shown.Values.RootModule.Resources), 1)
	is("the address", shown.Values.RootModule.Resources[0].Address, "terraform_data.b")
	ok(tf.Destroy(ctx, v))
	pulled, err := tf.StatePull(ctx)
	ok(err)
	is("something is left", strings.Contains(pulled, "terraform_data"), false)
}

func TestOneApplyConfiguresKubernetesAndUsesIt(t *testing.T) {
	runClients(t, "deferral", testenv.Kube(t))
}

func TestARetypedObjectIsImported(t *testing.T) { runClients(t, "retyped", testenv.Kube(t)) }

func TestAProtectedFileIsNotOverwritten(t *testing.T) { runClients(t, "protected-file") }

func TestAProtectedObjectIsNotOverwritten(t *testing.T) {
	runClients(t, "protected-object", withBucket(t))
}
