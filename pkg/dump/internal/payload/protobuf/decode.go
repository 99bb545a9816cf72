package protobuf

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"

	"logtool/pkg/dump/internal/payload/text"
)

// decode reads the registry's path to a message of the file, and then that message.
// The path is a count and so many indexes; a count of 0 is the first message.
func (p *pool) decode(dst, payload []byte, file *definition) ([]byte, error) {
	r, m := &reader{pool: p, limit: len(dst) + text.Room(payload)}, file
	next := func() int64 {
		n, size := binary.Varint(payload)
		if size <= 0 {
			return -1
		}
		payload = payload[size:]
		return n
	}
	count := next()
	for step := range max(count, 1) {
		index := min(count, 0)
		if step < count {
			index = next()
		}
		if index < 0 || index >= int64(len(m.nested)) {
			return dst, errors.New("its indexes name no message of the schema")
		}
		m = m.nested[index]
	}
	dst = r.message(dst, m, []entry{{data: payload}})
	return dst, r.err
}

// within lends use the entries of a message.
func (r *reader) within(pieces []entry, use func(all []entry)) {
	if r.depth++; r.depth > text.MaxDepth {
		r.fail(text.ErrDeep)
	}
	all := r.entries(pieces)
	if r.open += len(all); r.err == nil {
		use(all)
	}
	r.open, r.depth = r.open-len(all), r.depth-1
}

func (r *reader) mayGoOn(dst []byte) bool {
	if len(dst) > r.limit {
		r.fail(text.ErrLarge)
	}
	return r.err == nil
}

func (r *reader) message(dst []byte, m *definition, pieces []entry) []byte {
	r.within(pieces, func(all []entry) {
		if special, is := r.wellKnown(dst, m, all); is {
			dst = special
		} else {
			dst = text.Close(r.members(append(dst, '{'), m, all), '}')
		}
	})
	return dst
}

func (r *reader) members(dst []byte, m *definition, all []entry) []byte {
	for _, f := range m.required {
		if len(numbered(all, f.number)) == 0 {
			r.fail(text.InField(f.name, errors.New("a value is required")))
			return dst
		}
	}
	for all = m.chosen(all); len(all) > 0 && r.mayGoOn(dst); {
		run := numbered(all, all[0].number)
		if f := m.fields[run[0].number]; f == nil {
			dst = r.unknown(dst, run)
		} else if dst = r.field(append(append(append(dst, '"'), f.name...), `":`...), f, run); r.err != nil {
			r.err = text.InField(f.name, r.err)
		}
		dst, all = append(dst, ','), all[len(run):]
	}
	return dst
}

// chosen leaves of each oneof only the member that came last, and of that only what no other member has cleared.
func (m *definition) chosen(all []entry) []entry {
	var winners map[int]entry
	for _, e := range all {
		if f := m.fields[e.number]; f != nil && f.oneof > 0 && e.order >= winners[f.oneof].order {
			if winners == nil {
				winners = map[int]entry{}
			}
			winners[f.oneof] = e
		}
	}
	if winners == nil {
		return all
	}
	since := map[int]int32{}
	for _, e := range all {
		if f := m.fields[e.number]; f != nil && f.oneof > 0 && winners[f.oneof].number != e.number {
			since[f.oneof] = max(since[f.oneof], e.order+1)
		}
	}
	return slices.DeleteFunc(all, func(e entry) bool {
		f := m.fields[e.number]
		return f != nil && e.order < since[f.oneof]
	})
}

func (r *reader) unknown(dst []byte, run []entry) []byte {
	dst = append(strconv.AppendInt(append(dst, '"'), int64(run[0].number), 10), `":[`...)
	for _, e := range run {
		if e.wire == delimited || e.wire == groupStart {
			dst = append(text.Bytes(dst, e.data), ',')
		} else {
			dst = append(strconv.AppendUint(dst, e.bits, 10), ',')
		}
	}
	return text.Close(dst, ']')
}

// field appends the value of a field, from all its entries.
func (r *reader) field(dst []byte, f *field, run []entry) []byte {
	wire := f.kind.wire()
	for _, e := range run {
		if e.wire != wire && (e.wire != delimited || !f.repeated) && (e.wire != groupStart || f.kind != messageKind) {
			r.fail(errors.New("the wire type is not that of the schema"))
			return dst
		}
	}
	switch {
	case f.isMap:
		return r.pairs(dst, f.of, run)
	case !f.repeated:
		return r.single(dst, f, run)
	}
	dst = append(dst, '[')
	for i := 0; i < len(run) && r.mayGoOn(dst); i++ {
		if run[i].wire != delimited || wire == delimited {
			dst = append(r.single(dst, f, run[i:i+1]), ',')
			continue
		}
		for packed := run[i].data; len(packed) > 0 && r.mayGoOn(dst); {
			var bits uint64
			bits, packed = r.number(packed, wire)
			dst = append(f.appendNumber(dst, bits), ',')
		}
	}
	return text.Close(dst, ']')
}

// pairs appends a map. Of two entries with one key the later counts.
func (r *reader) pairs(dst []byte, pair *definition, run []entry) []byte {
	keys, latest := make([]string, len(run)), map[string]int{}
	for i := range run {
		r.within(run[i:i+1], func(all []entry) {
			if keys[i] = string(r.field(nil, pair.fields[1], numbered(all, 1))); r.err == nil && keys[i][0] != '"' {
				keys[i] = `"` + keys[i] + `"`
			}
			latest[keys[i]] = i
		})
	}
	dst = append(dst, '{')
	for i := 0; i < len(run) && r.mayGoOn(dst); i++ {
		if latest[keys[i]] == i {
			r.within(run[i:i+1], func(all []entry) {
				dst = append(r.field(append(append(dst, keys[i]...), ':'), pair.fields[2], numbered(all, 2)), ',')
			})
		}
	}
	return text.Close(dst, '}')
}

func (r *reader) single(dst []byte, f *field, run []entry) []byte {
	switch f.kind {
	case messageKind:
		return r.message(dst, f.of, run)
	case bytesKind:
		return text.Bytes(dst, last(run).data)
	case stringKind:
		return r.string(dst, last(run).data)
	}
	return f.appendNumber(dst, last(run).bits)
}

func (r *reader) string(dst, s []byte) []byte {
	dst, valid := text.String(dst, s)
	if !valid {
		r.fail(text.ErrUTF8)
	}
	return dst
}

// appendNumber puts integers of 64 bits in quotes, as Google's mapping does.
func (f *field) appendNumber(dst []byte, bits uint64) []byte {
	switch f.kind {
	case boolKind:
		return strconv.AppendBool(dst, bits != 0)
	case floatKind:
		return text.Float(dst, float64(math.Float32frombits(uint32(bits))), 32)
	case doubleKind:
		return text.Float(dst, math.Float64frombits(bits), 64)
	case uint32Kind, fixed32Kind:
		return strconv.AppendUint(dst, uint64(uint32(bits)), 10)
	case sint32Kind:
		return strconv.AppendInt(dst, int64(int32(uint32(bits)>>1)^-int32(bits&1)), 10)
	case uint64Kind, fixed64Kind:
		return append(strconv.AppendUint(append(dst, '"'), bits, 10), '"')
	case sint64Kind:
		return append(strconv.AppendInt(append(dst, '"'), int64(bits>>1)^-int64(bits&1), 10), '"')
	case int64Kind, sfixed64Kind:
		return append(strconv.AppendInt(append(dst, '"'), int64(bits), 10), '"')
	case enumKind:
		if f.of.name == google+"NullValue" {
			return append(dst, "null"...)
		} else if symbol := f.of.symbols[int32(bits)]; symbol != "" {
			return append(dst, symbol...)
		}
	}
	return strconv.AppendInt(dst, int64(int32(bits)), 10)
}
