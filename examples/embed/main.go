// Command embed plans and applies two roots at once, in process. Each has its own environment, and its state in its own store.
// It needs no network and no provider: run it with `go run .`.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/sync/errgroup"

	"github.com/loam-iac/loam"
)

//go:embed main.tf
var configuration []byte

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	// Signals are the program's to handle. A cancelled call still stores what it has done.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	var tenants errgroup.Group
	for name, servers := range map[string]int64{"acme": 2, "globex": 3} {
		tenants.Go(func() error { return deploy(ctx, name, servers) })
	}
	return tenants.Wait()
}

func deploy(ctx context.Context, tenant string, servers int64) error {
	folder, err := os.MkdirTemp("", "embed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	err = os.WriteFile(filepath.Join(folder, "main.tf"), configuration, 0o600)
	if err != nil {
		return err
	}

	store := &memoryStore{name: tenant}
	root, err := loam.Open(ctx, folder, loam.Options{
		// A tenant's credentials would go here too. The process's own are not passed on.
		Env:       []string{"TF_VAR_tenant=" + tenant},
		Variables: map[string]cty.Value{"servers": cty.NumberIntVal(servers)},
		Store:     store,
		OnEvent: func(e loam.Event) {
			if e.Stage == "done" {
				fmt.Printf("%s: %s %s\n", tenant, e.Op, e.Address)
			}
		},
		OnWarning: func(d loam.Diagnostic) { log.Printf("%s: warning: %s", tenant, d) },
	})
	if err != nil {
		return err
	}
	defer root.Close()

	plan, err := root.Plan(ctx, loam.PlanOptions{})
	if err != nil {
		return err
	}
	shown, err := plan.JSON()
	if err != nil {
		return err
	}
	for _, change := range shown.ResourceChanges {
		if actions := change.Change.Actions; actions.Delete() || actions.Replace() {
			return fmt.Errorf("%s: the plan would destroy %s", tenant, change.Address)
		}
	}

	result, err := root.Apply(ctx, plan)
	if err != nil {
		return err
	}
	state, err := store.Read(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("%s has %s, and %d bytes of state in its store\n", tenant, result.Outputs["servers"].Value.AsString(), len(state))
	return nil
}
