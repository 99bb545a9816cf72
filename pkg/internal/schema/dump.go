package schema

import (
	"errors"
	"fmt"
	"unicode"
)

// AppendDump appends what Kafka's dump tool prints of a record when given the
// decoder flag for t: "key: ... payload: ...", or whichever of the two it has.
// Like that tool, it prints in their place why a record cannot be decoded.
// Where that tool would stop, it returns dst unchanged and an error.
func AppendDump(dst []byte, t Topic, offset int64, key, value []byte) ([]byte, error) {
	d := newDecoder(dst)
	switch {
	case t.keyed() && key == nil:
		return dst, errors.New("the decoder needs a key, and the record has none")
	case t.keyed():
		d.keyedDump(t, offset, key, value)
		if d.err != nil {
			return fmt.Appendf(dst, "key: Error at offset %d, skipping. %s", offset, d.err.kafka), nil //nolint:nilerr // the tool prints it and goes on
		}
	case t == Metadata:
		d.metadataDump(value)
		if d.err != nil {
			return fmt.Appendf(dst, "payload: Error at %d, skipping. %s", offset, d.err.kafka), nil //nolint:nilerr // the tool prints it and goes on
		}
	default:
		d.remoteDump(value)
		if d.err != nil {
			return fmt.Appendf(dst, "payload: Error at offset %d, skipping. %s", offset, d.err.kafka), nil //nolint:nilerr // the tool prints it and goes on
		}
	}
	return d.out, nil
}

func (d *decoder) keyedDump(t Topic, offset int64, key, value []byte) {
	id := d.prefix(key, "key")
	r := t.record(id)
	if d.err != nil {
		return
	}
	if r == nil {
		d.out = fmt.Appendf(d.out, "key: Unknown record type %d at offset %d, skipping.", id, offset)
		return
	}
	d.part(`key: {"type":"`, &r.key, id, "key")
	if d.err != nil || value == nil {
		d.text(" payload: <DELETE>")
		return
	}
	version := d.prefix(value, "value")
	if version < 0 || version > r.value.latest {
		d.fail(&problem{kafka: fmt.Sprintf("Found an unknown record version %d for %d type", version, id)})
	}
	if d.err == nil {
		d.part(` payload: {"version":"`, &r.value, version, "value")
	}
}

// prefix turns to a key or value, and reads the int16 that starts it.
func (d *decoder) prefix(b []byte, which string) int {
	if d.in = b; len(b) < 2 {
		d.fail(&problem{kafka: "Could not read version from " + which + "'s buffer."})
	}
	return d.int16()
}

// part writes a key or value. Kafka reads a key with its type as the version.
func (d *decoder) part(opening string, m *message, version int, which string) {
	d.text(opening)
	d.number(int64(version))
	d.text(`","data":`)
	d.message(m, version)
	d.text("}")
	if d.err != nil {
		d.err = &problem{kafka: fmt.Sprintf("Could not read record with version %d from %s's buffer due to: %s.",
			version, which, d.err.kafka)}
	}
}

func (d *decoder) metadataDump(value []byte) {
	r, id, version := d.frame(Metadata, value)
	if d.err != nil {
		return
	}
	d.text(`payload: {"type":"`)
	for i, c := range r.name { // TopicRecord is TOPIC_RECORD
		if i > 0 && unicode.IsUpper(c) {
			d.text("_")
		}
		d.out = append(d.out, byte(unicode.ToUpper(c)))
	}
	d.text(`","version":`)
	d.number(int64(version))
	d.text(`,"data":`)
	d.framedMessage(r, id, version)
	d.text("}")
}
