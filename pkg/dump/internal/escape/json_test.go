package escape

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEscaping(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []string{"a", "b", " ", "!", "#", "]", `"`, `\`, "\n", "\x00", "\x1f", "\x7f", "é", "订", "\xff"}
	for range 5000 {
		var text string
		for range random.IntN(150) {
			text += alphabet[random.IntN(len(alphabet)-random.IntN(2))]
		}
		out, ok := JSON([]byte(`"`), []byte(text), false)
		if tail := text[len(text)-len(text)%12:]; Plain([]byte(tail)) && strings.ContainsFunc(tail, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r > 0x7f }) {
			t.Fatalf("%q passes for plain", tail)
		}
		var back string
		if ok != utf8.ValidString(text) || ok && (json.Unmarshal(append(out, '"'), &back) != nil || back != text) {
			t.Fatalf("%q became %q, %v", text, out, ok)
		}
	}
}
