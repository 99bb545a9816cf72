package kafkadump

import "math"

// columnWidth holds a label and any number.
const columnWidth = 48

// A column prints a labelled number that changes little from line to line. It
// keeps its last text and rewrites only the final digit, since formatting
// numbers would otherwise be the largest cost of a dump.
type column struct {
	text   [columnWidth]byte
	length int
	floor  int64  // the number in text
	span   uint64 // how many numbers from floor on differ from it in the final digit only
}

// put writes the column at a position of line, and returns the position after it.
func (c *column) put(line []byte, at int, label string, n int64) int {
	if uint64(n-c.floor) >= c.span {
		c.format(label, n)
	}
	*(*[columnWidth]byte)(line[at:]) = c.text
	at += c.length
	line[at-1] = c.text[c.length-1] + byte(n-c.floor)
	return at
}

func (c *column) format(label string, n int64) {
	c.length, c.floor, c.span = len(appendNumber(c.text[:0], label, n)), n, 1
	if n >= 0 {
		c.span = uint64(min(10-n%10, math.MaxInt64-n))
	}
}

// columns are the numbers of a record's line.
type columns struct{ offset, timestamp, keySize, valueSize, sequence column }
