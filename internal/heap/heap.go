// Package heap paces the garbage collector for a program that builds up data and then exits.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// goMinimum is the heap that Go scales its percentage by while little is live.
	goMinimum = 4 << 20
	// leastRoom spares a usual run the dozen collections that Go would make on its way up.
	leastRoom = 64 << 20
	// ceiling keeps a run within a machine of 2 GB for as long as it can be, at the cost of collecting more often.
	ceiling = 1700 << 20
)

// percent is how far the heap may grow beyond what is live before the next collection.
func percent(live uint64) int {
	live = max(live, goMinimum)
	room := max(leastRoom, min(live, ceiling-min(live, ceiling)), live/4)
	return int(room * 100 / live)
}

// Pace sets the collector's target anew after each collection. It leaves a GOGC of the user's alone.
func Pace() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

func pace(live uint64) {
	debug.SetGCPercent(percent(live))
	// An object with a pointer gets an allocation of its own, and so is collected in the very next cycle.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}
