package crc32c

import (
	"math/rand/v2"
	"testing"
)

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

func agree(t *testing.T, sum uint32, data []byte) {
	t.Helper()
	if got, want := Update(sum, data), plain(sum, data); got != want {
		t.Fatalf("%d bytes after %08x give %08x, want %08x", len(data), sum, got, want)
	}
}

func TestEveryLengthAndAlignment(t *testing.T) {
	data, random := noise(1<<20), rand.New(rand.NewPCG(1, 2))
	for length := range 32 * wide {
		for start := range wide {
			agree(t, random.Uint32(), data[start:start+length])
		}
	}
	agree(t, 0, data)
}

func FuzzUpdate(f *testing.F) {
	for _, n := range []int{0, wide, 4*wide - 1, 13*wide + 15} {
		f.Add(uint32(n), noise(n))
	}
	f.Fuzz(agree)
}

func BenchmarkUpdate(b *testing.B) {
	for _, way := range []struct {
		name   string
		update func(uint32, []byte) uint32
	}{{"best", Update}, {"plain", plain}} {
		for name, data := range map[string][]byte{"small": noise(305), "large": noise(16 << 10)} {
			b.Run(way.name+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					way.update(0, data)
				}
			})
		}
	}
}
