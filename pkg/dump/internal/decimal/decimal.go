// Package decimal formats the numbers that every row has, faster than strconv.
package decimal

import (
	"encoding/binary"
	"math"
	"slices"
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
	low := uint64(n - c.floor)
	if low >= c.span || cap(dst)-len(dst) < widest {
		return c.appendOther(dst, n)
	}
	to := dst[len(dst) : len(dst)+widest]
	*(*[16]byte)(to) = c.thousands
	binary.LittleEndian.PutUint32(to[c.length:], digits(uint32(low)))
	return dst[:len(dst)+c.length+3]
}

func (c *Counter) appendOther(dst []byte, n int64) []byte {
	switch {
	case n == -1:
		return append(dst, "-1"...)
	case n < 0 || n > math.MaxInt64-1000:
		return strconv.AppendInt(dst, n, 10)
	case n < 10:
		return append(dst, byte('0'+n))
	case n < 100:
		return binary.LittleEndian.AppendUint16(dst, uint16(digits(uint32(n))>>8))
	case n < 1000:
		return binary.LittleEndian.AppendUint32(dst, digits(uint32(n)))[:len(dst)+3]
	}
	c.floor, c.span, c.length = n-n%1000, 1000, len(strconv.AppendInt(c.thousands[:0], n/1000, 10))
	return c.Append(slices.Grow(dst, widest), n)
}

// digits has the three digits of a number below 1000, the first in its low byte.
func digits(n uint32) uint32 {
	hundreds, tens := n*41>>12, n*205>>11
	return hundreds | (tens-10*hundreds)<<8 | (n-10*tens)<<16 | 0x303030
}
