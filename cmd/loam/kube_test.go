//go:build integration && unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loam-iac/loam/internal/testutil/testenv"
)

// TestKubernetes runs testdata/kube on one cluster, each script in namespaces of its own, with kubectl as the judge.
// $OTHER is the kubeconfig of a second one.
func TestKubernetes(t *testing.T) {
	closed := testenv.Closed(t, testenv.Kube(t))
	closed["OTHER"] = testenv.Kube(t)["KUBECONFIG"]
	example, err := filepath.Abs("../../examples/spec/spec.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// This was saved by a loam whose kube_object had neither object nor wait, and is never written again.
	closed["RELEASED_PLAN"], err = filepath.Abs("testdata/kube-plan/saved")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "kube"), RequireExplicitExec: true, Cmds: scriptCommands,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, closed.List()...), "NO_COLOR=1", "EXAMPLE="+example, "TMPDIR="+os.TempDir())
			return nil
		},
	})
}

// TestSecretsManager plans against moto, where a secret that is missing stops the plan.
func TestSecretsManager(t *testing.T) {
	env := testenv.Closed(t, testenv.AWS(t))
	dir := t.TempDir()
	spec := `{secretStore: {provider: {aws: {region: us-east-1}}}, resources: [{id: "v1:Secret:default:s", type: Kubernetes,
  attributes: {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: cmVmOi8vZGIvcGFzc3dvcmQ=}}}]}`
	plan := func() (string, error) {
		cmd := exec.Command("loam", "plan", "-no-color", "-spec-file=-")
		cmd.Dir, cmd.Env, cmd.Stdin = dir, env.List(), strings.NewReader(spec)
		out, err := cmd.CombinedOutput()
		return strings.Join(strings.Fields(string(out)), " "), err
	}
	if out, err := plan(); err == nil || !strings.Contains(out, "no such secret") {
		t.Fatalf("before the secret exists: %v\n%s", err, out)
	}
	create := exec.Command(testenv.Tool(t, "aws/bin/python"), "-c",
		`import boto3; boto3.client("secretsmanager").create_secret(Name="db", SecretString='{"password": "hush"}')`)
	create.Env = env.List()
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if out, err := plan(); err != nil || !strings.Contains(out, "1 to add") || strings.Contains(out, "hush") {
		t.Fatalf("once it exists: %v\n%s", err, out)
	}
}

// wide is a Spec of ConfigMaps and random_id resources in a namespace, and the ConfigMaps alone as kubectl takes them.
func wide(namespace string, configMaps, ids int) (spec, manifests string) {
	var resources, objects strings.Builder
	for i := range configMaps {
		manifest := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, namespace: %s}, data: {a: v%[1]d}}", i, namespace)
		fmt.Fprintf(&resources, "- {id: 'v1:ConfigMap:%s:c%d', type: Kubernetes, attributes: %s}\n", namespace, i, manifest)
		fmt.Fprintf(&objects, "---\n%s\n", manifest)
	}
	for i := range ids {
		fmt.Fprintf(&resources, "- {id: 'hashicorp:random:random_id:r%d', type: Terraform, attributes: {byte_length: 8}, "+
			"extensions: {provider: hashicorp/random/3.9.0, resourceType: random_id}}\n", i)
	}
	return resources.String(), objects.String()
}

// race applies 500 ConfigMaps twice with kubectl, and applies and plans them with loam beside 100 random_id resources.
func race(t testing.TB, env testenv.Env, round int) map[string]time.Duration {
	dir := t.TempDir()
	took := map[string]time.Duration{}
	run := func(name, input, program string, args ...string) string {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env, cmd.Stdin = dir, env.List(), strings.NewReader(input)
		start := time.Now()
		out, err := cmd.CombinedOutput()
		took[name] = time.Since(start)
		if err != nil {
			t.Fatalf("%s %v: %v\n%s", program, args, err, out)
		}
		return string(out)
	}
	kubectl := testenv.Tool(t, "bin/kubectl")
	ours := fmt.Sprint("loam-", round)
	theirs := fmt.Sprint("kubectl-", round)
	spec, _ := wide(ours, 500, 100)
	_, manifests := wide(theirs, 500, 0)
	run("", "", kubectl, "create", "namespace", ours)
	run("", "", kubectl, "create", "namespace", theirs)
	run("kubectl-apply", manifests, kubectl, "apply", "--server-side", "-f", "-")
	run("kubectl-again", manifests, kubectl, "apply", "--server-side", "-f", "-")
	if out := run("loam-apply", spec, "loam", "apply", "-y", "-spec-file=-"); !strings.Contains(out, "600 added") {
		t.Fatal(out)
	}
	run("loam-plan", spec, "loam", "plan", "-detailed-exitcode", "-spec-file=-")
	if out := run("", "", kubectl, "get", "configmaps", "-n", ours, "-o", "name"); strings.Count(out, "configmap/c") != 500 {
		t.Fatal(out)
	}
	delete(took, "")
	return took
}

func TestWideSpec(t *testing.T) { t.Log(race(t, testenv.Closed(t, testenv.Kube(t)), 0)) }

func BenchmarkWideSpec(b *testing.B) {
	env := testenv.Closed(b, testenv.Kube(b))
	total := map[string]time.Duration{}
	rounds := 0
	for b.Loop() {
		for name, took := range race(b, env, rounds) {
			total[name] += took
		}
		rounds++
	}
	for name, took := range total {
		b.ReportMetric(took.Seconds()/float64(rounds), "s/"+name)
	}
}
