package schema

import (
	"fmt"
	"slices"
)

// maxOutput bounds the text of one record.
const maxOutput = 32 << 20

// A decoder turns messages into JSON, field for field as Kafka's converters do.
type decoder struct {
	reader
	out   []byte
	limit int // on len(out)

	version   int
	shown     int  // a later version whose added fields are printed with their defaults
	flexible  bool // of version
	newer     bool // the record's version is past the tables, and is read as the latest
	consumers bool // the classic group's protocol type is "consumer"
	skipped   int  // unknown tags so far; a struct that holds one is not the default
}

func newDecoder(dst []byte) decoder { return decoder{out: dst, limit: len(dst) + maxOutput} }

func (d *decoder) text(s string) { d.out = append(d.out, s...) }

// message decodes m. Like Kafka, it tries a version that it does not know as
// the nearest one, and gives up on reaching a nested struct.
func (d *decoder) message(m *message, version int) {
	d.newer = version > m.latest
	d.version = min(max(version, 0), m.latest)
	d.flexible = d.version >= m.flexible
	d.object(m.fields)
}

func (d *decoder) object(fields []field) {
	// Every member is written with a leading comma, so that tagged fields,
	// which come last, can be slipped in at their places in the schema.
	start := len(d.out)
	var places [maxFields]int
	for i := range fields {
		f := &fields[i]
		places[i] = len(d.out)
		switch {
		case f.tagged:
		case f.in(d.version):
			d.name(f)
			d.value(f)
		case d.shown > d.version && f.in(d.shown):
			d.name(f)
			d.text(f.unset)
		}
	}
	if d.flexible {
		if n := d.tagCount(); n > 0 {
			d.tags(fields, n, &places)
		}
	}
	if len(d.out) == start {
		d.text("{")
	}
	d.out[start] = '{'
	d.text("}")
}

func (d *decoder) name(f *field) {
	d.text(`,"`)
	d.text(f.name)
	d.text(`":`)
}

// tags decodes n tagged fields. Of a repeated tag the last counts.
func (d *decoder) tags(fields []field, n int, places *[maxFields]int) {
	var members [maxFields][]byte
	for ; n > 0 && d.err == nil; n-- {
		i := d.tag(fields)
		if i < 0 {
			continue
		}
		f, start := &fields[i], len(d.out)
		d.name(f)
		value, skipped := len(d.out), d.skipped
		d.value(f)
		members[i] = members[i][:0]
		if string(d.out[value:]) != f.unset || d.skipped > skipped {
			members[i] = append(members[i], d.out[start:]...)
		}
		d.out = d.out[:start]
	}
	for i := len(fields) - 1; i >= 0; i-- {
		d.out = slices.Insert(d.out, places[i], members[i]...)
	}
	d.reserve(0)
}

// tag finds the field whose tagged value comes next. An unknown one is skipped, and gives −1.
func (d *decoder) tag(fields []field) int {
	tag, size := d.uvarint(), d.uvarint()
	i := slices.IndexFunc(fields, func(f field) bool { return f.tagged && int32(f.tag) == tag })
	if i < 0 {
		d.bytes(int(size))
		d.skipped++
	} else if !fields[i].in(d.version) {
		d.fail(&problem{fmt.Sprintf("version %d has no field %s", d.version, fields[i].name),
			fmt.Sprintf("Tag %d is not valid for version %d", tag, d.version)})
	}
	return i
}

// reserve reports whether decoding may go on to write n more bytes.
func (d *decoder) reserve(n int) bool {
	if n > d.limit-len(d.out) {
		d.fail(errTooLarge)
	}
	return d.err == nil
}

// embedded decodes b as an int16 version and m, if that is what it holds.
func (d *decoder) embedded(m *message, b []byte) bool {
	inner := decoder{reader: reader{in: b}, out: d.out, limit: d.limit}
	inner.message(m, inner.int16())
	if inner.err == errTooLarge {
		d.fail(errTooLarge)
	}
	if inner.err != nil {
		return false
	}
	d.out = inner.out
	return true
}
