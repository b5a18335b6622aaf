package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const remembered = `
variable "image" {}
resource "terraform_data" "server" {
  count = 10000
  input = "${var.image}-${count.index}"
}
`

// BenchmarkHistory applies 10,000 objects with and without history in turn, and gives the median ratios of their times.
func BenchmarkHistory(b *testing.B) {
	for _, step := range []string{"create", "update"} {
		b.Run(step, func(b *testing.B) {
			timed := func(enabled bool) (wall, cpu float64) {
				dir := b.TempDir()
				settings := fmt.Sprintf("history { enabled = %t }", enabled)
				for name, text := range map[string]string{"main.tf": remembered, "loam.hcl": settings} {
					if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
						b.Fatal(err)
					}
				}
				images := map[string][]string{"create": {"a"}, "update": {"a", "b"}}[step]
				for _, image := range images {
					cmd := exec.Command("loam", "-chdir="+dir, "apply", "-auto-approve", "-var=image="+image)
					start := time.Now()
					if err := cmd.Run(); err != nil {
						b.Fatal(err)
					}
					wall = time.Since(start).Seconds()
					cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
				}
				if _, err := os.Stat(filepath.Join(dir, "terraform.tfstate.history")); (err == nil) != enabled {
					b.Fatalf("with enabled = %t, the history is: %v", enabled, err)
				}
				return wall, cpu
			}
			var walls, cpus []float64
			for b.Loop() {
				var wall, cpu [2]float64
				for turn := range 2 {
					with := (turn + len(walls)) % 2
					wall[with], cpu[with] = timed(with == 1)
				}
				walls = append(walls, wall[1]/wall[0])
				cpus = append(cpus, cpu[1]/cpu[0])
			}
			slices.Sort(walls)
			slices.Sort(cpus)
			b.ReportMetric(walls[len(walls)/2], "wall-ratio")
			b.ReportMetric(cpus[len(cpus)/2], "cpu-ratio")
		})
	}
}
