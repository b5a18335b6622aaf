package loam

import (
	"errors"
	"sync"

	"github.com/loam-iac/loam/internal/state/store"
)

// edition is the place of a stored state among its versions. The zero value stands for no state at all.
type edition struct {
	exists  bool
	lineage string
	serial  uint64
}

func editionOf(data []byte) edition {
	lineage, serial := store.SerialOf(data)
	return edition{exists: data != nil, lineage: lineage, serial: serial}
}

func (e edition) before(other edition) bool {
	if !e.exists {
		return other.exists
	}
	return e.lineage != "" && e.lineage == other.lineage && e.serial < other.serial
}

// highWater is the newest edition that a Root's Store has given. A plan on an older one, as from a cache or a replica,
// would make objects a second time.
type highWater struct {
	mu   sync.Mutex
	seen edition
}

func (h *highWater) advance(e edition) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if e.before(h.seen) {
		return errors.New("it gives an older state than it did before, or none; if that was put back on purpose, open the root again")
	}
	if e.lineage != "" {
		h.seen = e
	}
	return nil
}
