package protobuf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"logtool/pkg/dump/internal/payload/text"
)

// The wire types.
const (
	varint = iota
	bits64
	delimited
	groupStart
	groupEnd
	bits32
)

// maxEntries bounds the fields of the messages that are open at one time.
const maxEntries = 1 << 18

// entry is one field as it stands on the wire.
type entry struct {
	number int32
	order  int32 // among its message's
	wire   uint8
	bits   uint64
	data   []byte
}

func (k kind) wire() uint8 {
	switch k {
	case fixed32Kind, sfixed32Kind, floatKind:
		return bits32
	case fixed64Kind, sfixed64Kind, doubleKind:
		return bits64
	case stringKind, bytesKind, messageKind:
		return delimited
	}
	return varint
}

// reader keeps its first error, and reads nothing from then on.
type reader struct {
	*pool
	limit int // on the length of the output
	open  int // entries
	depth int
	err   error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) varint(in []byte) (uint64, []byte) {
	n, size := binary.Uvarint(in)
	if size == 0 {
		r.fail(text.ErrShort)
		return 0, nil
	} else if size < 0 {
		r.fail(errors.New("a number has more than 64 bits"))
		return 0, nil
	}
	return n, in[size:]
}

func (r *reader) take(in []byte, n uint64) (taken, rest []byte) {
	if n > uint64(len(in)) {
		r.fail(text.ErrShort)
		return nil, nil
	}
	return in[:n], in[n:]
}

// number reads a value of one of the three wire types that are numbers.
func (r *reader) number(in []byte, wire uint8) (uint64, []byte) {
	if wire == varint {
		return r.varint(in)
	}
	var word [8]byte
	size := uint64(len(word))
	if wire == bits32 {
		size = 4
	}
	taken, rest := r.take(in, size)
	copy(word[:], taken)
	return binary.LittleEndian.Uint64(word[:]), rest
}

// entry reads one field, or the end of a group.
func (r *reader) entry(in []byte, depth int) (e entry, rest []byte) {
	tag, rest := r.varint(in)
	if e.number, e.wire = int32(tag>>3), uint8(tag&7); tag < 8 || tag >= 1<<32 || e.wire > bits32 {
		r.fail(errors.New("a field has no proper tag"))
	} else if depth > text.MaxDepth {
		r.fail(text.ErrDeep)
	}
	switch e.wire {
	case varint, bits32, bits64:
		e.bits, rest = r.number(rest, e.wire)
	case delimited:
		e.bits, rest = r.varint(rest)
		e.data, rest = r.take(rest, e.bits)
	case groupStart:
		for start, inner := rest, (entry{}); r.err == nil && (inner.wire != groupEnd || inner.number != e.number); {
			e.data = start[:len(start)-len(rest)]
			inner, rest = r.entry(rest, depth+1)
		}
	}
	return e, rest
}

// entries reads a message, which may have come in several pieces, and sorts its fields by number.
func (r *reader) entries(pieces []entry) (all []entry) {
	for _, piece := range pieces {
		for in := piece.data; len(in) > 0 && r.err == nil; {
			var e entry
			if e, in = r.entry(in, r.depth); e.wire == groupEnd {
				r.fail(errors.New("a group ends that has not begun"))
			} else if r.open+len(all) >= maxEntries {
				r.fail(text.ErrLarge)
			}
			e.order = int32(len(all))
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b entry) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.order, b.order)) })
	return all
}

// numbered is the entries of one field, among sorted ones.
func numbered(all []entry, number int32) []entry {
	from, _ := slices.BinarySearchFunc(all, number, func(e entry, n int32) int { return cmp.Compare(e.number, n) })
	to := from
	for to < len(all) && all[to].number == number {
		to++
	}
	return all[from:to]
}

// last is the entry that counts for a single value. Without any it is the default.
func last(run []entry) entry {
	if len(run) == 0 {
		return entry{}
	}
	return run[len(run)-1]
}
