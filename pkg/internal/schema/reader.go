package schema

import (
	"encoding/binary"
	"fmt"
)

// A problem is why a record cannot be decoded, in two wordings.
type problem struct {
	note  string // ours
	kafka string // the message of the exception that Kafka would throw
}

func (p *problem) Error() string { return p.note }

var (
	errShort    = &problem{"the record ends in the middle of a field", "null"}
	errTooLarge = &problem{"the decoded record would pass 32 MiB", "The decoded record would pass 32 MiB"}
)

// A reader consumes bytes. It keeps its first problem, and yields zeros after it.
type reader struct {
	in  []byte
	err *problem
}

func (r *reader) fail(p *problem) {
	if r.err == nil {
		r.err, r.in = p, nil
	}
}

// uint reads a big-endian number of up to eight bytes.
func (r *reader) uint(size int) uint64 {
	if len(r.in) < size {
		r.fail(errShort)
		return 0
	}
	var b [8]byte
	copy(b[8-size:], r.in)
	r.in = r.in[size:]
	return binary.BigEndian.Uint64(b[:])
}

func (r *reader) int16() int { return int(int16(r.uint(2))) }

// uvarint wraps around as Kafka's does: the top bit of 32 makes it negative.
func (r *reader) uvarint() int32 {
	var v uint32
	for shift := 0; shift < 35; shift += 7 {
		b := uint32(r.uint(1))
		v |= b & 0x7f << shift
		if b < 0x80 {
			return int32(v)
		}
	}
	r.fail(&problem{"a varint is longer than five bytes",
		fmt.Sprintf("Varint is too long, the most significant bit in the 5th byte is set, converted value: %x", v)})
	return 0
}

func (r *reader) bytes(n int) []byte {
	if n < 0 || n > len(r.in) {
		kafka := fmt.Sprintf("Error reading byte array of %d byte(s): only %d byte(s) available", n, len(r.in))
		if n < 0 {
			kafka = fmt.Sprint(n)
		}
		r.fail(&problem{fmt.Sprintf("a field claims %d bytes where %d remain", n, len(r.in)), kafka})
		return nil
	}
	b := r.in[:n]
	r.in = r.in[n:]
	return b
}

// Kafka's limits on one message.
const (
	maxString   = 1<<15 - 1
	maxElements = 1_000_000
	maxTags     = 10_000
)

// checkElements refuses an array length that the remaining bytes cannot hold.
func (r *reader) checkElements(n int) {
	var kafka string
	switch {
	case n > len(r.in):
		kafka = fmt.Sprintf("Tried to allocate a collection of size %d, but there are only %d bytes remaining.", n, len(r.in))
	case n > maxElements:
		kafka = fmt.Sprintf("Tried to read a collection of size %d, which exceeds the maximum allowed size of %d.", n, maxElements)
	default:
		return
	}
	r.fail(&problem{fmt.Sprintf("an array claims %d elements in %d bytes", n, len(r.in)), kafka})
}

// tagCount reads and checks the number of tagged fields that end a struct.
func (r *reader) tagCount() int {
	n := int(r.uvarint())
	var kafka string
	switch {
	case n < 0:
		kafka = fmt.Sprintf("Invalid negative number of tagged fields %d", n)
	case n > len(r.in):
		kafka = fmt.Sprintf("Tried to read %d tagged fields, but there are only %d bytes remaining.", n, len(r.in))
	case n > maxTags:
		kafka = fmt.Sprintf("Tried to read %d tagged fields, which exceeds the maximum allowed count of %d.", n, maxTags)
	default:
		return n
	}
	r.fail(&problem{fmt.Sprintf("a struct claims %d tagged fields in %d bytes", n, len(r.in)), kafka})
	return 0
}
