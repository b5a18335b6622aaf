package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/config"
	"github.com/loam-iac/loam/internal/install/providers"
	"github.com/loam-iac/loam/internal/kubeconfig"
	"github.com/loam-iac/loam/internal/secretstore"
	"github.com/loam-iac/loam/internal/settings"
	"github.com/loam-iac/loam/internal/spec"
	"github.com/loam-iac/loam/internal/state"
	"github.com/loam-iac/loam/internal/workdir"
)

// pinRecorded lets the providers of a state's Spec objects describe their types.
func pinRecorded(ctx context.Context, pool *workdir.Providers, s *state.State) {
	if spec.Holds(s) {
		// A provider that is left out for an error is reported when it is asked for.
		program, _ := new(spec.Document).Compile(&config.Tree{Module: config.NewModule(".")}, s)
		pin(ctx, pool, program, false)
	}
}

// pin says how each provider of a program is got and run. Unless it is to reach objects, no secret is read for it.
func pin(ctx context.Context, pool *workdir.Providers, program *spec.Program, reach bool) {
	pool.Pinned = map[addr.Provider]workdir.Pin{}
	for source, need := range program.Providers {
		if source == addr.BuiltinKube {
			pool.Kube.Secret = (&secretstore.Reader{Config: program.Secrets}).Read
			pool.Kube.Cluster = func(ctx context.Context) (*rest.Config, error) { return cluster(ctx, need.Context) }
			continue
		}
		pool.Pinned[source] = func() (found providers.Package, env []string, err error) {
			if reach {
				values, err := resolve(ctx, need.Context)
				if err != nil {
					return found, nil, err
				}
				for _, key := range slices.Sorted(maps.Keys(values)) {
					env = append(env, key+"="+values[key])
				}
			}
			found, err = pool.Store.Ensure(ctx, source, need.Version, providers.Options{})
			return found, env, err
		}
	}
}

// resolve gives the values of a context with their secrets read.
func resolve(ctx context.Context, c spec.Context) (map[string]string, error) {
	values, store := maps.Clone(c.Values), &secretstore.Reader{Config: c.Store}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if c.Secret(key) {
			secret, err := store.Read(ctx, values[key])
			if err != nil {
				return nil, fmt.Errorf("%s of the context cannot be read: %w", key, err)
			}
			values[key] = string(secret)
		}
	}
	return values, nil
}

// cluster looks for the kubeconfig in Kusion's order.
func cluster(ctx context.Context, c spec.Context) (*rest.Config, error) {
	values, err := resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	if content := values[spec.KubeConfigContent]; content != "" {
		return kubeconfig.FromContent([]byte(content))
	}
	expand := func(path string) string {
		return settings.ExpandHome(strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(path))
	}
	if paths := filepath.SplitList(os.Getenv("KUBECONFIG")); values[spec.KubeConfigPath] == "" && len(paths) > 0 {
		return kubeconfig.FromFiles(paths...)
	}
	return kubeconfig.FromFiles(expand(cmp.Or(values[spec.KubeConfigPath], c.KubeConfig, "~/.kube/config")))
}
