// Package escape makes bytes safe to print, in a JSON string or on a terminal.
package escape

//go:generate go run -C gen . -pkg escape -out ../kernels_amd64.s -stubs ../kernels_amd64.go

import (
	"encoding/binary"
	"fmt"
	"math/bits"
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

// Text is escaped a block at a time. These sizes let a copy of a whole block run
// over at both ends, and let masked indexes do without bounds checks.
const blockBytes = 32

type (
	textBlock    = [2 * blockBytes]byte
	escapedBlock = [256 + 2*blockBytes]byte
)

// flagged has a bit for each of a word's bytes that needs escaping, and rarely
// for one that does not.
func flagged(word uint64) uint32 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Flipping bit 1 moves the quote next to the control characters.
	special := (((word ^ ones*2) - ones*0x21) | ((word ^ ones*0x5c) - ones)) &^ word & highs
	return uint32(special * 0x0002040810204081 >> 56)
}

// escapeBlock escapes the first half of in. It returns by how much that grew.
func escapeBlock(out *escapedBlock, in *textBlock) (grown uint64) {
	le := binary.LittleEndian
	a, b, c, d := le.Uint64(in[0:]), le.Uint64(in[8:]), le.Uint64(in[16:]), le.Uint64(in[24:])
	le.PutUint64(out[0:], a)
	le.PutUint64(out[8:], b)
	le.PutUint64(out[16:], c)
	le.PutUint64(out[24:], d)
	for flags := flagged(a) | flagged(b)<<8 | flagged(c)<<16 | flagged(d)<<24; flags != 0; flags &= flags - 1 {
		at := uint64(bits.TrailingZeros32(flags)) & (blockBytes - 1)
		// The branch keeps the next address from waiting for the table.
		if c := in[at]; c == '"' {
			le.PutUint16(out[(at+grown)&255:], '"'<<8|'\\')
			grown++
		} else {
			le.PutUint64(out[(at+grown)&255:], escapes[c])
			grown += escapes[c]>>56 - 1
		}
		rest, to := (*[blockBytes]byte)(in[at+1:]), (*[blockBytes]byte)(out[(at+grown+1)&255:])
		*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = [16]byte(rest[:]), [16]byte(rest[16:])
	}
	return grown
}

// portable escapes src into dst, which has room for it, on any processor.
func portable(dst, src []byte) (written int) {
	for len(src) > 0 {
		size := min(len(src), blockBytes)
		var in *textBlock
		if len(src) >= len(in) {
			in = (*textBlock)(src)
		} else {
			padded := padding
			copy(padded[:], src[:size])
			in = &padded
		}
		written, src = written+size+int(escapeBlock((*escapedBlock)(dst[written:]), in)), src[size:]
	}
	return written
}

// room is what escaping so many bytes may write to.
func room(n int) int { return 6*n + len(escapedBlock{}) }

// JSON appends the inside of a JSON string. It fails, and appends nothing, if b is
// not UTF-8, which it checks unless the caller has.
func JSON(dst, b []byte, checked bool) ([]byte, bool) {
	dst = slices.Grow(dst, room(len(b)))
	free := dst[len(dst):cap(dst)]
	read, written, ascii := vector(free, b)
	if !checked && (read < len(b) || !ascii) && !utf8.Valid(b) {
		return dst, false
	}
	if read < len(b) {
		written += portable(free[written:], b[read:])
	}
	return dst[:len(dst)+written], true
}

var padding = textBlock(slices.Repeat([]byte("x"), len(textBlock{})))

// Plain reports whether b is ASCII that JSON takes as it is. It rarely says no to such text.
func Plain(b []byte) bool {
	for ; len(b) >= 8; b = b[8:] {
		if word := binary.LittleEndian.Uint64(b); word&0x8080808080808080 != 0 || flagged(word) != 0 {
			return false
		}
	}
	for _, c := range b {
		if c >= utf8.RuneSelf || escapes[c]>>56 != 1 {
			return false
		}
	}
	return true
}
