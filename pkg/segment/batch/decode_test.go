package batch

import "testing"

func TestShortVarintEqualsVarint(t *testing.T) {
	for pair := range 1 << 16 {
		b := []byte{0xff, byte(pair), byte(pair >> 8), 1}
		want, end := varint(b, 1)
		if end > 3 {
			want, end = 0, 0
		}
		if got, at := shortVarint(b, 1); got != want || at != end {
			t.Fatalf("% x: %d up to %d, want %d up to %d", b[1:], got, at, want, end)
		}
		for from := 1; from <= 3; from++ {
			if _, at := shortVarint(b[:2], from); at != 0 {
				t.Fatalf("% x: read up to %d from %d", b[:2], at, from)
			}
		}
	}
}
