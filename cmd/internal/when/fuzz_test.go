package when

import (
	"strconv"
	"testing"
	"time"
)

var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

// Any text that the standard library reads means the same here, and any instant
// comes back from each way of writing it, or is refused as ambiguous.
func FuzzParse(f *testing.F) {
	for i, seed := range []string{"1767225600123", "2026-03-01T14:05:09+01:00", "[2026-03-01 14:05:09,123]", "2026-03-01", "1h 30m ago", "now", "03/04/2026"} {
		f.Add(seed, uint64(1792888200000), uint8(i))
	}
	zones := []*time.Location{time.UTC, zone(f, "Europe/Berlin"), zone(f, "Australia/Lord_Howe"), zone(f, "America/Santiago"), zone(f, "Antarctica/Troll")}
	f.Fuzz(func(t *testing.T, text string, instant uint64, choice uint8) {
		in := zones[int(choice)%len(zones)]
		got, _, err := Parse(text, in, now)
		if want, notRFC := time.Parse(time.RFC3339, text); notRFC == nil && want.Year() >= 1971 && (err != nil || got != want.UnixMilli()) {
			t.Fatalf("%q is %d, %v; want %d", text, got, err, want.UnixMilli())
		}
		if want, notNumber := strconv.ParseUint(text, 10, 63); notNumber == nil && (err != nil || got != int64(want)) {
			t.Fatalf("%q is %d, %v", text, got, err)
		}
		at := time.UnixMilli(int64(instant%4e12) + 1e11).In(in)
		for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05.000", "[2006-01-02 15:04:05,000]"} {
			got, _, err := Parse(at.Format(layout), in, now)
			_, before := at.Add(-3 * time.Hour).Zone()
			_, after := at.Add(3 * time.Hour).Zone()
			if err != nil && (before <= after || layout == time.RFC3339Nano) || err == nil && got != at.UnixMilli() {
				t.Fatalf("%s in %s is %d, %v; want %d", at.Format(layout), in, got, err, at.UnixMilli())
			}
		}
	})
}
