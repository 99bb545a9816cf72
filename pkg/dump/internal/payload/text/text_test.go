package text

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestFloatIsTheShortestDecimal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		round := float64(1+random.Int64N(1<<random.IntN(52))) / math.Pow10(random.IntN(5))
		for _, f := range []float64{round, -round, math.Nextafter(round, 0), math.Nextafter(round, math.Inf(1))} {
			if got, want := string(Float(nil, f, 64)), strconv.FormatFloat(f, 'f', -1, 64); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}
