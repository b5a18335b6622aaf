//go:build release && integration && linux

// Package packaging_test installs and uses the release that .ci/packages has built in dist.
package packaging_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"github.com/loam-iac/loam/internal/state/backend/backendtest"
	"github.com/loam-iac/loam/internal/testutil/testenv"
)

func TestRelease(t *testing.T) {
	project, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dist := filepath.Join(project, "dist")
	var built struct{ Version string }
	metadata, err := os.ReadFile(filepath.Join(dist, "metadata.json"))
	if err == nil {
		err = json.Unmarshal(metadata, &built)
	}
	if err != nil {
		t.Fatalf("%v; run .ci/packages", err)
	}
	closed := testenv.Closed(t, testenv.Env{
		"PROJECT": project, "DIST": dist, "VERSION": built.Version, "LOAM_TOOLS": testenv.Tool(t, "."),
		"NO_COLOR": "1", "TMPDIR": os.TempDir(),
	})
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"steps": steps, "setfrom": setFrom},
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(forge(dist, built.Version, env.WorkDir))
			env.Defer(server.Close)
			env.Vars = append(env.Vars, closed.List()...)
			env.Setenv("FORGE", server.URL)
			env.Setenv("TF_HTTP_ADDRESS", backendtest.NewServer(t).URL)
			return nil
		},
	})
}

// forge serves the release under /releases, and a copy with damaged archives under /damaged. It keeps a comment in the file "comment".
func forge(dist, version, work string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{copy}/v"+version+"/{file}", func(w http.ResponseWriter, r *http.Request) {
		file := r.PathValue("file")
		if r.PathValue("copy") == "damaged" && path.Ext(file) != ".txt" {
			file = "metadata.json"
		}
		http.ServeFile(w, r, filepath.Join(dist, file))
	})
	mux.HandleFunc("POST /api/projects/{project}/merge_requests/7/notes", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Private-Token") != "dummy-token" {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		err := os.WriteFile(filepath.Join(work, "comment"), []byte(r.FormValue("body")), 0o644)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux
}

// steps FILE [JOB] runs the shell steps of a GitHub action, or of a workflow's job, and passes over those that use an action.
// An input is taken from the variable INPUT_name. Any other expression stays as it is written.
func steps(ts *testscript.TestScript, neg bool, args []string) {
	type sequence struct {
		Steps []struct {
			Run string
			Env map[string]string
		}
	}
	var file struct {
		Env  map[string]string
		Runs sequence
		Jobs map[string]sequence
	}
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(args[0])), &file))
	chosen := file.Runs
	if len(args) > 1 {
		chosen = file.Jobs[args[1]]
	}
	var err error
	ran := false
	for _, step := range chosen.Steps {
		if step.Run == "" || err != nil {
			continue
		}
		if strings.Contains(step.Run, "${{") {
			ts.Fatalf("an expression is pasted into this script:\n%s", step.Run)
		}
		var words []string
		for _, variables := range []map[string]string{file.Env, step.Env} {
			for name, value := range variables {
				input, isInput := strings.CutPrefix(value, "${{ inputs.")
				if isInput {
					value = ts.Getenv("INPUT_" + strings.TrimSuffix(input, " }}"))
				}
				words = append(words, fmt.Sprintf("%s=%s", name, value))
			}
		}
		err = ts.Exec("env", append(words, "bash", "-e", "-c", step.Run)...)
		ran = true
	}
	if !ran || (err != nil) != neg {
		ts.Fatalf("ran a step: %t; error: %v", ran, err)
	}
}

// setfrom NAME FILE gives a variable the text of a file.
func setFrom(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], ts.ReadFile(args[1]))
}
