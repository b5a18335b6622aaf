package loam_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam"
)

func openEstate(t *testing.T, folder string, o loam.Options, patterns ...string) *loam.Estate {
	t.Helper()
	estate := got(loam.OpenEstate(t.Context(), folder, o, patterns...)).must(t)
	t.Cleanup(func() { must(t, estate.Close()) })
	must(t, estate.Init(t.Context(), loam.InitOptions{}))
	return estate
}

func estatePlan(t *testing.T, estate *loam.Estate) *loam.EstatePlan {
	t.Helper()
	return got(estate.Plan(t.Context(), loam.PlanOptions{})).must(t)
}

func TestAnEstateIsPlannedOnWhatItsOutputsWillBe(t *testing.T) {
	ctx := t.Context()
	folder := copyOf(t, "testdata/estate")
	first := openEstate(t, folder, loam.Options{})
	got(first.Apply(ctx, estatePlan(t, first))).must(t)
	equal(t, estatePlan(t, first).HasChanges(), false)

	var done []string
	estate := openEstate(t, folder, loam.Options{
		Variables: vars{"zone": cty.StringVal("west")},
		OnEvent: func(e loam.Event) {
			if e.Stage == "done" && (e.Op == "update" || e.Op == "delete") {
				done = append(done, e.Op+" "+e.Root)
			}
		},
	})
	plan := estatePlan(t, estate)
	equal(t, got(plan.JSON()).must(t)["app"].OutputChanges["place"].Actions.Update(), true)
	equal(t, strings.Contains(got(plan.Text()).must(t), "terraform_data.app"), true)
	refused(t, plan.Save("network/terraform.tfstate"), "Name another file")
	must(t, plan.Save("plan"))
	refused(t, got(first.Apply(ctx, plan)).err, "another call of Open")
	refused(t, got(openEstate(t, folder, loam.Options{}, "app").LoadPlan(ctx, "plan")).err, "for other roots")
	refused(t, got(open(t, folder, loam.Options{}).LoadPlan(ctx, "plan")).err, "OpenEstate")

	loaded := got(estate.LoadPlan(ctx, "plan")).must(t)
	results := got(estate.Apply(ctx, loaded)).must(t)
	equal(t, results["app"].Outputs["place"].Value.AsString(), "app in network-west")
	equal(t, results["app"].Complete && results["network"].Complete, true)
	_ = cause[*loam.StaleError](t, got(estate.Apply(ctx, loaded)).err)
	equal(t, cause[*loam.StaleError](t, got(estate.Apply(ctx, plan)).err).Root, "network")

	alone := openEstate(t, folder, loam.Options{}, "network")
	refused(t, got(alone.Plan(ctx, loam.PlanOptions{Destroy: true})).err, "leave readers behind")
	got(estate.Apply(ctx, got(estate.Plan(ctx, loam.PlanOptions{Destroy: true})).must(t))).must(t)
	equal(t, strings.Join(done, ", "), "update network, update app, delete app, delete network")
}

func TestAFailureSkipsOnlyItsReaders(t *testing.T) {
	folder := copyOf(t, "testdata/estate")
	must(t, os.CopyFS(filepath.Join(folder, "apart"), os.DirFS("testdata/estate/network")))
	write(t, folder, "network/fails.tf", `
output "never" {
  value = 1
  precondition {
    condition     = terraform_data.network.id == "no"
    error_message = "It fails."
  }
}
`)
	estate := openEstate(t, folder, loam.Options{})
	results, err := estate.Apply(t.Context(), estatePlan(t, estate))
	equal(t, len(results), 1)
	equal(t, results["apart"].Outputs["name"].Value.AsString(), "network-east")
	equal(t, cause[*loam.Error](t, err).Diagnostics[0].Root, "network")
	refused(t, err, "app: skipped, as it waits for network")

	plan, err := estate.Plan(t.Context(), loam.PlanOptions{})
	equal(t, plan, nil)
	refused(t, err, "It fails.")
}

func TestMistakesWithAnEstateAreErrors(t *testing.T) {
	ctx := t.Context()
	folder := copyOf(t, "testdata/estate")
	refused(t, got(loam.OpenEstate(ctx, folder, loam.Options{Store: &memoryStore{}})).err, "A Store keeps one state")
	refused(t, got(loam.OpenEstate(ctx, folder, loam.Options{}, []string{}...)).err, "patterns is empty")
	estate := openEstate(t, folder, loam.Options{})
	refused(t, got(estate.Plan(ctx, loam.PlanOptions{Targets: []string{"a.b"}})).err, "for one root")
	refused(t, got(estate.Apply(ctx, nil)).err, "did not come from Plan")
	mistyped := got(loam.OpenEstate(ctx, folder, loam.Options{Variables: vars{"zones": cty.True}})).must(t)
	refused(t, got(mistyped.Plan(ctx, loam.PlanOptions{})).err, "no root has such a variable")
	must(t, mistyped.Close())
	equal(t, mistyped.Init(ctx, loam.InitOptions{}), loam.ErrClosed)
}
