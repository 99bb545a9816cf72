package crc32c

import (
	"encoding/binary"
	"slices"
	"testing"
)

const wide = 64 // the bytes in a register

// framed is noise as batches of these sizes.
func framed(sizes ...int) (data []byte) {
	for _, size := range sizes {
		b := noise(size)
		binary.BigEndian.PutUint32(b[8:], uint32(size-12))
		binary.BigEndian.PutUint32(b[17:], plain(0, b[21:]))
		data = append(data, b...)
	}
	return data
}

func TestBatchesStopsAtTheFirstThatFails(t *testing.T) {
	expect := func(data []byte, want int) {
		t.Helper()
		if best, plain := Batches(data), plainBatches(data); best != want || plain != want {
			t.Fatalf("of %d bytes, %d hold, and %d without vectors; want %d", len(data), best, plain, want)
		}
	}
	for size := 21; size < 16*wide; size++ {
		data := framed(100, size, 100)
		expect(data, len(data))
		for i := 100; i < 100+size; i++ {
			expect(data[:i], 100)
			if in := i - 100; in >= 8 && in < 12 || in >= 17 { // the length, the checksum, and what that covers
				data[i] ^= 1 << (size % 8)
				expect(data, 100)
				data[i] ^= 1 << (size % 8)
			}
		}
	}
}

func BenchmarkBatches(b *testing.B) {
	data := framed(slices.Repeat([]int{326}, 800)...)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		Batches(data)
	}
}
