package schema

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
)

var errNewer = &problem{"the record's version is unknown to this version", "null"}

var txnStates = [...]string{
	"Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit", "CompleteAbort", "Dead", "PrepareEpochFence",
}

func (d *decoder) value(f *field) {
	if !f.array {
		d.element(f)
		return
	}
	n, ok := d.length(4, f, false)
	if !ok {
		d.text("null")
		return
	}
	d.checkElements(n)
	d.text("[")
	for i := 0; i < n && d.reserve(0); i++ {
		if i > 0 {
			d.text(",")
		}
		d.element(f)
	}
	d.text("]")
}

// length reads the length of f, or of one of its elements. Outside flexible
// versions that takes size bytes. For a null it reports false.
func (d *decoder) length(size int, f *field, ofElement bool) (n int, ok bool) {
	switch {
	case d.flexible:
		n = int(d.uvarint() - 1)
	case size == 2:
		n = d.int16()
	default:
		n = int(int32(d.uint(4)))
	}
	if n >= 0 || d.err != nil {
		return n, d.err == nil
	}
	if ofElement || !f.nullable {
		name := f.label(ofElement)
		d.fail(&problem{name + " is null, which it may not be", "non-nullable field " + name + " was serialized as null"})
	}
	return 0, false
}

func (f *field) label(ofElement bool) string {
	if ofElement {
		return f.name + " element"
	}
	return f.name
}

// element decodes one value of f's kind.
func (d *decoder) element(f *field) {
	switch f.kind {
	case kindBool:
		d.out = strconv.AppendBool(d.out, d.uint(1) != 0)
	case kindInt8:
		d.number(int64(int8(d.uint(1))))
	case kindInt16:
		d.number(int64(d.int16()))
	case kindInt32:
		d.number(int64(int32(d.uint(4))))
	case kindInt64:
		d.number(int64(d.uint(8)))
	case kindUint16:
		d.number(int64(d.uint(2)))
	case kindUint32:
		d.number(int64(d.uint(4)))
	case kindFloat64:
		d.out = appendDouble(d.out, math.Float64frombits(d.uint(8)))
	case kindUUID:
		var id [16]byte
		binary.BigEndian.PutUint64(id[:], d.uint(8))
		binary.BigEndian.PutUint64(id[8:], d.uint(8))
		d.base64(base64.RawURLEncoding, id[:])
	case kindString, kindProtocol:
		d.string(f)
	case kindBytes, kindSubscription, kindAssignment:
		d.byteString(f)
	case kindStruct:
		d.nested(f)
	case kindTxnState:
		d.txnState(int8(d.uint(1)))
	}
}

func (d *decoder) number(n int64) { d.out = strconv.AppendInt(d.out, n, 10) }

func (d *decoder) base64(e *base64.Encoding, b []byte) {
	if d.reserve(e.EncodedLen(len(b))) {
		d.out = append(e.AppendEncode(append(d.out, '"'), b), '"')
	}
}

// stringBytes reads a string, and reports false for a null.
func (d *decoder) stringBytes(f *field) ([]byte, bool) {
	n, ok := d.length(2, f, f.array)
	if n > maxString {
		d.fail(&problem{fmt.Sprintf("%s claims %d bytes, too many for a string", f.name, n),
			fmt.Sprintf("string field %s had invalid length %d", f.label(f.array), n)})
	}
	return d.bytes(n), ok
}

func (d *decoder) string(f *field) {
	s, ok := d.stringBytes(f)
	if !ok {
		d.text("null")
		return
	}
	if f.kind == kindProtocol {
		d.consumers = string(s) == "consumer"
	}
	d.out = appendQuoted(d.out, s)
}

func (d *decoder) byteString(f *field) {
	n, ok := d.length(4, f, f.array)
	if !ok {
		d.text("null")
		return
	}
	b := d.bytes(n)
	switch {
	case d.consumers && f.kind == kindSubscription && d.embedded(&consumerProtocolSubscription, b):
	case d.consumers && f.kind == kindAssignment && d.embedded(&consumerProtocolAssignment, b):
	default:
		d.base64(base64.StdEncoding, b)
	}
}

func (d *decoder) nested(f *field) {
	if f.nullable && !f.array {
		// A marker comes first: a varint in a tagged field, else a signed byte.
		if f.tagged && d.uvarint() <= 0 || !f.tagged && int8(d.uint(1)) < 0 {
			d.text("null")
			return
		}
	}
	if d.newer {
		d.fail(errNewer)
	}
	d.object(f.fields)
}

func (d *decoder) txnState(state int8) {
	d.text(`"`)
	if state >= 0 && int(state) < len(txnStates) {
		d.text(txnStates[state])
	} else {
		d.number(int64(state))
	}
	d.text(`"`)
}
