package dump

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"
)

// escapes holds each byte's form in a JSON string, and in the top byte its length.
var escapes = func() (table [256]uint64) {
	for c := range table {
		text := string([]byte{byte(c)})
		switch {
		case c == '"' || c == '\\':
			text = `\` + text
		case c == '\n' || c == '\t' || c == '\r':
			text = `\` + "tn  r"[c-'\t':][:1]
		case c < ' ':
			text = fmt.Sprintf(`\u%04x`, c)
		}
		var word [8]byte
		word[7] = byte(copy(word[:], text))
		table[c] = binary.LittleEndian.Uint64(word[:])
	}
	return table
}()

// window is room for eight escaped bytes, and an index into it that is cut to
// six bits needs no bounds check.
type window = [64 + 8]byte

func put(w *window, at uint64, c byte) uint64 {
	binary.LittleEndian.PutUint64(w[at&63:], escapes[c])
	return at + escapes[c]>>56
}

// appendEscaped appends the inside of a JSON string, a word at a time and with no
// branch on what a word holds but one. It fails if b is not UTF-8, which it
// checks unless the caller has.
func appendEscaped(dst, b []byte, checked bool) ([]byte, bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := len(dst)
	dst = slices.Grow(dst, 6*len(b)+len(window{}))
	dst = dst[:cap(dst)]
	var seen uint64
	rest := b
	for ; len(rest) >= 8; rest = rest[8:] {
		word, w := binary.LittleEndian.Uint64(rest), (*window)(dst[n:])
		seen |= word
		// Flipping bit 1 moves the quote next to the control characters.
		if special := (((word ^ ones*2) - ones*0x21) | ((word ^ ones*0x5c) - ones)) &^ word & highs; special == 0 {
			binary.LittleEndian.PutUint64(w[:], word)
			n += 8
			continue
		}
		at := put(w, put(w, put(w, put(w, 0, rest[0]), rest[1]), rest[2]), rest[3])
		n += int(put(w, put(w, put(w, put(w, at, rest[4]), rest[5]), rest[6]), rest[7]))
	}
	for _, c := range rest {
		seen, n = seen|uint64(c), n+int(put((*window)(dst[n:]), 0, c))
	}
	return dst[:n], checked || seen&highs == 0 || utf8.Valid(b)
}
