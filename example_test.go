package loam_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam"
)

// scratchCopy keeps an example's state out of the repository.
func scratchCopy(folder string) (path string, remove func()) {
	path, err := os.MkdirTemp("", "example-")
	if err == nil {
		err = os.CopyFS(path, os.DirFS(folder))
	}
	if err != nil {
		log.Fatal(err)
	}
	return path, func() { _ = os.RemoveAll(path) }
}

func deploy(ctx context.Context, folder string) error {
	root, err := loam.Open(ctx, folder, loam.Options{
		Env:       os.Environ(),
		Variables: map[string]cty.Value{"zone": cty.StringVal("west")},
		OnEvent:   func(e loam.Event) { fmt.Println(e.Op, e.Address, e.Stage) },
	})
	if err != nil {
		return err
	}
	defer root.Close()

	plan, err := root.Plan(ctx, loam.PlanOptions{})
	if err != nil {
		return err
	}
	result, err := root.Apply(ctx, plan)
	if err != nil {
		return err
	}
	fmt.Println(result.Outputs["name"].Value.AsString())
	return nil
}

func Example() {
	folder, remove := scratchCopy("testdata/network")
	defer remove()

	if err := deploy(context.Background(), folder); err != nil {
		log.Fatal(err)
	}
	// Output:
	// create terraform_data.network start
	// create terraform_data.network done
	// network-west
}

// A variable may be unknown, to see what a plan would be before its inputs exist.
func ExamplePlan_JSON() {
	ctx := context.Background()
	folder, remove := scratchCopy("testdata/network")
	defer remove()

	root, err := loam.Open(ctx, folder, loam.Options{Variables: map[string]cty.Value{"zone": cty.UnknownVal(cty.String)}})
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()
	plan, err := root.Plan(ctx, loam.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	shown, err := plan.JSON()
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range shown.ResourceChanges {
		fmt.Println(change.Address, change.Change.Actions, change.Change.AfterUnknown)
	}
	// Output: terraform_data.network [create] map[id:true input:true output:true]
}

// A saved plan can be applied later, by another process, unless the state has changed since.
func ExampleRoot_LoadPlan() {
	ctx := context.Background()
	folder, remove := scratchCopy("testdata/network")
	defer remove()

	root, err := loam.Open(ctx, folder, loam.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()
	plan, err := root.Plan(ctx, loam.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if err := plan.Save("approved.plan"); err != nil {
		log.Fatal(err)
	}

	for range 2 {
		loaded, err := root.LoadPlan(ctx, "approved.plan")
		if err != nil {
			log.Fatal(err)
		}
		_, err = root.Apply(ctx, loaded)
		_, stale := errors.AsType[*loam.StaleError](err)
		fmt.Println("applied:", err == nil, "stale:", stale)
	}
	// Output:
	// applied: true stale: false
	// applied: false stale: true
}

func ExampleStore() {
	ctx := context.Background()
	folder, remove := scratchCopy("testdata/network")
	defer remove()

	store := &memoryStore{name: "tenants/acme", holder: &loam.LockInfo{ID: "7", Who: "deploy@runner-2"}}
	root, err := loam.Open(ctx, folder, loam.Options{Store: store})
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()

	_, err = root.Plan(ctx, loam.PlanOptions{})
	if locked, ok := errors.AsType[*loam.LockedError](err); ok {
		fmt.Println("locked by", locked.Holder.Who)
	}
	// Output: locked by deploy@runner-2
}

func ExampleError() {
	ctx := context.Background()
	folder, remove := scratchCopy("testdata/network")
	defer remove()

	root, err := loam.Open(ctx, folder, loam.Options{Variables: map[string]cty.Value{"zone": cty.StringVal("north")}})
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()

	_, err = root.Plan(ctx, loam.PlanOptions{})
	if failure, ok := errors.AsType[*loam.Error](err); ok {
		for _, d := range failure.Diagnostics {
			fmt.Println(d.Range.Filename, d.Summary)
		}
	}
	// Output: main.tf Invalid value for variable
}

func ExampleEstate() {
	ctx := context.Background()
	folder, remove := scratchCopy("testdata/estate")
	defer remove()

	estate, err := loam.OpenEstate(ctx, folder, loam.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer estate.Close()
	if err := estate.Init(ctx, loam.InitOptions{}); err != nil {
		log.Fatal(err)
	}
	plan, err := estate.Plan(ctx, loam.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	results, err := estate.Apply(ctx, plan)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results["app"].Outputs["place"].Value.AsString())
	// Output: app in network-east
}
