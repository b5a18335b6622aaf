package heap

import "testing"

func TestTargets(t *testing.T) {
	for _, c := range []struct {
		live    uint64
		percent int
		limit   int64
	}{
		{0, 1600, ceiling}, {16 << 20, 400, ceiling}, {100 << 20, 100, ceiling}, {256 << 20, 150, ceiling},
		{512 << 20, 175, ceiling}, {8 << 30, 198, 14 << 30},
	} {
		if percent(c.live) != c.percent || limit(c.live) != c.limit {
			t.Errorf("with %d bytes live: got %d%% and %d, want %d%% and %d", c.live, percent(c.live), limit(c.live), c.percent, c.limit)
		}
	}
}
