package rope

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestARopeIsWhatABufferWouldHold(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func() []byte {
			data := make([]byte, random.IntN(40))
			for i := range data {
				data[i] = byte(random.Uint32())
			}
			return data
		}
		var b Builder
		var want []byte
		written := 0
		for range random.IntN(30) {
			data := text()
			meant := data
			if random.IntN(3) == 0 {
				meant = text()
				b.Replace(written, written+len(data), meant)
			}
			_, _ = b.Write(data)
			written += len(data)
			want = append(want, meant...)
		}
		got := b.Rope()
		var out bytes.Buffer
		n, err := got.WriteTo(&out)
		if err != nil || int(n) != len(want) || got.Len() != len(want) || !bytes.Equal(out.Bytes(), want) {
			t.Fatalf("seed %d: got %x, want %x", seed, out.Bytes(), want)
		}
		at := random.IntN(len(want) + 1)
		head, rest := got.Cut(at)
		if !bytes.Equal(head.Bytes(), want[:at]) || !bytes.Equal(rest.Bytes(), want[at:]) {
			t.Fatalf("seed %d: cut at %d gives %x and %x", seed, at, head, rest)
		}
	}
}
