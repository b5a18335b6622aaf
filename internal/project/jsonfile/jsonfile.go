// Package jsonfile creates the file of -json-into, and never in the place of a state, a plan or configuration.
package jsonfile

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/loam-iac/loam/internal/base/sys"
	"github.com/loam-iac/loam/internal/base/sys/durable"
	"github.com/loam-iac/loam/internal/install/modules"
	"github.com/loam-iac/loam/internal/lang/config"
	"github.com/loam-iac/loam/internal/project/inputs"
	"github.com/loam-iac/loam/internal/project/workdir"
	"github.com/loam-iac/loam/internal/state/backend"
)

// Create opens a file that only its owner can read, or a device or pipe. The others are files that the command uses.
func Create(env sys.Env, path string, others []string) (*os.File, error) {
	target := durable.RealPath(env, path)
	data := workdir.DataDir(env)
	own := []string{workdir.WorkspaceFile(data), modules.ManifestPath(data)}
	used := slices.ContainsFunc(slices.Concat(own, others), func(other string) bool {
		return other != "" && (durable.RealPath(env, other) == target || workdir.SameFile(env, other, path))
	})
	if used {
		return nil, errors.New("the command has another use for that file. Name another for -json-into")
	}
	if reserved(path) || reserved(target) {
		return nil, errors.New("that is a name for state, a plan or configuration. Name another file for -json-into")
	}
	if !replaceable(env, path) {
		return nil, errors.New("that file holds a state, a plan or something else that -json-into did not write. Name another")
	}
	file, err := os.OpenFile(env.Path(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Mode().Perm() != 0o600 {
		err = file.Chmod(0o600)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func reserved(path string) bool {
	const names = `(?i)\.tfstate(\.|$)|\.(hcl|tfplan)$|\.(tf|tofu|tfvars|tfbackend|tfrc|tftest|tofutest|tfquery)(\.json)?$`
	return regexp.MustCompile(names).MatchString(filepath.Base(path))
}

// replaceable reports whether a path holds nothing, or JSON that is no state, encrypted plan or Spec.
func replaceable(env sys.Env, path string) bool {
	info, err := env.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return true
	}
	file, err := env.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
	var first json.RawMessage
	err = json.NewDecoder(file).Decode(&first)
	if err != nil {
		return false
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(first, &members) // what is not an object has none
	return !slices.ContainsFunc([]string{"lineage", "serial", "resources", "encrypted_data"}, func(name string) bool {
		member := members[name]
		return len(member) > 0 && member[0] != '{' // an object is an output of that name
	})
}

// LocalStates gives the file that a local backend block keeps the selected state in. Faults are for the command to report.
func LocalStates(ctx context.Context, env sys.Env, cwd string, variables []inputs.Flag) []string {
	parser := config.NewParser(env)
	root, _ := parser.Settings(".")
	if root == nil || root.Backend == nil || root.Backend.Type != "local" {
		return nil
	}
	dir, diags := workdir.Open(env, cwd, parser, variables)
	if diags.HasErrors() {
		return nil
	}
	c, diags := dir.OpenBackend(ctx)
	if diags.HasErrors() {
		return nil
	}
	defer func() { _ = c.Close() }() // nothing is pending on it
	slot, _ := c.Slot(dir.Workspace)
	file, isFile := slot.(backend.File)
	if !isFile {
		return nil
	}
	return []string{file.Env().Abs(file.Path())}
}
