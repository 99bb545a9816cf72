package schema

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// AppendText appends b as Java decodes it: unchanged where it is UTF-8, and
// with one U+FFFD for each malformed sequence.
func AppendText(dst, b []byte) []byte {
	if isASCII(b) || utf8.Valid(b) {
		return append(dst, b...)
	}
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		if r == utf8.RuneError && size == 1 {
			size = malformedLength(b)
		}
		dst, b = utf8.AppendRune(dst, r), b[size:]
	}
	return dst
}

// isASCII is faster than utf8.Valid on the most common input.
func isASCII(b []byte) bool {
	le := binary.LittleEndian
	var bits uint64
	for ; len(b) >= 32; b = b[32:] {
		bits |= le.Uint64(b) | le.Uint64(b[8:]) | le.Uint64(b[16:]) | le.Uint64(b[24:])
	}
	for ; len(b) >= 8; b = b[8:] {
		bits |= le.Uint64(b)
	}
	for _, c := range b {
		bits |= uint64(c)
	}
	return bits&0x8080808080808080 == 0
}

// malformedLength returns how many bytes Java replaces at once: as many as
// could begin a character. Unlike Unicode, it counts surrogates as characters.
func malformedLength(b []byte) int {
	size, low, high := 3, byte(0x80), byte(0xbf)
	switch lead := b[0]; {
	case lead < 0xe0 || lead > 0xf4:
		return 1
	case lead == 0xe0:
		low = 0xa0
	case lead == 0xf0:
		size, low = 4, 0x90
	case lead == 0xf4:
		size, high = 4, 0x8f
	case lead > 0xf0:
		size = 4
	}
	n := 1
	for n < min(size, len(b)) && b[n] >= low && b[n] <= high {
		n, low, high = n+1, 0x80, 0xbf
	}
	return n
}

// appendQuoted appends a JSON string, with the escapes that Jackson chooses.
func appendQuoted(dst, s []byte) []byte {
	const hex = "0123456789ABCDEF"
	dst = append(dst, '"')
	start := 0
	for i, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, start = AppendText(dst, s[start:i]), i+1
		if short := strings.IndexByte("\"\\\b\t\n\f\r", c); short >= 0 {
			dst = append(dst, '\\', `"\btnfr`[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(AppendText(dst, s[start:]), '"')
}

// appendDouble appends f in Java's notation, quoted where JSON has no number for it.
func appendDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	}
	format := byte('E')
	if abs := math.Abs(f); abs == 0 || abs >= 1e-3 && abs < 1e7 {
		format = 'f'
	}
	var scratch [32]byte
	digits, exponent, scientific := bytes.Cut(strconv.AppendFloat(scratch[:0], f, format, -1, 64), []byte("E"))
	dst = append(dst, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if !scientific {
		return dst
	}
	dst = append(dst, 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}
