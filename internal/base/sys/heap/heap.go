// Package heap paces the garbage collector of a program that imports it.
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
	// large is the heap past which marking misses the processor's caches, and is worth more memory to do less often.
	large = 128 << 20
	// ceiling keeps a run within 1.3 GB, with the program itself, for as long as it can be, at the cost of collecting more often.
	ceiling = 1150 << 20
)

// percent is how far the heap may grow beyond what is live before the next collection.
func percent(live uint64) int {
	live = max(live, goMinimum)
	room := max(leastRoom, live, 2*live-min(2*live, large))
	return int(room * 100 / live)
}

// limit is the most memory to hold. It always leaves some room, or the collector would run without pause.
func limit(live uint64) int64 { return int64(max(ceiling, live+live*3/4)) }

// init has the collector's targets set anew after each collection. It leaves a GOGC or GOMEMLIMIT of the user's alone.
// In main that would be too late: the other packages allocate enough while they start to set off a collection.
func init() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		pace(0)
		useHugePages(leastRoom - 2*goMinimum)
	}
}

func pace(live uint64) {
	debug.SetGCPercent(percent(live))
	debug.SetMemoryLimit(limit(live))
	// An object with a pointer gets an allocation of its own, and so is collected in the very next cycle.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}
