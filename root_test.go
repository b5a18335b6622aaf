package loam_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam"
	"github.com/loam-iac/loam/internal/testutil/testprovider/mirror"
)

func TestTheLifeOfARoot(t *testing.T) {
	ctx := t.Context()
	var warnings []string
	root, folder := withPlugin(t, `
variable "size" { type = number }
resource "test_object" "a" {
  name   = "a"
  faults = { validate = "warn" }
}
resource "test_object" "b" { name = "b" }
output "id" { value = test_object.a.id }
output "size" { value = var.size }
`, loam.Options{
		Variables: vars{"size": cty.NumberIntVal(1<<60 + 1)},
		OnWarning: func(d loam.Diagnostic) { warnings = append(warnings, d.Summary) },
	})
	warnings = nil
	must(t, root.Validate(ctx))
	equal(t, len(warnings), 1)
	equal(t, got(root.State(ctx)).must(t).Values, nil)
	if got(root.Schemas(ctx)).must(t).Schemas[mirror.Source].ResourceSchemas["test_object"] == nil {
		t.Error("test_object has no schema")
	}

	targeted := got(root.Plan(ctx, loam.PlanOptions{Targets: []string{"test_object.b"}})).must(t)
	equal(t, changes(t, targeted), "test_object.b[create]")
	plan := planOf(t, root)
	equal(t, changes(t, plan), "test_object.a[create] test_object.b[create]")
	if text := got(plan.Text()).must(t); !strings.Contains(text, "Plan: 2 to add") {
		t.Errorf("the text is %s", text)
	}
	write(t, folder, "later.tf", `resource "test_object" "later" { name = "later" }`)
	result := got(root.Apply(ctx, plan)).must(t)
	must(t, os.Remove(filepath.Join(folder, "later.tf")))
	equal(t, result.Outputs["id"].Value.AsString(), "a-1")
	equal(t, result.Complete, true)
	equal(t, planOf(t, root).HasChanges(), false)
	values := got(root.State(ctx)).must(t).Values
	equal(t, len(values.RootModule.Resources), 2)
	equal[any](t, values.Outputs["size"].Value, json.Number("1152921504606846977"))

	replacing := got(root.Plan(ctx, loam.PlanOptions{Replace: []string{"test_object.b"}})).must(t)
	equal(t, changes(t, replacing), "test_object.b[delete create]")

	must(t, os.Remove(filepath.Join(folder, "terraform.tfstate")))
	must(t, root.Import(ctx, "test_object.a", "a-1"))
	refused(t, root.Import(ctx, "test_object.a", "a-1"), "already managed")
	equal(t, got(root.Outputs(ctx)).must(t)["id"].Value.AsString(), "a-1")

	destroying := got(root.Plan(ctx, loam.PlanOptions{Destroy: true})).must(t)
	equal(t, changes(t, destroying), "test_object.a[delete]")
	equal(t, len(got(root.Apply(ctx, destroying)).must(t).Outputs), 0)
	equal(t, len(got(os.ReadDir(filepath.Join(folder, "remote", "objects"))).must(t)), 1)
}

func TestEachRootHasItsOwnEnvironment(t *testing.T) {
	t.Setenv("TF_VAR_word", "of the process")
	var roots sync.WaitGroup
	for i := range 4 {
		cloud := fmt.Sprint("cloud", i)
		root, folder := withPlugin(t, `
variable "word" { default = "none" }
resource "test_object" "a" { name = "a" }
output "all" { value = "${var.word} ${terraform.workspace}" }
`, loam.Options{Env: []string{"LOAM_TEST_DIR=" + cloud}, Workspace: cloud, Store: &memoryStore{name: cloud}})
		roots.Go(func() {
			plan, err := root.Plan(t.Context(), loam.PlanOptions{})
			result, applyErr := root.Apply(t.Context(), plan)
			_, statErr := os.Stat(filepath.Join(folder, cloud, "objects", "a-1.json"))
			if err := errors.Join(err, applyErr, statErr); err != nil {
				t.Error(err)
				return
			}
			equal(t, result.Outputs["all"].Value.AsString(), "none "+cloud)
		})
	}
	roots.Wait()
}

func TestVariablesWinOverFilesAndTheEnvironment(t *testing.T) {
	folder := folderWith(t, `
variable "a" {}
variable "b" {}
variable "c" {}
variable "d" {
  default  = "default"
  nullable = false
}
variable "e" { type = object({ n = number, m = optional(string, "optional") }) }
variable "token" { ephemeral = true }
output "all" { value = join(" ", [var.a, var.b, var.c, var.d, var.e.m]) }
`)
	write(t, folder, "x.tfvars", "b = \"file\"\nc = \"file\"\n")
	root := open(t, folder, loam.Options{
		Env: []string{"TF_VAR_a=env", "TF_VAR_b=env", "TF_VAR_c=env"}, VarFiles: []string{"x.tfvars"},
		Variables: vars{
			"c": cty.StringVal("value"), "d": cty.NullVal(cty.DynamicPseudoType), "token": cty.StringVal("t"),
			"e": cty.ObjectVal(vars{"n": cty.StringVal("1")}),
		},
	})
	equal(t, converge(t, root).Outputs["all"].Value.AsString(), "env file value default optional")
}

func TestUnknownVariablesPlanAndGoNoFurther(t *testing.T) {
	folder := folderWith(t, `
variable "n" {}
variable "tags" { type = map(string) }
resource "terraform_data" "counted" { count = var.n }
resource "terraform_data" "tagged" { input = var.tags }
`)
	root := open(t, folder, loam.Options{Variables: vars{"n": cty.DynamicVal, "tags": cty.MapVal(vars{"k": cty.UnknownVal(cty.String)})}})
	plan := planOf(t, root)
	equal(t, changes(t, plan), "terraform_data.tagged[create]")
	shown := got(plan.JSON()).must(t)
	equal(t, *shown.Complete, false)
	equal(t, len(shown.DeferredChanges), 1)
	got(plan.Text()).must(t)
	refused(t, got(root.Apply(t.Context(), plan)).err, "Variables are not known")
	refused(t, plan.Save("plan"), "Variables are not known")
	refused(t, root.Import(t.Context(), "terraform_data.tagged", "x"), "Variables are not known")
}

func TestDeferredChangesTakeAnotherPlan(t *testing.T) {
	root := open(t, folderWith(t, `
resource "terraform_data" "a" {}
resource "terraform_data" "b" { count = length(terraform_data.a.id) > 0 ? 1 : 0 }
`), loam.Options{})
	refused(t, got(root.Plan(t.Context(), loam.PlanOptions{})).err, "count")
	for _, complete := range []bool{false, true} {
		plan := got(root.Plan(t.Context(), loam.PlanOptions{AllowDeferral: true})).must(t)
		equal(t, got(root.Apply(t.Context(), plan)).must(t).Complete, complete)
	}
}

func TestAPlanThatCarriesATriggerIsNotAppliedAlone(t *testing.T) {
	folder := folderWith(t, `
resource "terraform_data" "a" {}
resource "terraform_data" "b" {
  count = length(terraform_data.a.id) > 0 ? 1 : 0
  lifecycle { replace_triggered_by = [terraform_data.a] }
}
`)
	root := open(t, folder, loam.Options{})
	for range 2 {
		got(root.Apply(t.Context(), got(root.Plan(t.Context(), loam.PlanOptions{AllowDeferral: true})).must(t))).must(t)
	}
	plan := got(root.Plan(t.Context(), loam.PlanOptions{AllowDeferral: true, Replace: []string{"terraform_data.a"}})).must(t)
	refused(t, got(root.Apply(t.Context(), plan)).err, "rounds must be applied by one command")
}

func TestAPlanIsForOneApplyOfOneRoot(t *testing.T) {
	ctx := t.Context()
	folder := copyOf(t, "testdata/network")
	root := open(t, folder, loam.Options{})
	plan, rival := planOf(t, root), planOf(t, root)
	must(t, plan.Save("plan"))

	refused(t, got(open(t, folder, loam.Options{}).Apply(ctx, plan)).err, "another call of Open")
	elsewhere := open(t, copyOf(t, "testdata/network"), loam.Options{})
	refused(t, got(elsewhere.LoadPlan(ctx, filepath.Join(folder, "plan"))).err, "for another root")
	stored := open(t, folder, loam.Options{Store: &memoryStore{name: "s"}})
	refused(t, got(stored.LoadPlan(ctx, "plan")).err, "for another state")
	for name, o := range map[string]loam.Options{
		"another workspace": {Workspace: "other"},
		"Variable differs":  {Variables: vars{"zone": cty.StringVal("west")}},
	} {
		other := open(t, folder, o)
		refused(t, got(other.Apply(ctx, got(other.LoadPlan(ctx, "plan")).must(t))).err, name)
	}

	got(root.Apply(ctx, plan)).must(t)
	_ = cause[*loam.StaleError](t, got(root.Apply(ctx, plan)).err)
	_ = cause[*loam.StaleError](t, got(root.Apply(ctx, rival)).err)
	idle := planOf(t, root)
	got(root.Apply(ctx, idle)).must(t)
	_ = cause[*loam.StaleError](t, got(root.Apply(ctx, idle)).err)

	last := planOf(t, root)
	must(t, root.Close())
	equal(t, got(root.Apply(ctx, last)).err, loam.ErrClosed)
	must(t, last.Save("after-close"))
}

func TestSavingKeepsFilesAndSecretsSafe(t *testing.T) {
	folder := folderWith(t, `
terraform {
  backend "local" { path = "mine" }
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "a passphrase that is long enough"
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    plan { method = method.aes_gcm.m }
  }
}
resource "terraform_data" "a" {}
`)
	root := open(t, folder, loam.Options{})
	refused(t, got(root.Plan(t.Context(), loam.PlanOptions{})).err, "Backend initialization required")
	must(t, root.Init(t.Context(), loam.InitOptions{}))
	converge(t, root)
	plan := planOf(t, root)
	for _, name := range []string{"main.tf", "mine"} {
		refused(t, plan.Save(name), "Name another file")
	}
	must(t, plan.Save("plan"))
	if data := got(os.ReadFile(filepath.Join(folder, "plan"))).must(t); !strings.Contains(string(data), "encrypted_data") {
		t.Error("the plan is not encrypted")
	}
	loaded := got(root.LoadPlan(t.Context(), "plan")).must(t)
	refused(t, loaded.Save("copy"), "loaded from a file")
	got(root.Apply(t.Context(), loaded)).must(t)
}

func TestRulesHold(t *testing.T) {
	folder := copyOf(t, "testdata/network")
	write(t, folder, "loam.hcl", `rule "terraform_data.network" { prevent_destroy = true }`)
	root := open(t, folder, loam.Options{})
	converge(t, root)
	refused(t, got(root.Plan(t.Context(), loam.PlanOptions{Destroy: true})).err, "prevent_destroy")
}

func TestRulesAboveARootHoldWithNoRepository(t *testing.T) {
	t.Chdir(copyOf(t, "testdata"))
	write(t, ".", "loam.hcl", `rule "terraform_data.network" { prevent_destroy = true }`)
	root := open(t, "network", loam.Options{})
	converge(t, root)
	refused(t, got(root.Plan(t.Context(), loam.PlanOptions{Destroy: true})).err, "prevent_destroy")
}

func TestMistakesInOptionsAreErrors(t *testing.T) {
	folder := copyOf(t, "testdata/network")
	zone := func(v cty.Value) loam.Options { return loam.Options{Variables: vars{"zone": v}} }
	capsule := cty.CapsuleVal(cty.Capsule("c", reflect.TypeFor[int]()), new(1))
	for _, c := range []struct {
		options loam.Options
		want    string
	}{
		{zone(cty.NilVal), "cty.NilVal"},
		{zone(cty.TupleVal([]cty.Value{cty.NilVal})), "cty.NilVal"},
		{zone(cty.StringVal("hunter2").Mark("secret")), "cty mark"},
		{zone(cty.ListVal([]cty.Value{cty.StringVal("hunter2").Mark(1)})), "cty mark"},
		{zone(cty.ObjectVal(vars{"a": capsule})), "capsule"},
		{zone(cty.PositiveInfinity), "infinite"},
		{zone(cty.ListVal([]cty.Value{cty.StringVal("hunter2\xff")})), "not UTF-8"},
		{zone(cty.MapVal(vars{"\xff": cty.True})), "not UTF-8"},
		{zone(cty.ObjectVal(vars{"\xff": cty.True})), "not UTF-8"},
		{loam.Options{Env: []string{"hunter2"}}, "0 of Env is not"},
		{loam.Options{Workspace: "../x"}, "cannot name a workspace"},
		{loam.Options{Parallelism: -1}, "negative"},
	} {
		err := got(loam.Open(t.Context(), folder, c.options)).err
		refused(t, err, c.want)
		equal(t, strings.Contains(fmt.Sprint(err), "hunter2"), false)
	}
	refused(t, got(loam.Open(t.Context(), "", loam.Options{})).err, "o folder is named")
	refused(t, got(loam.Open(t.Context(), "go.mod", loam.Options{})).err, "not a folder")
	equal(t, errors.Is(got(loam.Open(t.Context(), "no such folder", loam.Options{})).err, os.ErrNotExist), true)

	for want, o := range map[string]loam.Options{
		`Did you mean "zone"`:       {Variables: vars{"zones": cty.True}},
		"Variables file is missing": {VarFiles: []string{"absent.tfvars"}},
		"gives no name":             {Store: &memoryStore{}},
		"has panicked":              {Store: (*memoryStore)(nil)},
	} {
		refused(t, got(open(t, folder, o).Plan(t.Context(), loam.PlanOptions{})).err, want)
	}
	refused(t, got(open(t, folderWith(t, `variable "v" {}`), loam.Options{}).Plan(t.Context(), loam.PlanOptions{})).err, "No value")
	refused(t, got(open(t, t.TempDir(), loam.Options{}).Plan(t.Context(), loam.PlanOptions{})).err, "No configuration files")
}

func TestMistakesInCallsAreErrors(t *testing.T) {
	ctx := t.Context()
	root := open(t, copyOf(t, "testdata/network"), loam.Options{})
	for want, o := range map[string]loam.PlanOptions{
		"empty list":              {Destroy: true, Targets: []string{}},
		"not an address":          {Targets: []string{""}},
		"cannot be used together": {Targets: []string{"a.b"}, Excludes: []string{"a.c"}},
		"managed resource":        {Replace: []string{"module.m"}},
		"both Destroy and":        {Destroy: true, RefreshOnly: true},
		"reads every object":      {RefreshOnly: true, SkipRefresh: true},
	} {
		refused(t, got(root.Plan(ctx, o)).err, want)
	}
	refused(t, root.Init(ctx, loam.InitOptions{Upgrade: true, ReadOnlyLockFile: true}), "does not go with")
	refused(t, root.Init(ctx, loam.InitOptions{BackendConfig: []string{"a=b"}}), "Missing backend block")
	refused(t, root.Import(ctx, "nonsense", "id"), "Invalid address")
	refused(t, got(root.LoadPlan(ctx, "main.tf")).err, "Saved plan cannot be read")
	refused(t, root.Validate(nil), "context is nil") //nolint:staticcheck // the mistake under test

	for _, plan := range []*loam.Plan{nil, {}} {
		for _, err := range []error{got(root.Apply(ctx, plan)).err, got(plan.JSON()).err, got(plan.Text()).err, plan.Save("x")} {
			refused(t, err, "did not come from Plan")
		}
		equal(t, plan.HasChanges(), false)
	}
	for _, unopened := range []*loam.Root{nil, {}} {
		equal(t, got(unopened.State(ctx)).err, loam.ErrClosed)
		must(t, unopened.Close())
	}
}

func TestARootTakesOneCallAtATime(t *testing.T) {
	folder := copyOf(t, "testdata/network")
	rival := open(t, folder, loam.Options{})
	var root *loam.Root
	var plan *loam.Plan
	events := 0
	root = open(t, folder, loam.Options{OnEvent: func(loam.Event) {
		events++
		equal(t, got(root.State(t.Context())).err, loam.ErrBusy)
		equal(t, got(plan.JSON()).err, loam.ErrBusy)
		locked := cause[*loam.LockedError](t, got(rival.Plan(t.Context(), loam.PlanOptions{})).err)
		equal(t, locked.Holder.Operation, "OperationTypeApply")
	}})
	plan = planOf(t, root)
	got(root.Apply(t.Context(), plan)).must(t)
	equal(t, events, 2)
}

func TestSecretsStayOutOfEventsAndErrors(t *testing.T) {
	const secret = "correct-horse-battery"
	var said strings.Builder
	root, folder := withPlugin(t, `
variable "secret" { sensitive = true }
resource "test_object" "a" {
  name  = var.secret
  value = var.secret
}
resource "terraform_data" "echo" {
  provisioner "local-exec" { command = "echo ${test_object.a.output}" }
}
output "copy" { value = test_object.a.output }
`, loam.Options{
		Variables: vars{"secret": cty.StringVal(secret)},
		OnEvent:   func(e loam.Event) { fmt.Fprintf(&said, "%+v\n", e) },
		OnWarning: func(d loam.Diagnostic) { fmt.Fprintln(&said, d) },
	})
	equal(t, converge(t, root).Outputs["copy"].Sensitive, true)
	equal(t, got(root.Outputs(t.Context())).must(t)["copy"].Sensitive, true)
	said.WriteString(got(got(root.Plan(t.Context(), loam.PlanOptions{Destroy: true})).must(t).Text()).must(t))
	for _, fault := range []string{
		`locals { n = tonumber(var.secret) }`,
		`locals { n = tonumber(test_object.a.output) }`,
		`locals { n = file(test_object.a.id) }`,
	} {
		write(t, folder, "fault.tf", fault)
		failure := cause[*loam.Error](t, got(root.Plan(t.Context(), loam.PlanOptions{})).err)
		fmt.Fprintf(&said, "%v %#v\n", failure, failure.Diagnostics)
	}
	if text := said.String(); strings.Contains(text, secret) || !strings.Contains(text, "Op:provision Stage:output") {
		t.Errorf("said:\n%s", text)
	}
}
