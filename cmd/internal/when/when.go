// Package when reads the times that an operator types or pastes.
package when

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a broker's image often has no zone files
)

// Forms lists what Parse takes.
const Forms = "epoch milliseconds, RFC 3339, '2026-03-01 14:05[:09[.123]]', '[2026-03-01 14:05:09,123]', a date, '2h ago' or 'now'"

var (
	number    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d+$`) })
	ambiguous = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b`) })
	amount    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+) ?`) })
	units     = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

// Parse gives a time in epoch milliseconds, and a warning if it is probably not
// what was meant. A time without a zone is in zone.
func Parse(text string, zone *time.Location, now time.Time) (millis int64, warning string, err error) {
	clean := strings.Join(strings.Fields(strings.ToLower(text)), " ")
	if span, relative := strings.CutSuffix(clean, " ago"); relative {
		if back, ok := parseSpan(span); ok {
			return now.Add(-back).UnixMilli(), "", nil
		}
	}
	switch {
	case clean == "now":
		return now.UnixMilli(), "", nil
	case number().MatchString(clean):
		return parseNumber(clean)
	case ambiguous().MatchString(clean):
		return 0, "", fmt.Errorf("%q is ambiguous: the day or the month may come first. Write YYYY-MM-DD", text)
	}
	clean = strings.ToUpper(strings.Trim(clean, "[] "))
	clean = strings.Replace(strings.Replace(clean, "UTC", "Z", 1), "T", " ", 1)
	for _, layout := range []string{"2006-01-02 15:04:05", "2006-01-02 15:04", "2006-01-02"} {
		for _, suffix := range []string{"Z07:00", " Z07:00", "Z0700", " Z0700", "Z07"} {
			if t, err := time.Parse(layout+suffix, clean); err == nil {
				return t.UnixMilli(), "", nil
			}
		}
		if t, err := time.ParseInLocation(layout, clean, zone); err == nil {
			t, err = atClockChange(t, layout, clean)
			return t.UnixMilli(), "", err
		}
	}
	return 0, "", fmt.Errorf("%q is not a time: use %s", text, Forms)
}

func parseNumber(text string) (millis int64, warning string, err error) {
	if millis, err = strconv.ParseInt(text, 10, 64); err != nil || millis < 0 {
		return 0, "", fmt.Errorf("%s is out of range for epoch milliseconds", text)
	}
	date, notDate := time.Parse("20060102", text)
	switch taken := time.UnixMilli(millis).UTC().Format("2006-01-02"); {
	case notDate == nil && date.Year()/100 == 20:
		warning = fmt.Sprintf("%s looks like a date, but is taken as milliseconds (%s); write %s if it is one", text, taken, date.Format(time.DateOnly))
	case millis >= 1e8 && millis < 1e11:
		warning = fmt.Sprintf("%s looks like seconds, but is taken as milliseconds (%s); add 000 if it is seconds", text, taken)
	case millis >= 1e14:
		warning = fmt.Sprintf("%s looks like microseconds or nanoseconds, but is taken as milliseconds (%s)", text, taken)
	}
	return millis, warning, nil
}

func parseSpan(text string) (total time.Duration, ok bool) {
	const longest = 100 * 365 * 24 * time.Hour
	for text != "" {
		match := amount().FindStringSubmatch(text)
		if match == nil {
			return 0, false
		}
		unit, known := units[match[2]]
		if !known {
			unit, known = units[strings.TrimSuffix(match[2], "s")]
		}
		n, err := strconv.ParseFloat(match[1], 64)
		if !known || err != nil || float64(total)+n*float64(unit) > float64(longest) {
			return 0, false
		}
		total, text, ok = total+time.Duration(n*float64(unit)), text[len(match[0]):], true
	}
	return total, ok
}

// atClockChange refuses a local time that is skipped or comes twice. A date is
// the first moment of its day, whatever the clocks do at midnight.
func atClockChange(t time.Time, layout, text string) (time.Time, error) {
	asUTC, _ := time.Parse(layout, text) // it has parsed once
	shows := func(u time.Time) bool { return u.Format(time.DateTime) == asUTC.Format(time.DateTime) }
	isDate := layout == time.DateOnly
	if !shows(t) && !isDate {
		return t, fmt.Errorf("%s does not exist in %s: the clocks skip it", text, t.Location())
	} else if !shows(t) && t.Day() != asUTC.Day() {
		_, t = t.ZoneBounds()
		return t, nil
	}
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := t.Add(near).Zone()
		switch twin := asUTC.Add(-time.Duration(offset) * time.Second).In(t.Location()); {
		case twin.Equal(t) || !shows(twin):
		case !isDate:
			return t, fmt.Errorf("%s is ambiguous in %s: the clocks show it twice. Add its offset, such as %s", text, t.Location(), t.Format("-07:00"))
		case twin.Before(t):
			return twin, nil
		}
	}
	return t, nil
}
