package stream

import (
	"regexp"
	"testing"

	"logtool/pkg/segment/batch"
)

// The search for literal text that comes before --grep hides no match.
func FuzzGrep(f *testing.F) {
	for pattern, text := range map[string]string{"ab": "cabd", "(?i)aK1": "A\u212a1", "(?i:é)a_|b{2,}": "Éa_", `\x{fffd}a`: "\xffa", `(a[Bb])+\d?`: "aB", "^$": ""} {
		f.Add(pattern, []byte(text))
	}
	f.Fuzz(func(t *testing.T, pattern string, text []byte) {
		if len(pattern) > 40 {
			return // compiling would take all the time
		}
		grep, err := regexp.Compile(pattern)
		if err != nil {
			return
		}
		m := Matcher{Filter: NewFilter(nil, grep, nil)}
		for _, value := range [][]byte{append([]byte{}, text...), []byte(pattern)} {
			if got := m.Matches(&batch.Record{Value: value}); got != grep.Match(value) {
				t.Fatalf("on %q it gives %v", value, got)
			}
		}
	})
}
