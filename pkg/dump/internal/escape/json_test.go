package escape

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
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

// kernel is a way to escape the start of a text, as vector describes.
type kernel struct {
	name  string
	least int // it takes no text shorter than this
	run   func(dst, src []byte) (read, written int, ascii bool)
}

func kernelRoom(n int) int { return 2*n + 128 }

func isHigh(c byte) bool { return c >= utf8.RuneSelf }

func portably(text []byte) []byte {
	out := make([]byte, room(len(text)))
	return out[:portable(out, text)]
}

// check holds JSON and each kernel against portable, and that against encoding/json.
func check(t *testing.T, text []byte) {
	t.Helper()
	want, valid := portably(text), utf8.Valid(text)
	var back string
	if err := json.Unmarshal(slices.Concat([]byte(`"`), want, []byte(`"`)), &back); err != nil || valid && back != string(text) {
		t.Fatalf("%q became %q, which reads as %q, %v", text, want, back, err)
	}
	for _, checked := range []bool{false, true} {
		got, ok := JSON([]byte("x"), text, checked)
		if ok != (valid || checked) || ok && string(got) != "x"+string(want) || !ok && string(got) != "x" {
			t.Fatalf("checked %v: %q became %q, %v", checked, text, got, ok)
		}
	}
	quick := len(kernels()) > 0 && len(text) >= 32 && !slices.ContainsFunc(text, isHigh)
	got, ok := QuickASCII(append(make([]byte, 0, 1+len(text)), 'x'), text)
	if quick && !ok || ok && (slices.ContainsFunc(text, isHigh) || string(got) != "x"+string(text)) || !ok && string(got) != "x" {
		t.Fatalf("as ASCII, %q became %q, %v", text, got, ok)
	}
	stop := slices.IndexFunc(text, func(c byte) bool { return escapes[c]>>56 > 2 })
	for _, k := range kernels() {
		out := make([]byte, kernelRoom(len(text)))
		read, written, ascii := k.run(out, text)
		if stop < 0 && len(text) >= k.least && read != len(text) || stop >= 0 && (read > stop || read <= stop-64) {
			t.Fatalf("%s read %d bytes of %q", k.name, read, text)
		}
		if ascii == slices.ContainsFunc(text[:read], isHigh) || !bytes.Equal(out[:written], portably(text[:read])) {
			t.Fatalf("%s: %q became %q, ASCII %v", k.name, text[:read], out[:written], ascii)
		}
	}
}

func TestEveryByteAtEveryPlace(t *testing.T) {
	for _, size := range []int{1, 31, 32, 45, 64, 100} {
		for c := range 256 {
			for at := range size {
				text := bytes.Repeat([]byte("a"), size)
				text[at] = byte(c)
				check(t, text)
			}
		}
	}
}

func TestEveryPatternOfQuotes(t *testing.T) {
	for pattern := range 256 {
		text := []byte(strings.Repeat("0123456789", 7))
		for at := range text {
			if pattern>>(at%8)&1 != 0 {
				text[at] = '"'
			}
		}
		check(t, text)
	}
}

func TestPathsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	alphabet := []string{"a", "\\", `"`, "\n", "\t", "\r", " ", ",", "|", "\x7f", "é", "订", "\x00", "\x0c", "\xa2", "\xff"}
	for range 10_000 {
		var text []byte
		letters, sparse := 1+random.IntN(len(alphabet)), 1+random.IntN(20)*random.IntN(2)
		for range random.IntN(300) {
			if random.IntN(sparse) > 0 {
				text = append(text, byte('a'+random.IntN(26)))
			} else {
				text = append(text, alphabet[random.IntN(letters)]...)
			}
		}
		check(t, text)
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{"", order, strings.Repeat("\"\\\t\r\n", 30), strings.Repeat("订 ", 20) + "\x00", order[:70] + "\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(check)
}

const order = `{"id":123456789,"user":"u-12345","status":"paid","sku":"9f8e7d6c","qty":7,"price":123.45,"currency":"EUR","region":"eu-3",` +
	`"paid":true,"rev":42,"at":123456,"note":"order paid shipped refund cart stock price total item user order paid shipped refund cart s"}`

func BenchmarkPaths(b *testing.B) {
	text, out := []byte(order), make([]byte, room(len(order)))
	twin := kernel{name: "portable", run: func(dst, src []byte) (int, int, bool) { return len(src), portable(dst, src), false }}
	for _, k := range append(kernels(), twin) {
		b.Run(k.name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				k.run(out, text)
			}
		})
	}
}
