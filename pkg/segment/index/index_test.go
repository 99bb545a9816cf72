package index

import (
	"encoding/hex"
	"testing"
)

func TestLayouts(t *testing.T) {
	offsets, times, aborts := Offsets{Base: 1000}, Times{Base: 1000}, Aborts{}
	offsets.Append(OffsetEntry{Offset: 1017, Position: 4100})
	times.Append(TimeEntry{Timestamp: 1 << 40, Offset: 1017})
	aborts.Append(Abort{ProducerID: 1, FirstOffset: 2, LastOffset: 3, LastStableOffset: 4})
	for want, data := range map[string][]byte{
		"00000011" + "00001004":         offsets.Data,
		"0000010000000000" + "00000011": times.Data,
		"0000" + "0000000000000001" + "0000000000000002" + "0000000000000003" + "0000000000000004": aborts.Data,
	} {
		if got := hex.EncodeToString(data); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSearches(t *testing.T) {
	offsets, times, aborts := Offsets{Base: 5}, Times{Base: 5}, Aborts{}
	for _, n := range []int64{10, 20, 30} {
		offsets.Append(OffsetEntry{Offset: n})
		times.Append(TimeEntry{Timestamp: n})
		aborts.Append(Abort{LastOffset: n})
	}
	for _, c := range []struct {
		target        int64
		floor, before int
	}{{9, -1, 0}, {10, 0, 0}, {11, 0, 1}, {30, 2, 2}, {31, 2, 3}} {
		if o, s, a := offsets.Floor(c.target), times.Floor(c.target), aborts.Before(c.target); o != c.floor || s != c.floor || a != c.before {
			t.Errorf("%d: floors %d and %d, %d before", c.target, o, s, a)
		}
	}
}
