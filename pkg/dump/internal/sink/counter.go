package sink

import "strconv"

// counter formats numbers that mostly share their thousands with the one before.
type counter struct {
	thousands int64
	text      [16]byte
	length    int
}

func (c *counter) append(dst []byte, n int64) []byte {
	if n < 1000 {
		return strconv.AppendInt(dst, n, 10)
	}
	if n/1000 != c.thousands {
		c.thousands, c.length = n/1000, len(strconv.AppendInt(c.text[:0], n/1000, 10))
	}
	low := uint32(n % 1000)
	return append(append(dst, c.text[:]...)[:len(dst)+c.length], byte('0'+low/100), byte('0'+low/10%10), byte('0'+low%10))
}
