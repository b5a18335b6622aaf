// Command loam-bench times loam beside whichever of tofu and terraform are on PATH.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// phase is one timed command. A plan exits with 2 if it has changes, which tells that it did its work.
type phase struct {
	name   string
	args   []string
	status int
	// objects says whether state holds any afterwards.
	objects bool
}

var phases = []phase{
	{"plan", []string{"plan", "-detailed-exitcode", "-out=saved"}, 2, false},
	{"apply", []string{"apply", "saved"}, 0, true},
	{"replan", []string{"plan", "-detailed-exitcode"}, 0, true},
	{"destroy", []string{"destroy", "-auto-approve"}, 0, false},
}

func main() {
	size := flag.Int("size", 1000, "the number of instances")
	runs := flag.Int("runs", 1, "how often the first engine runs; its figures are medians")
	engines := flag.String("engines", "loam,tofu,terraform",
		"the programs to time, if they are on PATH; the first is compared with the fastest other")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: loam-bench [options] [WORKLOAD or SCENARIO...]\n"+
			"The workload plugin and the scenarios install hashicorp/random, time or aws, as init would.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(strings.Split(*engines, ","), flag.Args(), *size, max(*runs, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(engines, names []string, size, runs int) error {
	if _, err := exec.LookPath(engines[0]); err != nil {
		return err
	}
	engines = slices.DeleteFunc(engines, func(name string) bool {
		_, err := exec.LookPath(name)
		return err != nil
	})
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return len(names) > 0 && !slices.Contains(names, w.name) })
	named := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return !slices.Contains(names, s.name) })
	if len(chosen)+len(named) < len(names) {
		return fmt.Errorf("not all of %v are workloads or scenarios", names)
	}
	for _, s := range named {
		err := runScenario(engines, s, size, runs)
		if err != nil {
			return err
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	return runWorkloads(engines, chosen, size, runs)
}

func runScenario(engines []string, s scenario, size, runs int) error {
	first := map[string]float64{}
	for i, engine := range engines {
		var figures []figure
		values := map[string][]float64{}
		for range runsOf(i, runs) {
			var err error
			figures, err = s.measure(engine, size)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", engine, s.name, err)
			}
			for _, f := range figures {
				values[f.name] = append(values[f.name], f.value)
			}
		}
		for _, f := range figures {
			value := median(values[f.name])
			fmt.Printf("%-12s %-10s %-26s %9.2f", s.name, filepath.Base(engine), f.name, value)
			if i == 0 {
				first[f.name] = value
			} else if first[f.name] > 0 {
				fmt.Printf("   %.1f times the first's", value/first[f.name])
			}
			fmt.Println()
		}
	}
	return nil
}

// runsOf has only the first engine run repeatedly, as a run of the others takes minutes.
func runsOf(engine, runs int) int {
	if engine > 0 {
		return 1
	}
	return runs
}

func runWorkloads(engines []string, chosen []workload, size, runs int) error {
	fmt.Printf("%-12s %-10s %9s %9s %9s %9s %9s   (seconds, %d instances)\n", "workload", "engine", "plan", "apply",
		"replan", "destroy", "most MB", size)
	for _, w := range chosen {
		var results [][]float64
		for i, engine := range engines {
			seconds, peak, err := medians(engine, w.files(size), runsOf(i, runs))
			if err != nil {
				return fmt.Errorf("%s on %s: %w", engine, w.name, err)
			}
			results = append(results, seconds)
			fmt.Printf("%-12s %-10s %9.3f %9.3f %9.3f %9.3f %9d\n", w.name, filepath.Base(engine), seconds[0],
				seconds[1], seconds[2], seconds[3], peak/1e6)
		}
		if len(results) > 1 {
			fmt.Printf("%-12s %.1f times as fast\n", w.name, lead(results[0], results[1:]))
		}
	}
	return nil
}

// lead is the geometric mean, over the phases, of the fastest other time divided by one's own.
func lead(own []float64, others [][]float64) float64 {
	product := 1.0
	for i, seconds := range own {
		best := math.Inf(1)
		for _, other := range others {
			best = min(best, other[i])
		}
		product *= best / seconds
	}
	return math.Pow(product, 1/float64(len(own)))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func medians(engine string, files map[string]string, runs int) (seconds []float64, peak int64, _ error) {
	times := make([][]float64, len(phases))
	for range runs {
		outcomes, err := inFolder(engine, files, lifecycle)
		if err != nil {
			return nil, 0, err
		}
		for i, o := range outcomes {
			times[i] = append(times[i], o.seconds)
			peak = max(peak, o.peak)
		}
	}
	for _, all := range times {
		seconds = append(seconds, median(all))
	}
	return seconds, peak, nil
}

func lifecycle(f *folder) (outcomes []outcome, _ error) {
	err := f.prepare("init")
	if err != nil {
		return nil, err
	}
	for _, p := range phases {
		o, err := f.run(p.status, p.args...)
		if err != nil {
			return nil, err
		}
		if holdsObjects(f.dir) != p.objects {
			return nil, fmt.Errorf("state is not as it should be after %s", p.name)
		}
		o.output = ""
		outcomes = append(outcomes, o)
	}
	return outcomes, nil
}

func holdsObjects(dir string) bool {
	var state struct{ Resources []json.RawMessage }
	data, err := os.ReadFile(filepath.Join(dir, "terraform.tfstate"))
	return err == nil && json.Unmarshal(data, &state) == nil && len(state.Resources) > 0
}
