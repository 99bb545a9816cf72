package when

import (
	"strings"
	"testing"
	"time"
)

func TestForms(t *testing.T) {
	for _, c := range []struct{ text, zone, want, warning string }{
		{"1772373909123", "Europe/Berlin", "2026-03-01 14:05:09.123", ""},
		{"00000000000000001000", "UTC", "1970-01-01 00:00:01", ""},
		{"1772373909", "UTC", "1970-01-21 12:19:33.909", "looks like seconds"},
		{"1772373909123000", "UTC", "58134-04-17 21:52:03", "looks like microseconds"},
		{"20260301", "UTC", "1970-01-01 05:37:40.301", "write 2026-03-01"},
		{"2026-03-01T14:05:09Z", "Europe/Berlin", "2026-03-01 14:05:09", ""},
		{"2026-03-01t14:05:09.123456z", "UTC", "2026-03-01 14:05:09.123", ""},
		{"2026-03-01T14:05:09+01:00", "UTC", "2026-03-01 13:05:09", ""},
		{"2026-03-01 14:05:09 -0530", "UTC", "2026-03-01 19:35:09", ""},
		{"2026-03-01 14:05:09 UTC", "Europe/Berlin", "2026-03-01 14:05:09", ""},
		{"2026-03-01 14:05", "UTC", "2026-03-01 14:05:00", ""},
		{" 2026-03-01  14:05:09\r\n", "UTC", "2026-03-01 14:05:09", ""},
		{"2026-03-01 14:05:09.123", "Europe/Berlin", "2026-03-01 13:05:09.123", ""},
		{"[2026-03-01 14:05:09,123]", "UTC", "2026-03-01 14:05:09.123", ""},
		{"2026-03-01", "UTC", "2026-03-01 00:00:00", ""},
		{"2026-07-01", "Europe/Berlin", "2026-06-30 22:00:00", ""},
		{"2026-09-06", "America/Santiago", "2026-09-06 04:00:00", ""}, // no midnight
		{"2026-11-01", "America/Havana", "2026-11-01 04:00:00", ""},   // two midnights
		{"2h ago", "UTC", "2026-03-10 10:00:00", ""},
		{"3d ago", "UTC", "2026-03-07 12:00:00", ""},
		{"1 Hour 30 minutes ago", "UTC", "2026-03-10 10:30:00", ""},
		{"500ms ago", "UTC", "2026-03-10 11:59:59.5", ""},
		{"now", "Europe/Berlin", "2026-03-10 12:00:00", ""},
	} {
		millis, warning, err := Parse(c.text, zone(t, c.zone), now)
		got := time.UnixMilli(millis).UTC().Format("2006-01-02 15:04:05.999")
		if err != nil || got != c.want || !strings.Contains(warning, c.warning) || (warning == "") != (c.warning == "") {
			t.Errorf("%q in %s: %s, %q, %v; want %s", c.text, c.zone, got, warning, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, zone, says string }{
		{"03/04/2026", "UTC", "ambiguous"},
		{"3.4.26 10:00", "UTC", "ambiguous"},
		{"2026-10-25 02:30", "Europe/Berlin", "twice"},
		{"2026-04-05 01:45", "Australia/Lord_Howe", "twice"}, // by half an hour
		{"2026-03-29 02:30", "Europe/Berlin", "skip"},
		{"2026-02-30", "UTC", "not a time"},
		{"2026-03-01 14:05 CET", "UTC", "not a time"},
		{"2 months ago", "UTC", "not a time"},
		{"99999999999d ago", "UTC", "not a time"},
		{"2h", "UTC", "not a time"},
		{"", "UTC", "not a time"},
		{"-1", "UTC", "out of range"},
		{"9223372036854775808", "UTC", "out of range"},
	} {
		if got, _, err := Parse(c.text, zone(t, c.zone), now); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q in %s: %d, %v; want %q", c.text, c.zone, got, err, c.says)
		}
	}
}
