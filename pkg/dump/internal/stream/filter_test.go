package stream

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

func TestGrepsShortcutHidesNoMatch(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(3, 4)), []string{"a", "A", "b", "k", "K", "\u212a", "é", "É", "1", "\xff", "_"}
	for _, pattern := range []string{"ab", "(?i)aB1", "(?i)ak", "(?i)éa", "a|b1", "a|", "(ab)+k?", "a{0,2}b", "a{2}|[0-9]", `\x{fffd}a`, "(?i:a)_b", "^$"} {
		f := NewFilter(nil, regexp.MustCompile(pattern), nil)
		for range 3000 {
			text := []byte{}
			for range random.IntN(12) {
				text = append(text, alphabet[random.IntN(len(alphabet))]...)
			}
			if f.finds(text, new([]byte)) != f.grep.Match(text) {
				t.Fatalf("%s on %q", pattern, text)
			}
		}
	}
}
