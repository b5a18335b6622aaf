package heap

import "testing"

func TestPercent(t *testing.T) {
	for live, want := range map[uint64]int{0: 1600, 16 << 20: 400, 200 << 20: 100, 1000 << 20: 70, 10 << 30: 25} {
		if got := percent(live); got != want {
			t.Errorf("with %d bytes live: got %d, want %d", live, got, want)
		}
	}
}
