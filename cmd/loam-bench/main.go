// Command loam-bench times loam beside whichever of tofu and terraform are on PATH.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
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
	runs := flag.Int("runs", 1, "how often to run each workload; the times shown are medians")
	engines := flag.String("engines", "loam,tofu,terraform",
		"the programs to time, if they are on PATH; the first is compared with the fastest other")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: loam-bench [options] [WORKLOAD...]\nThe workload plugin installs hashicorp/random, as init would.")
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
	if len(chosen) < len(names) {
		return fmt.Errorf("not all of %v are workloads", names)
	}
	fmt.Printf("%-12s %-10s %9s %9s %9s %9s %9s   (seconds, %d instances)\n", "workload", "engine", "plan", "apply",
		"replan", "destroy", "most MB", size)
	for _, w := range chosen {
		var results [][]float64
		for _, engine := range engines {
			seconds, peak, err := medians(engine, w.files(size), runs)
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

func medians(engine string, files map[string]string, runs int) (seconds []float64, peak int64, err error) {
	times := make([][]float64, len(phases))
	for range runs {
		once, most, err := measure(engine, files)
		if err != nil {
			return nil, 0, err
		}
		peak = max(peak, most)
		for i, taken := range once {
			times[i] = append(times[i], taken)
		}
	}
	for _, all := range times {
		slices.Sort(all)
		seconds = append(seconds, all[len(all)/2])
	}
	return seconds, peak, nil
}

func measure(engine string, files map[string]string) (seconds []float64, peak int64, err error) {
	dir, err := os.MkdirTemp("", "loam-bench")
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return nil, 0, err
		}
	}
	if _, err := execute(engine, dir, phase{name: "init", args: []string{"init"}}); err != nil {
		return nil, 0, err
	}
	for _, p := range phases {
		started := time.Now()
		ended, err := execute(engine, dir, p)
		if err != nil {
			return nil, 0, err
		}
		seconds, peak = append(seconds, time.Since(started).Seconds()), max(peak, peakBytes(ended))
		if holdsObjects(dir) != p.objects {
			return nil, 0, fmt.Errorf("state is not as it should be after %s", p.name)
		}
	}
	return seconds, peak, nil
}

func execute(engine, dir string, p phase) (*os.ProcessState, error) {
	cmd := exec.Command(engine, slices.Insert(slices.Clone(p.args), 1, "-no-color", "-input=false")...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1")
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != p.status {
		return nil, fmt.Errorf("%s did not exit with %d (%v):\n%s", p.name, p.status, err, output[max(len(output)-2000, 0):])
	}
	return cmd.ProcessState, nil
}

func holdsObjects(dir string) bool {
	var state struct{ Resources []json.RawMessage }
	data, err := os.ReadFile(filepath.Join(dir, "terraform.tfstate"))
	return err == nil && json.Unmarshal(data, &state) == nil && len(state.Resources) > 0
}
