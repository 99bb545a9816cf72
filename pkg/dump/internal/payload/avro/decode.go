package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"logtool/pkg/dump/internal/payload/text"
)

// maxDecimal bounds a decimal's bytes and scale, since printing one takes more than linear time.
const maxDecimal = 1000

// reader keeps its first error, and has no more input from then on.
type reader struct {
	in    []byte
	limit int // on the length of the output
	err   error
}

func (n *node) decode(dst, payload []byte) ([]byte, error) {
	if n.kind == bytes { // the registry's serializer gives these no length
		return n.binary(dst, payload), nil
	}
	r := reader{in: payload, limit: len(dst) + text.Room(payload)}
	if dst = r.value(dst, n, 0); r.err == nil && len(r.in) > 0 {
		r.err = fmt.Errorf("%d of its %d bytes are left over", len(r.in), len(payload))
	}
	return dst, r.err
}

func (r *reader) fail(err error) {
	if r.in = nil; r.err == nil {
		r.err = err
	}
}

func (r *reader) long() int64 {
	if len(r.in) > 0 && r.in[0] < 0x80 { // most are one byte
		b := int64(r.in[0])
		r.in = r.in[1:]
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(r.in)
	if size > 0 {
		r.in = r.in[size:]
	} else if size == 0 {
		r.fail(text.ErrShort)
	} else {
		r.fail(errors.New("a number has more than 64 bits"))
	}
	return n
}

func (r *reader) take(n int64) (b []byte) {
	if uint64(n) > uint64(len(r.in)) {
		r.fail(text.ErrShort)
		return nil
	}
	b, r.in = r.in[:n], r.in[n:]
	return b
}

// choice reads which of so many it is; −1 for none of them.
func (r *reader) choice(of int, what string) int {
	if i := r.long(); r.err == nil && uint64(i) < uint64(of) {
		return int(i)
	}
	r.fail(errors.New(what))
	return -1
}

func (r *reader) value(dst []byte, n *node, depth int) []byte {
	switch n.kind {
	case null:
		return append(dst, "null"...)
	case boolean:
		b := r.take(1)
		if len(b) == 1 && b[0] <= 1 {
			return strconv.AppendBool(dst, b[0] == 1)
		}
		r.fail(errors.New("a boolean is neither 0 nor 1"))
	case int32s, int64s:
		v := r.long()
		if n.kind == int32s && v != int64(int32(v)) {
			r.fail(errors.New("an int has more than 32 bits"))
		}
		return strconv.AppendInt(dst, v, 10)
	case float32s:
		if b := r.take(4); b != nil {
			return text.Float(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case float64s:
		if b := r.take(8); b != nil {
			return text.Float(dst, math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case str:
		return r.string(dst)
	case bytes:
		return n.binary(dst, r.take(r.long()))
	case fixed:
		return n.binary(dst, r.take(n.size))
	case enum:
		if i := r.choice(len(n.labels), "an enum has no such symbol"); i >= 0 {
			return append(dst, n.labels[i]...)
		}
	case union:
		if i := r.choice(len(n.parts), "a union has no such branch"); i >= 0 {
			return r.value(dst, n.parts[i], depth) // a cycle leads through a record
		}
	case record:
		return r.record(dst, n, depth+1)
	case array:
		return text.Close(r.items(append(dst, '['), n, depth+1), ']')
	case mapping:
		return text.Close(r.items(append(dst, '{'), n, depth+1), '}')
	}
	return dst
}

func (r *reader) string(dst []byte) []byte {
	var s []byte
	if in := r.in; len(in) > 0 && in[0]&0x81 == 0 && int(in[0]/2) < len(in) { // most have a length of one byte
		s, r.in = in[1:1+in[0]/2], in[1+in[0]/2:]
	} else {
		s = r.take(r.long())
	}
	dst, valid := text.String(dst, s)
	if !valid {
		r.fail(text.ErrUTF8)
	}
	return dst
}

// mayGoOn comes before each member of a record or a collection.
func (r *reader) mayGoOn(dst []byte, depth int) bool {
	if depth > text.MaxDepth || len(dst) > r.limit {
		r.passedLimit(depth)
	}
	return r.err == nil
}

func (r *reader) passedLimit(depth int) {
	if depth > text.MaxDepth {
		r.fail(text.ErrDeep)
	} else {
		r.fail(text.ErrLarge)
	}
}

func (r *reader) record(dst []byte, n *node, depth int) []byte {
	dst = append(dst, '{')
	for i, field := range n.parts {
		if !r.mayGoOn(dst, depth) {
			break
		} else if dst = append(dst, n.labels[i]...); field.kind == str { // the commonest kind, without a call between
			dst = r.string(dst)
		} else {
			dst = r.value(dst, field, depth)
		}
		if dst = append(dst, ','); r.err != nil {
			r.err = text.InField(n.names[i], r.err)
		}
	}
	return text.Close(dst, '}')
}

// items reads blocks, each a count and so many items, up to an empty one.
func (r *reader) items(dst []byte, n *node, depth int) []byte {
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 { // the block's size follows
			count = -count
			r.long()
		}
		if uint64(count) > uint64(r.limit) {
			r.fail(text.ErrLarge)
		}
		for ; count > 0 && r.mayGoOn(dst, depth); count-- {
			if n.kind == mapping {
				dst = append(r.string(dst), ':')
			}
			dst = append(r.value(dst, n.parts[0], depth), ',')
		}
	}
	return dst
}

func (n *node) binary(dst, b []byte) []byte {
	switch {
	case n.logical == "uuid" && len(b) == 16:
		return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	case n.logical != "decimal" || len(b) == 0 || len(b) > maxDecimal:
		return text.Bytes(dst, b)
	}
	dst = append(dst, '"')
	unscaled := new(big.Int).SetBytes(b)
	if b[0] >= 0x80 { // two's complement
		dst = append(dst, '-')
		unscaled.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))), unscaled)
	}
	digits := fmt.Sprintf("%0*d", n.scale+1, unscaled)
	if dst = append(dst, digits[:len(digits)-n.scale]...); n.scale > 0 {
		dst = append(append(dst, '.'), digits[len(digits)-n.scale:]...)
	}
	return append(dst, '"')
}
