package escape

import (
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// escapedBytes spares binary values a call to strconv for each byte.
var escapedBytes = func() (all [256]string) {
	for c := range all {
		quoted := strconv.Quote(string([]byte{byte(c)}))
		all[c] = quoted[1 : len(quoted)-1]
	}
	return all
}()

// Printable escapes whatever could drive a terminal.
func Printable(dst, b []byte) []byte {
	for len(b) > 0 {
		plain := slices.IndexFunc(b, func(c byte) bool { return c < ' ' || c > '~' })
		if plain < 0 {
			return append(dst, b...)
		}
		dst, b = append(dst, b[:plain]...), b[plain:]
		r, size := utf8.DecodeRune(b)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			dst = append(dst, b[:size]...)
		} else if size == 1 {
			dst = append(dst, escapedBytes[b[0]]...)
		} else {
			var buf [16]byte
			quoted := strconv.AppendQuote(buf[:0], string(b[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		b = b[size:]
	}
	return dst
}
