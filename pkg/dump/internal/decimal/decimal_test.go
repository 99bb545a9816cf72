package decimal

import (
	"math"
	"strconv"
	"testing"
)

func TestCounterEqualsStrconv(t *testing.T) {
	starts := []int64{-1100, math.MaxInt64 - 2100, math.MinInt64, 1767225600000}
	for power := int64(1e4); power > 0 && power <= 1e18; power *= 10 {
		starts = append(starts, power-1100)
	}
	var c Counter
	for _, start := range starts {
		for i := range int64(2200) {
			for _, n := range []int64{start + i, start + 2200 - i/7, i} {
				dst := append(make([]byte, 0, 1+i%64), 'x')
				for range 2 { // the second time it is remembered
					if got, want := string(c.Append(dst, n)), "x"+strconv.FormatInt(n, 10); got != want {
						t.Fatalf("got %q, want %q", got, want)
					}
				}
			}
		}
	}
}
