// Package decimal formats the numbers that every row has, faster than strconv.
package decimal

import (
	"encoding/binary"
	"math"
	"strconv"
)

// widest is the most that one number writes to: 16 digits, and a word for the last three.
const widest = 20

// Counter formats numbers that mostly share their thousands with the one before,
// or have none. The zero value is ready.
type Counter struct {
	floor     int64  // a multiple of 1000
	span      uint64 // 1000, once floor is set
	thousands [16]byte
	length    int
}

// Append appends n as strconv.AppendInt does.
func (c *Counter) Append(dst []byte, n int64) []byte {
	if cap(dst)-len(dst) < widest {
		return strconv.AppendInt(dst, n, 10)
	}
	var size int
	le, to := binary.LittleEndian, (*[widest]byte)(dst[len(dst):len(dst)+widest])
	switch low := uint64(n - c.floor); {
	case low < c.span:
		*(*[16]byte)(to[:]) = c.thousands
		le.PutUint32(to[c.length:], digits(uint32(low)))
		size = c.length + 3
	case n == -1:
		to[0], to[1], size = '-', '1', 2
	case uint64(n) < 10:
		to[0], size = byte('0'+n), 1
	case uint64(n) < 100:
		le.PutUint32(to[:], digits(uint32(n))>>8)
		size = 2
	case uint64(n) < 1000:
		le.PutUint32(to[:], digits(uint32(n)))
		size = 3
	default:
		return c.appendAnew(dst, n)
	}
	return dst[:len(dst)+size]
}

// appendAnew appends a number, and remembers its thousands.
func (c *Counter) appendAnew(dst []byte, n int64) []byte {
	text := strconv.AppendInt(dst, n, 10)
	if n > 0 && n <= math.MaxInt64-1000 {
		c.floor, c.span, c.length = n-n%1000, 1000, copy(c.thousands[:], text[len(dst):len(text)-3])
	}
	return text
}

// digits has the three digits of a number below 1000, the first in its low byte.
func digits(n uint32) uint32 {
	hundreds, tens := n*41>>12, n*205>>11
	return hundreds | (tens-10*hundreds)<<8 | (n-10*tens)<<16 | 0x303030
}
